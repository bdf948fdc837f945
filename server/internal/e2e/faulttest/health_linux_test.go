package faulttest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
)

func awaitAlarms(t *testing.T, p *servertest.Process, want ...string) {
	t.Helper()
	servertest.Eventually(t, func() error {
		var got []string
		for _, f := range p.Status().Findings {
			if f.Severity != history.SeverityInfo && f.Code != "feed_behind" {
				got = append(got, f.Code+" "+f.Subject)
			}
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the findings are %q, want %q", got, want)
		}
		return nil
	})
}

func TestTheLiveTablesAreJudgedWhileTheDiskHangs(t *testing.T) {
	t.Parallel()
	p := servertest.NewProcess(t)
	stall := stalling(true)(t, p)
	p.Start()
	lost := p.Dial()
	lost.Register(servertest.Broker("b", 0, 2), 1, "T", "audit")
	awaitRecording(t, p)
	awaitAlarms(t, p)

	mend := stall()
	defer mend()
	p.Dial().Register(masterA, 1, "T", "U") // the event log knows nothing of this broker
	servertest.Check(t, lost.Close())
	awaitAlarms(t, p, "not_recording node", "broker_lost b/0", "topic_unrouted audit")
	brokers, err := p.History().Brokers(t.Context(), "")
	servertest.Check(t, err)
	servertest.Equal(t, []string{brokers.Brokers[0].Name, brokers.Lost[0].Name}, []string{"a", "b"})
}

func TestABlipOfTheClockIsAFindingAndBlamesNoBroker(t *testing.T) {
	t.Parallel()
	p := servertest.NewProcess(t)
	clock := newWrongClock(t, p)
	p.Start()
	c := p.Dial()
	c.Register(masterA, 1, "T", "U")
	awaitAlarms(t, p)

	clock.set(24 * time.Hour)
	c.Must(putKV("k", "v"))
	clock.set(0)
	awaitAlarms(t, p, "clock_jumped node")

	clock.set(time.Hour)
	servertest.Equal(t, p.Status().Silent, []history.Broker{})
}
