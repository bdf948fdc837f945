//go:build apache && root

package apachetest

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// division is how the consumers of one group have divided the eight queues of a topic.
type division struct{ twice, unread int }

var queueLine = regexp.MustCompile(`queue=\S+`)

// divide asks a group's consumers, of which there is one for each NameServer.
func divide(consumers *driver, group string, nameServers ...string) division {
	readers := map[string]int{}
	for i, addr := range nameServers {
		printed := consumers.run(addr, group, fmt.Sprint(group, i))
		if !queueLine.MatchString(printed) {
			return division{unread: 8} // this consumer has yet to join
		}
		for _, queue := range queueLine.FindAllString(printed, -1) {
			readers[queue]++
		}
	}
	d := division{unread: 8 - len(readers)}
	for _, count := range readers {
		if count > 1 {
			d.twice++
		}
	}
	return d
}

// The same two brokers register with two of Apache's NameServers and with two of ours. Then broker-b loses its link to the
// second of each pair.
func TestOneLinkIsCut(t *testing.T) {
	t.Parallel()
	enterOwnNetwork(t)
	apaches := []string{startApache(t).addr, startApache(t, "bindAddress=0.0.0.0").addr}
	first, second := newNode(t), newNode(t)
	first.Flags = []string{"--peers", second.addr}
	second.Flags = []string{"--peers", first.addr, "--listen", strings.Replace(second.addr, "127.0.0.1", "0.0.0.0", 1)}
	first.Start()
	second.Start()
	ours := []string{first.addr, second.addr}

	// broker-b alone reaches those two by another address, so that a rule can tell its packets.
	const cutHost = "127.0.0.2"
	reached := apaches[0] + ";" + ours[0] + ";"
	toCut := apaches[1] + ";" + ours[1]
	shortLease := []string{"enableSlaveActingMaster=true", "compatibleWithOldNameSrv=false", "brokerNotActiveTimeoutMillis=20000"}
	a := startBroker(t, v5, reached+toCut, "broker-a")
	b := startBroker(t, v5, reached+strings.ReplaceAll(toCut, "127.0.0.1", cutHost), "broker-b", shortLease...)

	cmd := java(t, v5, t.TempDir(), "tools", "-Drocketmq.client.rebalance.waitInterval=1000", "testdata/Readers.java")
	input, err := cmd.StdinPipe()
	servertest.Check(t, err)
	consumers := &driver{process: start(t, cmd), input: input}

	const createTopic remoting.Code = 17
	for _, broker := range []*javaServer{a, b} {
		broker.awaitOutput("boot success")
		dial(t, broker.addr).Must(remoting.NewRequest(createTopic, "topic", "orders", "defaultTopic", "TBW102",
			"readQueueNums", "4", "writeQueueNums", "4", "perm", "6", "topicFilterType", "SINGLE_TAG", "order", "false"))
	}
	for _, addr := range append(apaches, ours...) {
		dial(t, addr).awaitRoute("orders", a.addr, b.addr)
	}
	await := func(group string, nameServers []string, want division) {
		t.Helper()
		eventually(t, func() error {
			if got := divide(consumers, group, nameServers...); got != want {
				return fmt.Errorf("the consumers on %s have %+v, want %+v", group, got, want)
			}
			return nil
		})
	}
	await("apache", apaches, division{})
	await("routelog", ours, division{})

	nft := exec.Command("nft", "-f", "-")
	nft.Stdin = strings.NewReader(`table ip cut {
		chain out {
			type filter hook output priority 0;
			ip daddr ` + cutHost + ` meta l4proto tcp tcp flags & rst == 0 reject with tcp reset
		}
	}`)
	mustRun(t, nft)

	await("apache", apaches, division{twice: 2, unread: 4})
	eventually(t, func() error {
		_, out := servertest.Command(t, "doctor", "--server", second.HTTPURL)
		return contains(out, "broker-b", "borrows it from "+first.addr)
	})
	await("routelog", ours, division{})
	t.Logf("with one link cut, Apache's: %+v; routelog: %+v", divide(consumers, "apache", apaches...), divide(consumers, "routelog", ours...))
	servertest.Check(t, sameRoutes(dial(t, first.addr), dial(t, second.addr)))
	servertest.Check(t, contains(routelog(t, 1, "compare", apaches[0], apaches[1]), "broker-b is missing on "+apaches[1]))
	t.Log(second.cli("events", "--broker", "broker-b"))

	// When the link is back, the broker's own word ends the loan.
	mustRun(t, exec.Command("nft", "delete", "table", "ip", "cut"))
	eventually(t, func() error { return contains(second.cli("events", "--broker", "broker-b", "--json"), `"endsLoan"`) })
	second.verify()
}
