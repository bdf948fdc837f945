package faulttest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func bytesUnder(t *testing.T, dir string) (total int64) {
	for _, path := range filesUnder(t, dir) {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestTheLogGrowsByWhatIsNew(t *testing.T) {
	t.Parallel()
	const brokers, topics, rounds = 20, 10000, 50
	p := servertest.Run(t, "--no-nats")
	names, log := manyTopics("T", topics+rounds), filepath.Join(p.DataDir, "log")
	conns := make([]*servertest.Conn, brokers)
	var before int64
	for round := range rounds + 1 {
		// Only the header tells the brokers apart, so they can share a body.
		body := masterA.Register(servertest.Body(int64(round), names[:topics+round]...))
		for i := range conns {
			if round == 0 {
				conns[i] = p.Dial()
			}
			req := servertest.Broker(fmt.Sprint("broker-", i), 0, i).Register(servertest.Body(0))
			req.Body = body.Body
			req.Fields.Set("bodyCrc32", body.Fields.Get("bodyCrc32"))
			conns[i].Must(req)
		}
		if round == 0 {
			before = bytesUnder(t, log)
		}
	}
	route, err := conns[0].Route(t.Context(), names[len(names)-1])
	if err != nil || len(route.QueueDatas) != brokers {
		t.Fatalf("the last new topic has %+v: %v", route, err)
	}
	if each := (bytesUnder(t, log) - before) / (brokers * rounds); each > 1024 {
		t.Errorf("a registration with one new topic took %d bytes", each)
	} else {
		t.Logf("%d bytes each", each)
	}
}

func TestASignOfLifeTakesUnder200Bytes(t *testing.T) {
	t.Parallel()
	const brokers, rounds = 100, 30
	body := servertest.Body(1, manyTopics("T", 20)...)
	for name, sign := range map[string]func(remoting.Broker) *remoting.Frame{
		"heartbeat":              remoting.Broker.Heartbeat,
		"unchanged registration": func(b remoting.Broker) *remoting.Frame { return b.Register(body) },
	} {
		p := servertest.Run(t, "--no-nats")
		c := p.Dial()
		everybody := func(request func(remoting.Broker) *remoting.Frame) int64 {
			for i := range brokers {
				servertest.Check(t, c.Send(t.Context(), request(servertest.Broker(fmt.Sprintf("rocketmq-broker-%d.prod.local", i), 0, i))))
			}
			c.Must(putKV("k", "v")) // it is answered after them
			return bytesUnder(t, filepath.Join(p.DataDir, "log"))
		}
		before := everybody(func(b remoting.Broker) *remoting.Frame { return b.Register(body) })
		var after int64
		for range rounds {
			body.MappingVersion.Timestamp++
			after = everybody(sign)
		}
		awaitRecording(t, p)
		each := (after - before) / (brokers * rounds)
		if t.Logf("%s: %d bytes", name, each); each > 200 || p.Status().Seq < brokers*(rounds+1) {
			t.Errorf("%s: %d bytes each, in %d events", name, each, p.Status().Seq)
		}
	}
}

func TestDiskUseLevelsOffUnderEndlessHeartbeats(t *testing.T) {
	t.Parallel()
	const limit = 512 << 10
	p := servertest.Run(t, "--retain-size", "512KiB")
	c := p.Dial()
	c.Register(masterA, 1, "T", "U")
	for range 4 { // each lap writes more than the limit
		for range 25 {
			for range 200 {
				servertest.Check(t, c.Send(t.Context(), masterA.Heartbeat()))
			}
			c.Must(masterA.Heartbeat())
		}
		servertest.Eventually(t, func() error {
			if used := p.Status().Bytes; used > limit || bytesUnder(t, p.DataDir) > 2*limit {
				return fmt.Errorf("the log has %d bytes, and the directory %d", used, bytesUnder(t, p.DataDir))
			}
			return nil
		})
	}
	first := p.Status().First.Seq
	wantCommand(t, 0, []string{"whole"}, "verify", "--server", p.HTTPURL)
	wantCommand(t, 0, []string{masterA.Addr}, "route", "T", "--at", fmt.Sprint(p.Status().Seq-100), "--server", p.HTTPURL)
	if wantCommand(t, 1, []string{"no longer kept"}, "route", "T", "--at", "2", "--server", p.HTTPURL); first < 10000 {
		t.Errorf("history begins at %d", first)
	}
}
