package nodeaddr_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/nodeaddr"
	"github.com/routelog/routelog/server/wiretest"
)

func TestMain(m *testing.M) {
	wiretest.InstallDNS()
	os.Exit(m.Run())
}

// running holds the id of the node at each IP address that answers. Apache's NameServer has an empty one.
type running map[string]string

func (r running) finder() *nodeaddr.Finder {
	identify := func(_ context.Context, n nodeaddr.Node) (string, error) {
		ip, _, _ := net.SplitHostPort(n.Addr)
		id, ok := r[ip]
		if !ok {
			return "", errors.New("connection refused")
		}
		return id, nil
	}
	return &nodeaddr.Finder{Timeout: time.Minute, Identify: identify}
}

func wantNodes(t *testing.T, f *nodeaddr.Finder, list, want string) {
	t.Helper()
	var got []string
	for _, n := range f.Find(t.Context(), strings.Fields(list)) {
		if n.Label == n.Addr {
			got = append(got, n.Addr)
		} else {
			got = append(got, n.Label+"="+n.Addr)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s means %v, want %s", list, got, want)
	}
}

func TestEachNodeOfANameCountsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		addresses string
		running   running
		want      string
	}{
		"one address": {
			addresses: "127.0.0.2",
			want:      "ns.test:1=127.0.0.2:1",
		},
		"a fleet with a node down": {
			addresses: "127.0.0.4 127.0.0.2 127.0.0.3",
			running:   running{"127.0.0.2": "a", "127.0.0.4": ""},
			want:      "127.0.0.2:1 127.0.0.3:1 127.0.0.4:1",
		},
		"one node with two addresses": {
			addresses: "127.0.0.2 127.0.0.3",
			running:   running{"127.0.0.2": "a", "127.0.0.3": "a"},
			want:      "ns.test:1=127.0.0.2:1",
		},
		"localhost, on IPv4 alone": {
			addresses: "::1 127.0.0.1",
			running:   running{"127.0.0.1": "a"},
			want:      "ns.test:1=127.0.0.1:1",
		},
		"localhost, on IPv6 alone": {
			addresses: "::1 127.0.0.1",
			running:   running{"::1": "a"},
			want:      "ns.test:1=[::1]:1",
		},
		"localhost, down": {
			addresses: "::1 127.0.0.1",
			want:      "ns.test:1=127.0.0.1:1",
		},
		"Apache's in both families": {
			addresses: "::1 127.0.0.1",
			running:   running{"::1": "", "127.0.0.1": ""},
			want:      "ns.test:1=127.0.0.1:1",
		},
		"a fleet in both families, with a node down": {
			addresses: "127.0.0.2 127.0.0.3 fd00::2 fd00::3",
			running:   running{"127.0.0.2": "a", "fd00::2": "a"},
			want:      "127.0.0.2:1 127.0.0.3:1",
		},
		"a node in each family": {
			addresses: "127.0.0.2 fd00::3",
			running:   running{"127.0.0.2": "a", "fd00::3": "b"},
			want:      "127.0.0.2:1 [fd00::3]:1",
		},
		"IPv6 alone, all down": {
			addresses: "fd00::2 fd00::3",
			want:      "[fd00::2]:1 [fd00::3]:1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			wiretest.SetName("ns.test", strings.Fields(c.addresses)...)
			wantNodes(t, c.running.finder(), "ns.test:1", c.want)
		})
	}
}

func TestEntriesThatOverlap(t *testing.T) {
	wiretest.SetName("ns.test", "127.0.0.2", "127.0.0.3")
	wiretest.SetName("ns-0.test", "127.0.0.2")
	wantNodes(t, running{}.finder(), "ns-0.test:1 ns.test:1 127.0.0.3:1 127.0.0.3:2 ns.test:1",
		"ns-0.test:1=127.0.0.2:1 127.0.0.3:1 127.0.0.3:2")
}

func TestRepeatedLooks(t *testing.T) {
	nodes := running{"127.0.0.2": "a", "127.0.0.3": "a"}
	f := nodes.finder()
	wiretest.SetName("ns.test")
	wantNodes(t, f, "ns.test:1", "ns.test:1=")
	wiretest.SetName("ns.test", "127.0.0.2", "127.0.0.3")
	wantNodes(t, f, "ns.test:1", "ns.test:1=127.0.0.2:1")

	// A node that is down still counts once.
	delete(nodes, "127.0.0.2")
	wantNodes(t, f, "ns.test:1", "ns.test:1=127.0.0.3:1")
	delete(nodes, "127.0.0.3")
	wantNodes(t, f, "ns.test:1", "ns.test:1=127.0.0.2:1")

	// A failed lookup loses no node.
	wiretest.SetName("ns.test", "127.0.0.4", "127.0.0.5")
	wantNodes(t, f, "ns.test:1", "127.0.0.4:1 127.0.0.5:1")
	wiretest.SetName("ns.test")
	wantNodes(t, f, "ns.test:1", "127.0.0.4:1 127.0.0.5:1")
}

func TestNameWithTooManyAddresses(t *testing.T) {
	var addresses []string
	for i := range nodeaddr.MaxAddresses + 1 {
		addresses = append(addresses, fmt.Sprint("127.0.1.", i))
	}
	wiretest.SetName("ns.test", addresses...)
	nodes := running{}.finder().Find(t.Context(), []string{"ns.test:1"})
	if len(nodes) != 1 || fmt.Sprint(nodes[0].Err) != "ns.test has 65 addresses, over the limit of 64" {
		t.Errorf("got %+v", nodes)
	}
}
