package server_test

import (
	"net"
	"testing"
	"time"

	st "github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestASlaveActsForItsMasterAndIsToldSo(t *testing.T) {
	t.Parallel()
	port, err := net.Listen("tcp", st.AnyPort())
	st.Check(t, err)
	defer port.Close()
	st.Check(t, port.(*net.TCPListener).SetDeadline(time.Now().Add(st.Patience)))
	notice := func(keys ...string) (values []string) {
		conn, err := port.Accept()
		st.Check(t, err)
		defer conn.Close()
		req, err := remoting.ReadFrame(conn, remoting.DefaultMaxFrame)
		st.Check(t, err)
		if req.Code != remoting.NotifyMinBrokerID || !req.OneWay() {
			t.Fatalf("got %+v", req)
		}
		for _, key := range keys {
			values = append(values, req.Fields.Get(key))
		}
		return values
	}

	n := st.Start(t)
	master, slave, c := masterA, slaveA, n.Dial()
	master.ActingMaster, master.HAAddr = true, "127.0.1.1:10912"
	slave.ActingMaster, slave.Addr = true, port.Addr().String()
	c.Must(updateConfig("supportActingMaster=true\nnotifyMinBrokerIdChanged=true"))
	c.Register(slave, 1, "T", "U")
	c.Register(master, 1, "T", "U")
	st.Equal(t, notice("minBrokerId", "minBrokerAddr", "haBrokerAddr"), []string{"0", master.Addr, master.HAAddr})
	c.WantRoute("T", onlyA+" 1="+slave.Addr)

	c.Must(master.Unregister())
	st.Equal(t, notice("minBrokerId", "minBrokerAddr", "offlineBrokerAddr"), []string{"1", slave.Addr, master.Addr})
	c.WantRoute("T", "a q4 p4 0="+slave.Addr)
	members := c.Must(remoting.NewRequest(remoting.GetMemberGroup, "clusterName", "prod", "brokerName", "a"))
	st.Equal(t, string(members.Body), `{"brokerMemberGroup":{"brokerAddrs":{1:"`+slave.Addr+`"},"brokerName":"a","cluster":"prod"}}`)
}
