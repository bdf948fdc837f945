//go:build apache && unix

package apachetest

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"

	"github.com/routelog/routelog/server/internal/servertest"
)

func init() { rlog.SetLogLevel("fatal") }

// goSend is driver.send with Apache's Go client. It never retries.
func goSend(t *testing.T, namesrv, topic string, keys ...string) (queues []string) {
	t.Helper()
	p, err := producer.NewDefaultProducer(producer.WithNameServer([]string{namesrv}), producer.WithInstanceName(rand.Text()),
		producer.WithGroupName("go-producers"), producer.WithQueueSelector(producer.NewHashQueueSelector()),
		producer.WithRetry(0), producer.WithSendMsgTimeout(patience))
	servertest.Check(t, err)
	servertest.Check(t, p.Start())
	for _, key := range keys {
		sent, err := p.SendSync(t.Context(), primitive.NewMessage(topic, []byte(key)).WithShardingKey(key))
		servertest.Check(t, err)
		if sent.Status != primitive.SendOK {
			t.Fatalf("sending %s: %v", key, sent)
		}
		queues = append(queues, fmt.Sprint(sent.MessageQueue.BrokerName, "/", sent.MessageQueue.QueueId))
	}
	servertest.Check(t, p.Shutdown())
	return queues
}

// goConsume waits until a new group of Apache's Go client has had all of the bodies.
func goConsume(t *testing.T, namesrv, topic string, bodies ...string) {
	t.Helper()
	c, err := consumer.NewPushConsumer(consumer.WithNameServer([]string{namesrv}), consumer.WithInstance(rand.Text()),
		consumer.WithGroupName("go-consumers"), consumer.WithConsumeFromWhere(consumer.ConsumeFromFirstOffset))
	servertest.Check(t, err)
	var got sync.Map
	servertest.Check(t, c.Subscribe(topic, consumer.MessageSelector{}, func(_ context.Context, messages ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		for _, m := range messages {
			got.Store(string(m.Body), true)
		}
		return consumer.ConsumeSuccess, nil
	}))
	servertest.Check(t, c.Start())
	defer func() { servertest.Check(t, c.Shutdown()) }()
	eventually(t, func() error {
		for _, body := range bodies {
			if _, ok := got.Load(body); !ok {
				return fmt.Errorf("the Go client never got %q", body)
			}
		}
		return nil
	})
}
