package load

import (
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// broker is a made-up 5.x broker. Its bodies differ as a real one's do: by a timestamp each time.
type broker struct {
	remoting.Broker
	conn    *conn
	version remoting.DataVersion
	sent    int64  // the timestamp of its last body
	table   []byte // the cluster's until it gains a topic
	added   int
}

func (b *broker) register() error {
	b.sent = max(b.sent+1, time.Now().UnixMilli())
	head := b.version.Append([]byte(`{"filterServerList":[],"topicConfigSerializeWrapper":{"dataVersion":`))
	head = remoting.DataVersion{Timestamp: b.sent}.Append(append(head, `,"mappingDataVersion":`...))
	head = append(head, `,"topicConfigTable":{`...)
	// Every broker has two topics of its own, so no two groups send the same table.
	tail := appendTopic(appendTopic(nil, "rmq_sys_SYNC_BROKER_MEMBER_"+b.Name, 1), b.Name, 1)
	tail = append(tail[:len(tail)-1], `},"topicQueueMappingDetailMap":{},"topicQueueMappingInfoMap":{}}}`...)

	var crc uint32
	for _, part := range [][]byte{head, b.table, tail} {
		crc = crc32.Update(crc, crc32.IEEETable, part)
	}
	req := b.Register(&remoting.Registration{})
	req.Body = nil
	req.Fields.Set("bodyCrc32", strconv.Itoa(int(crc&math.MaxInt32)))
	if err := b.conn.do(req, head, b.table, tail); err != nil {
		return fmt.Errorf("register %s: %w", b.Name, err)
	}
	return nil
}

// addTopic takes effect with the next registration.
func (b *broker) addTopic() {
	b.added++
	b.table = insertTopic(b.table, b.newestTopic(), 8)
	b.version.Counter++
	b.version.Timestamp = time.Now().UnixMilli()
}

func (b *broker) newestTopic() string {
	return fmt.Sprintf("%s-%d-new-%d", b.Name, b.ID, b.added)
}
