//go:build apache && unix

package apachetest

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

var contrasts = []contrast{
	{restart, "", "kept:4", func(s *side) func() string {
		s.join(s.broker("kept", 0), "restart")
		s.restart()
		s.caller = dial(s.t, s.addr)
		return s.routed("restart")
	}},
	{sweep, "false swept:4", "true", func(s *side) func() string {
		b := s.broker("swept", 0)
		s.join(b, "stays", "dropped")
		again := s.join(b, "stays")
		changed := again.Must(b.QueryDataVersion(remoting.DataVersion{Counter: 1})).Fields.Get("changed")
		time.Sleep(1500 * time.Millisecond) // past --sweep-after
		return func() string {
			again.Must(b.Register(body(1, 4, "stays")))
			return saw(changed, s.routed("dropped")())()
		}
	}},
	{pause, "", "paused=0", func(s *side) func() string {
		c := s.join(s.broker("paused", 0), "pause")
		s.process().Freeze()
		c.Close()
		time.Sleep(4 * time.Second)
		s.process().Signal(syscall.SIGCONT)
		time.Sleep(6 * time.Second) // until closes count again
		return s.members
	}},
	{binding, "", "moved=0", func(s *side) func() string {
		b := s.broker("moved", 0)
		old := s.join(b, "binding")
		s.join(b, "binding")
		old.Must(b.Register(body(1, 4, "binding")))
		old.Close()
		return s.members
	}},
	{sharedConnection, "shared-[12]=0", "", func(s *side) func() string {
		c := s.join(s.broker("shared-1", 0), "shared")
		c.Must(s.broker("shared-2", 0).Register(body(1, 4, "shared")))
		c.Close()
		return s.members
	}},
	{oneName, "new=0 old=0", "new=0", func(s *side) func() string {
		b := s.broker("old", 0)
		c := s.join(b, "rename")
		b.Name = "new"
		c.Must(b.Register(body(1, 4, "rename")))
		return s.members
	}},
	{oneName, "first=0 second=0", "first=0 second=0", func(s *side) func() string { // not a rename: the old name still speaks
		first := s.broker("first", 0)
		second := first
		second.Name = "second"
		c := s.join(first, "twins")
		other := s.join(second, "twins")
		c.Must(first.Register(body(1, 4, "twins")))
		other.Must(second.Register(body(1, 4, "twins")))
		return s.members
	}},
	{oneName, "moves=0", "", func(s *side) func() string { // to another cluster
		b := s.broker("moves", 0)
		s.join(b, "move")
		b.Cluster = "elsewhere"
		s.join(b, "move").Close()
		return s.members
	}},
	{sharedName, "clash=0 1", "clash=0", func(s *side) func() string {
		s.join(s.broker("clash", 0), "clash")
		second := s.broker("clash", 1)
		second.Cluster = "second"
		s.join(second, "clash").Close()
		return s.members
	}},
	{sharedName, "lingers=", "", func(s *side) func() string {
		first, second := s.broker("lingers", 0), s.broker("lingers", 0)
		second.Cluster = "second"
		s.join(first, "lingers")
		s.join(second, "lingers").Must(second.Unregister())
		return s.members
	}},
	{namesake, "0 the second", "1 the first", func(s *side) func() string {
		first := servertest.StartMaster(s.t, "twice", nil)
		first.Cluster = s.prefix
		s.join(first.Broker, "twice")
		reply := dial(s.t, s.addr).Ask(s.broker("twice", 0).Register(body(1, 4, "twice")))
		if master, _ := s.masterOf("twice", "twice"); master == first.Addr {
			return saw(reply.Code, "the first")
		}
		return saw(reply.Code, "the second")
	}},
	{displaced, "false", "true", func(s *side) func() string {
		loser := s.broker("contested", 0)
		c := s.join(loser, "displaced")
		s.join(s.broker("contested", 0), "displaced")
		return saw(c.Must(loser.QueryDataVersion(remoting.DataVersion{Counter: 1})).Fields.Get("changed"))
	}},
	{publicCaller, "0", "16", func(s *side) func() string {
		conn, err := net.Dial("tcp", s.addr)
		servertest.Check(s.t, err)
		_, err = io.WriteString(conn, "PROXY TCP4 203.0.113.7 127.0.0.1 40000 9876\r\n")
		servertest.Check(s.t, err)
		client := remoting.NewClient(conn, remoting.Options{})
		defer client.Close()
		reply, err := client.Call(servertest.Context(s.t), remoting.NewRequest(remoting.DeleteTopic, "topic", "nobody's"))
		servertest.Check(s.t, err)
		return saw(reply.Code)
	}},
	{oddTopic, "odd:4 true", "odd:4 false", func(s *side) func() string {
		long := strings.Repeat("n", 2000)
		s.join(s.broker("odd", 0), "usual", long)
		return saw(s.routed("usual")(), strings.Contains(string(s.ask(remoting.GetAllTopics).Body), long))
	}},
	{splitPiece, "split:4", "split:8", func(s *side) func() string {
		b := s.broker("split", 0)
		c := s.join(b, "first-piece", "second-piece")
		c.Must(b.Register(body(2, 4, "first-piece")))
		c.Must(b.Register(body(2, 8, "second-piece")))
		return s.routed("second-piece")
	}},
	{refusal, "demoted= empty=", "demoted=0", func(s *side) func() string {
		b := s.broker("demoted", 0)
		c := s.join(b, "refused")
		b.ID = 1
		c.Ask(b.Register(body(1, 4)))
		s.Ask(s.broker("empty", 0).Register(body(1, 4)))
		return s.members
	}},
	{refusal, "half:8", "half:4", func(s *side) func() string {
		s.join(s.broker("half", 0), "half")
		route, err := json.Marshal(remoting.Route{QueueDatas: []remoting.QueueData{{BrokerName: "half", Write: 8}, {BrokerName: "unknown"}}})
		servertest.Check(s.t, err)
		s.Must(&remoting.Frame{Code: remoting.RegisterTopic, Fields: remoting.Fields{{Key: "topic", Value: "half"}}, Body: route})
		return s.routed("half")
	}},
	{staticMapping, "1", "0", func(s *side) func() string {
		b, first := s.broker("static", 0), body(1, 4, "static")
		first.Mappings = []remoting.Mapping{{Topic: "static", BName: "static", CurrIDs: map[int32]int32{0: 0}, TotalQueues: 1}}
		s.Must(b.Register(first))
		s.ask(remoting.DeleteTopic, "topic", "static")
		s.Must(b.Register(body(2, 4, "static")))
		return saw(len(s.route("static").Mappings))
	}},
	{unregistration, "outlived its 104", "always gone", func(s *side) func() string {
		b := s.broker("leaver", 0)
		// Many topics slow the removal down, so that a lookup has the time to overtake it.
		s.Must(s.broker("bystander", 0).Register(manyTopics(20_000)))
		for range 300 {
			s.Must(b.Register(body(1, 4, "leaver")))
			s.Must(remoting.Broker{Cluster: s.prefix, Name: "nobody", Addr: "127.0.4.2:10911"}.Unregister())
			s.Must(b.Unregister())
			if s.members() != "bystander=0" {
				return saw("outlived its 104")
			}
		}
		return saw("always gone")
	}},
	{routeOrder, "broker-q:4 broker-a:4", "broker-a:4 broker-q:4", func(s *side) func() string {
		s.join(s.broker("broker-q", 0), "tie")
		s.join(s.broker("broker-a", 0), "tie")
		return s.routed("tie")
	}},
	{setOrder, `.*"p".*"a".*`, `.*"a".*"p".*`, func(s *side) func() string {
		for _, key := range []string{"a", "p"} {
			s.ask(remoting.PutKV, "namespace", "order", "key", key, "value", "1")
		}
		return saw(string(s.ask(remoting.GetKVList, "namespace", "order").Body))
	}},
	{zoneDialect, `.*\{0:.*`, `.*\{"0":.*`, func(s *side) func() string {
		b := s.broker("zoned", 0)
		b.Zone = "east"
		s.join(b, "zoned")
		return saw(string(s.ask(remoting.GetRoute, "topic", "zoned", "__ZONE_MODE", "true", "__ZONE_NAME", "east").Body))
	}},
	{binaryHeader, "false", "true", func(s *side) func() string {
		return saw(s.Must(&remoting.Frame{Code: remoting.GetClusterInfo, Binary: true}).Binary)
	}},
	{frameSize, "closed", "answered", func(s *side) func() string {
		if _, err := dial(s.t, s.addr).Do(s.t.Context(), &remoting.Frame{Code: remoting.GetClusterInfo, Body: make([]byte, 17<<20)}); err != nil {
			return saw("closed")
		}
		return saw("answered")
	}},
	{limits, "0", "1 .*name length limit.*", func(s *side) func() string {
		reply := s.ask(remoting.PutKV, "namespace", "limits", "key", strings.Repeat("k", 2000), "value", "v")
		return saw(reply.Code, reply.Remark)
	}},
	{compressed, "1", "0 zipped:4", func(s *side) func() string {
		b := s.broker("zipped", 0)
		b.Compress = true
		return saw(s.Ask(b.Register(body(1, 4, "zipped"))).Code, s.routed("zipped")())
	}},
	{versionZero, "", "ancient:4", func(s *side) func() string {
		request := s.broker("ancient", 0).Register(body(1, 4, "ancient"))
		request.Version = 0
		s.raw(request)
		return s.routed("ancient")
	}},
	{badField, "17 .*null.*", "1 field topic is missing", func(s *side) func() string {
		reply := s.ask(remoting.GetRoute, "subject", "orders")
		return saw(reply.Code, reply.Remark)
	}},
	{badField, "0", "1 .*orderMessageEnable must be true or false.*", func(s *side) func() string {
		reply := s.configure("orderMessageEnable=yes")
		return saw(reply.Code, reply.Remark)
	}},
	{badField, "22", "0", func(s *side) func() string {
		put := remoting.NewRequest(remoting.PutKV, "namespace", "empty", "key", "k", "value", "")
		put.Binary = true
		s.Must(put)
		return saw(s.ask(remoting.GetKV, "namespace", "empty", "key", "k").Code)
	}},
	{wording, "No topic route info in name server for the topic: none\nSee .*", "No topic route info in name server for the topic: none", func(s *side) func() string {
		return saw(s.ask(remoting.GetRoute, "topic", "none").Remark)
	}},
	{configKeys, "0 0 true", "16 16 false", func(s *side) func() string {
		tuning, unknown := s.configure("serverWorkerThreads=9"), s.configure("noSuchKey=1")
		return saw(tuning.Code, unknown.Code, strings.Contains(string(s.ask(remoting.GetConfig).Body), "serverWorkerThreads=9"))
	}},
	{controller, "boot success", ".*clusterTest=true is not offered.*", func(s *side) func() string {
		if !s.ours {
			startApache(s.t, "clusterTest=true")
			return saw("boot success")
		}
		config := writeFile(s.t, filepath.Join(s.t.TempDir(), "namesrv.properties"), "clusterTest=true")
		refused := start(s.t, exec.Command(servertest.Binary(s.t), "serve", "-c", config, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--no-nats", "--data-dir", s.t.TempDir()))
		return refused.printed
	}},
}

func manyTopics(n int) *remoting.Registration {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint("many-", i)
	}
	return body(1, 4, names...)
}
