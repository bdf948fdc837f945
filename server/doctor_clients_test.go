package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func TestDoctorTellsTheCausesOfMissesApart(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t)
	loseBroker(t, node)
	admin := node.Dial()
	admin.Register(servertest.Broker("c", 0, 3), 1, "tenant%invoices", "retired")
	admin.Must(remoting.NewRequest(remoting.DeleteTopic, "topic", "retired"))

	want := map[string]string{
		"ordres":   "the name looks misspelt",
		"invoices": "the namespace differs",
		"retired":  "127.0.0.1 deleted it",
		"audit":    "b/0 (127.0.1.2:10911) lost its connection",
		"zzzzzz":   "this node has never seen it",
	}
	routine := []string{"TBW102", "%RETRY%billing", "RMQ_SYS_TRACE_TOPIC"}
	app := node.Dial()
	app.Lookup("asked-once")
	h := node.History()
	servertest.Eventually(t, func() error {
		time.Sleep(200 * time.Millisecond) // the pace of the application's sends
		for topic := range want {
			app.Lookup(topic)
		}
		for _, topic := range routine {
			app.Lookup(topic)
		}

		got := map[string]string{}
		for _, f := range diagnose(t, h, "").Findings {
			if f.Code == "topic_missed" {
				_, why, _ := strings.Cut(f.Text, "): ")
				got[f.Subject], _, _ = strings.Cut(why, ".")
			}
			if f.Code == "topic_unrouted" && f.Severity == history.SeverityCritical {
				_, why, _ := strings.Cut(f.Text, "because ")
				got[f.Subject], _, _ = strings.Cut(why, ". ")
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("(-want +got):\n%s", diff)
		}
		return nil
	})
}

func TestDoctorNamesABrokerWithNoOutsideAddress(t *testing.T) {
	t.Parallel()
	node := servertest.Start(t, func(c *server.Config) {
		c.Outside = server.OutsideConfig{Listen: servertest.AnyPort(), Addresses: []string{"127.0.1.1=127.0.2.1"}}
	})
	c := node.Dial()
	c.Register(servertest.Broker("a", 0, 1), 1, "T", "U")
	awaitAlarms(t, node)
	c.Register(servertest.Broker("b", 0, 2), 1, "T", "U")
	awaitAlarms(t, node, "no_outside_address b/0")
}

func TestDoctorNamesAFailedReloadUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	names := filepath.Join(t.TempDir(), "names")
	write := func(text string) { servertest.Check(t, os.WriteFile(names, []byte(text), 0o600)) }
	write("127.0.0.0/8 shop\n")
	node := servertest.Start(t, func(c *server.Config) { c.Clients.NamesFile = names })
	node.Dial().Register(servertest.Broker("a", 0, 1), 1, "T", "U")

	write("nonsense\n")
	if node.Reload() == nil {
		t.Fatal("a bad file was reloaded")
	}
	awaitAlarms(t, node, "reload_failed node")
	write("127.0.0.0/8 billing\n")
	servertest.Check(t, node.Reload())
	awaitAlarms(t, node)
}
