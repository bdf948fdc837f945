package servertest

import (
	"context"
	"testing"

	"github.com/routelog/routelog/server/remoting"
)

// JavaClient is a made-up Java application with one topic.
type JavaClient struct {
	*Conn
	topic string
}

// DialJava connects with a name as its access key, and looks the topic up.
func DialJava(t testing.TB, addr, name, topic string) JavaClient {
	c := JavaClient{Conn: Dial(t, addr, remoting.Options{AccessKey: name, Secret: "secret"}), topic: topic}
	c.Poll()
	return c
}

func (c JavaClient) lookup() *remoting.Frame {
	req := remoting.NewRequest(remoting.GetRoute, "topic", c.topic)
	req.Language = "JAVA"
	return req
}

// Poll looks the topic up again.
func (c JavaClient) Poll() { c.Ask(c.lookup()) }

// StartAgent looks the topic up at each notice, until the connection ends. The node learns of it a moment later.
func (c JavaClient) StartAgent() {
	go func() {
		for {
			if _, err := c.Do(context.Background(), remoting.NewRequest(remoting.AwaitChange)); err != nil {
				return
			}
			if _, err := c.Call(context.Background(), c.lookup()); err != nil {
				return
			}
		}
	}()
}
