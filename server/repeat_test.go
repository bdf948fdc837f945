package server_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// The node does not read the parts of a body that it knows. No answer may show that. It reads all of a compressed body.
func TestRepeatedTopicsCountAsIfTheyWereRead(t *testing.T) {
	t.Parallel()
	type side struct {
		node        *st.Node
		broker      remoting.Broker
		conn, admin *st.Conn
	}
	var sides [2]side
	for i := range sides {
		n := st.Start(t)
		sides[i] = side{node: n, broker: masterA, conn: n.Dial(), admin: n.Dial()}
	}
	sides[1].broker.Compress = true

	random := rand.New(rand.NewPCG(1, 1))
	body := st.Body(1)
	for n := range 400 {
		body.Topics = append(body.Topics, st.Body(1, fmt.Sprint("T", n)).Topics...)
	}
	for step := range 150 {
		at := random.IntN(len(body.Topics))
		topic := body.Topics[at].Name
		var meanwhile *remoting.Frame
		switch random.IntN(12) {
		case 0, 1, 2:
			topic = fmt.Sprint("new", step)
			body.Topics = slices.Insert(body.Topics, at, st.Body(1, topic).Topics...)
		case 3:
			body.Topics = slices.Delete(body.Topics, at, at+1)
			meanwhile = remoting.NewRequest(remoting.DeleteTopic, "topic", topic)
		case 4:
			body.Topics[at].Write++
		case 5:
			meanwhile = remoting.NewRequest(remoting.DeleteTopic, "topic", topic)
		case 6:
			meanwhile = masterA.Unregister()
		case 7:
			meanwhile = remoting.NewRequest(remoting.WipeWritePerm, "brokerName", masterA.Name)
		case 8, 9:
			body.DataVersion.Counter++
		}

		for _, s := range sides {
			if meanwhile != nil {
				s.admin.Must(meanwhile)
			}
			s.conn.Must(s.broker.Register(body))
		}
		for _, name := range []string{topic, body.Topics[0].Name} {
			st.Equal(t, sides[0].admin.Sketch(name), sides[1].admin.Sketch(name))
		}
	}

	got := logged[*event.Registered](&sides[0].node.Endpoint)
	want := logged[*event.Registered](&sides[1].node.Endpoint)
	st.Equal(t, len(got), len(want))
	for i := range got {
		st.Equal(t, got[i].Named, want[i].Named)
		st.Equal(t, got[i].Topics.Lifted, want[i].Topics.Lifted)
	}
}
