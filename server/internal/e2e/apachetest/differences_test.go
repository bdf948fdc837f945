//go:build apache && unix

package apachetest

import (
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// difference names a row of "Where routelog differs" in docs/compatibility.md.
type difference string

const (
	restart          difference = "Restart"
	sweep            difference = "Dropped topics"
	pause            difference = "Own pause"
	binding          difference = "Two connections"
	sharedConnection difference = "Shared connection"
	oneName          difference = "Renamed broker"
	sharedName       difference = "Name in two clusters"
	namesake         difference = "Second master"
	publicCaller     difference = "Public caller"
	oddTopic         difference = "Odd topic"
	displaced        difference = "Displaced address"
	splitPiece       difference = "Split registration"
	refusal          difference = "Refused write"
	staticMapping    difference = "Static mapping"
	unregistration   difference = "Unregistration"
	routeOrder       difference = "Route order"
	setOrder         difference = "Order of sets"
	zoneDialect      difference = "Zone filter"
	binaryHeader     difference = "Binary header"
	frameSize        difference = "Frame size"
	limits           difference = "Other limits"
	compressed       difference = "Compressed 5.x body"
	versionZero      difference = "Version 0"
	badField         difference = "Bad field"
	wording          difference = "Remarks"
	configKeys       difference = "Config keys"
	controller       difference = "Controller"
)

// contrast shows one difference. play runs on each server, and returns a way to look at the outcome.
type contrast struct {
	row          difference
	apache, ours string // regular expressions
	play         func(s *side) (look func() string)
}

// side is one of the two servers.
type side struct {
	*caller
	addr    string
	ours    bool
	process func() *servertest.Program
	restart func()
	prefix  string // keeps this contrast's clusters apart from the others'
	brokers int
}

func TestDifferences(t *testing.T) {
	t.Parallel()
	port, home := freePort(), t.TempDir()
	apache, node := startApacheAt(t, home, port), startRoutelog(t, "--sweep-after", "1s")
	sides := map[string]*side{
		"Apache": {addr: apache.addr, process: func() *servertest.Program { return apache.Program }, restart: func() {
			apache.Kill()
			apache = startApacheAt(t, home, port)
		}},
		"routelog": {addr: node.addr, ours: true, process: func() *servertest.Program { return node.Program }, restart: func() {
			node.Kill()
			node.Start()
		}},
	}
	for i, c := range contrasts {
		for name, want := range map[string]string{"Apache": c.apache, "routelog": c.ours} {
			t.Run(string(c.row)+"/"+name, func(t *testing.T) {
				s := sides[name]
				s.caller, s.prefix = dial(t, s.addr), fmt.Sprint("c", i)
				look := c.play(s)
				s.settle()
				// Apache's NameServer removes brokers in the background.
				servertest.Check(t, servertest.Poll(patience/6, func() error {
					if got := look(); !regexp.MustCompile("^(?s:" + want + ")$").MatchString(got) {
						return fmt.Errorf("got %q, want %q", got, want)
					}
					return nil
				}))
			})
		}
	}
}

func TestEveryDifferenceIsDocumentedAndShown(t *testing.T) {
	page := readFile(t, "../../../../docs/compatibility.md")
	documented, shown := map[difference]bool{}, map[difference]bool{}
	for _, row := range regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\* \|`).FindAllStringSubmatch(page, -1) {
		documented[difference(row[1])] = true
	}
	for _, c := range contrasts {
		shown[c.row] = true
	}
	if diff := cmp.Diff(documented, shown); diff != "" {
		t.Errorf("-documented +shown:\n%s", diff)
	}
}

// broker returns a made-up broker with an address of its own.
func (s *side) broker(name string, id int64) remoting.Broker {
	s.brokers++
	return remoting.Broker{Cluster: s.prefix, Name: name, ID: id, Addr: fmt.Sprintf("127.0.3.%d:10911", s.brokers)}
}

// body names each of the topics, and one more so that it is never refused for having only one.
func body(version int64, queues int32, topics ...string) *remoting.Registration {
	return &remoting.Registration{DataVersion: remoting.DataVersion{Counter: version}, Topics: remoting.Topics(queues, append(topics, "filler")...)}
}

// join registers a broker on a new connection, which it returns.
func (s *side) join(b remoting.Broker, topics ...string) *caller {
	c := dial(s.t, s.addr)
	c.Must(b.Register(body(1, 4, topics...)))
	return c
}

// raw sends a request exactly as it is, where a client would fill in its version, and awaits the reply.
func (s *side) raw(request *remoting.Frame) {
	conn, err := net.Dial("tcp", s.addr)
	servertest.Check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	_, err = conn.Write(request.Append(nil))
	servertest.Check(s.t, err)
	_, err = remoting.ReadFrame(conn, remoting.DefaultMaxFrame)
	servertest.Check(s.t, err)
}

// settle gives earlier closes the time to take effect, by waiting for one more.
func (s *side) settle() {
	marker := remoting.Broker{Cluster: "marker", Name: "marker", Addr: "127.0.4.1:10911"}
	s.join(marker, "marker").Close()
	eventually(s.t, func() error { return s.gone(marker.Name, marker.Addr) })
}

// routed looks at a topic's queue entries, in order, as "name:queues".
func (s *side) routed(topic string) func() string {
	return func() string {
		var entries []string
		for _, q := range s.route(topic).QueueDatas {
			entries = append(entries, fmt.Sprint(q.BrokerName, ":", q.Write))
		}
		return strings.Join(entries, " ")
	}
}

// members looks at the groups of this contrast's cluster, as "name=ids".
func (s *side) members() string {
	info := s.clusterInfo()
	var groups []string
	for _, name := range slices.Sorted(slices.Values(info.Clusters[s.prefix])) {
		groups = append(groups, fmt.Sprint(name, "=", slices.Sorted(maps.Keys(info.Brokers[name].Addrs))))
	}
	return strings.NewReplacer("[", "", "]", "").Replace(strings.Join(groups, " "))
}

// saw is for an outcome that is known at once.
func saw(parts ...any) func() string {
	return func() string { return strings.TrimSpace(fmt.Sprintln(parts...)) }
}
