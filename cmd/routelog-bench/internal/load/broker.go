package load

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// broker is a made-up 5.x broker. Its bodies differ as a real one's do: by a timestamp each time.
type broker struct {
	remoting.Broker
	group   *group
	conn    *conn
	peer    peerLink
	version remoting.DataVersion
	sent    int64 // the timestamp of its last body
	table   table
	added   []string // the topics that it has gained, and that must have routes
}

// peerLink is a broker's way to a second NameServer.
type peerLink struct {
	addr string // empty: there is none
	conn *conn
}

func (p *peerLink) connect(ctx context.Context) (err error) {
	if p.addr != "" && p.conn == nil {
		p.conn, err = dial(ctx, p.addr)
	}
	return err
}

func (p *peerLink) send(req request) error {
	if p.conn == nil {
		return nil
	}
	return p.conn.send(req...)
}

// awaitSuccess reads the reply to what was sent.
func (p *peerLink) awaitSuccess() error {
	if p.conn == nil {
		return nil
	}
	return p.conn.awaitSuccess()
}

func (p *peerLink) disconnect() {
	p.conn.close()
	p.conn = nil
}

// addedQueues is the queue count of every topic that a broker gains.
const addedQueues = 8

// registration prepares the broker's next registration.
func (b *broker) registration() request {
	b.sent = max(b.sent+1, time.Now().UnixMilli())
	head := []byte(`{"filterServerList":[],"topicConfigSerializeWrapper":{"dataVersion":`)
	head = b.version.Append(head)
	head = append(head, `,"mappingDataVersion":`...)
	head = remoting.DataVersion{Timestamp: b.sent}.Append(head)
	head = append(head, `,"topicConfigTable":{`...)

	// Every broker has two topics of its own, so no two groups send the same table.
	tail := appendTopic(nil, "rmq_sys_SYNC_BROKER_MEMBER_"+b.Name, readWrite, 1)
	tail = appendTopic(tail, b.Name, readWrite, 1)
	tail = append(tail[:len(tail)-1], `},"topicQueueMappingDetailMap":{},"topicQueueMappingInfoMap":{}}}`...)

	body := slices.Concat(table{head}, b.table, table{tail})
	var crc uint32
	for _, part := range body {
		crc = crc32.Update(crc, crc32.IEEETable, part)
	}
	req := b.Register(&remoting.Registration{})
	req.Body = nil
	req.Fields.Set("bodyCrc32", strconv.Itoa(int(crc&math.MaxInt32)))
	return newRequest(req, body...)
}

// send gives a request to the NameServer, and then to its peer.
func (b *broker) send(req request) error {
	return errors.Join(b.conn.send(req...), b.peer.send(req))
}

// register sends a registration, and waits for the answers.
func (b *broker) register(req request) error {
	err := b.send(req)
	if err == nil {
		err = errors.Join(b.conn.awaitSuccess(), b.peer.awaitSuccess())
	}
	if err != nil {
		return fmt.Errorf("register %s: %w", b.Name, err)
	}
	return nil
}

// join connects if need be, and registers.
func (b *broker) join(ctx context.Context, addr string) error {
	if err := errors.Join(b.connect(ctx, addr), b.peer.connect(ctx)); err != nil {
		return err
	}
	return b.register(b.registration())
}

// connect dials, unless the broker has a connection.
func (b *broker) connect(ctx context.Context, addr string) (err error) {
	if b.conn == nil {
		b.conn, err = dial(ctx, addr)
	}
	return err
}

func (b *broker) disconnect() {
	b.conn.close()
	b.conn = nil
}

// addTopic returns the name of a new topic. The server learns of it with the next registration.
func (b *broker) addTopic() string {
	b.version.Counter++
	b.version.Timestamp = time.Now().UnixMilli()
	name := fmt.Sprintf("%s-%d-new-%d", b.Name, b.ID, b.version.Counter)
	b.table = b.table.with(name, addedQueues)
	b.added = append(b.added, name)
	return name
}

// oneWayHeartbeat is the heartbeat that a real broker sends. It has no reply.
func (b *broker) oneWayHeartbeat() request {
	req := b.Heartbeat()
	req.Flag |= remoting.FlagOneWay
	return newRequest(req)
}
