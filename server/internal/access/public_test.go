package access

import (
	"net"
	"net/netip"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/routelog/routelog/server/remoting"
)

// isolated is a policy on a machine whose only network is 198.51.100.0/24.
func isolated(t *testing.T, config Config) *Policy {
	p := policy(t, config)
	p.inForce.Load().own = newOwnNetworks(func() ([]net.Addr, error) {
		return []net.Addr{&net.IPNet{IP: net.IPv4(198, 51, 100, 7), Mask: net.CIDRMask(24, 32)}}, nil
	})
	return p
}

// rights has a letter for each that a caller may do: route, cluster info, broker's request, admin request.
func rights(p *Policy, host string) string {
	letters := []byte("rcba")
	for i, code := range []remoting.Code{remoting.GetRoute, remoting.GetClusterInfo, remoting.RegisterBroker, remoting.DeleteTopic} {
		if _, err := p.Check(net.JoinHostPort(host, "1"), nil, &remoting.Frame{Code: code}); err != nil {
			letters[i] = '-'
		}
	}
	return string(letters)
}

func wantRights(t *testing.T, p *Policy, want string, hosts ...string) {
	t.Helper()
	for _, host := range hosts {
		if got := rights(p, host); got != want {
			t.Errorf("%s may %s, want %s", host, got, want)
		}
	}
}

const public = "203.0.113.9"

func TestWhichAddressesArePublic(t *testing.T) {
	p := isolated(t, Config{})
	wantRights(t, p, "rcba", "127.9.9.9", "::1", "10.0.0.1", "172.31.255.255", "192.168.0.1", "fd00::1", "169.254.0.1",
		"fe80::1%eth0", "100.64.0.0", "100.127.255.255", "198.51.100.200", "::ffff:10.0.0.1", "::ffff:100.64.0.1")
	wantRights(t, p, "r---", public, "172.32.0.0", "100.128.0.0", "100.63.255.255", "198.51.101.1", "2001:db8::1",
		"::ffff:"+public, "64:ff9b::a00:1", "0.0.0.0", "no-address")
}

func TestPublicCallerMayMakeNoOtherRequest(t *testing.T) {
	p := isolated(t, Config{})
	for code := range remoting.Code(1 << 15) {
		allowed := code == remoting.GetRoute || code == remoting.AwaitChange
		if _, err := p.Check(public+":1", nil, signed(code, "ops", "hunter2")); (err == nil) != allowed {
			t.Errorf("request %d: %v", code, err)
		}
	}
}

func TestEachListOpensOnlyItsOwnRequests(t *testing.T) {
	listed := []string{public}
	for _, c := range []struct {
		config                    Config
		listed, stranger, private string
	}{
		{config: Config{Clients: listed}, listed: "rc--", stranger: "----", private: "--ba"},
		{config: Config{Brokers: listed}, listed: "rcb-", stranger: "r---", private: "rc-a"},
		{config: Config{Admin: listed}, listed: "rc-a", stranger: "r---", private: "rcb-"},
		{config: Config{Brokers: []string{"Private," + public}}, listed: "rcb-", stranger: "r---", private: "rcba"},
		{config: Config{Admin: []string{"0.0.0.0/0"}}, listed: "rc-a", stranger: "rc-a", private: "rcba"},
	} {
		p := isolated(t, c.config)
		wantRights(t, p, c.listed, public)
		wantRights(t, p, c.stranger, "203.0.113.10")
		wantRights(t, p, c.private, "10.0.0.1")
	}
	wantRights(t, isolated(t, Config{}).ClientsOnly(), "rc--", public, "10.0.0.1")
}

func TestUntrustedProxyHeaderOnlyTakesRightsAway(t *testing.T) {
	p := isolated(t, Config{Admin: []string{"private"}})
	wantRights(t, p.Behind(netip.MustParseAddr("10.0.0.1")), "r---", public)
	wantRights(t, p.Behind(netip.MustParseAddr(public)), "r---", "10.0.0.1")
	wantRights(t, p.Behind(netip.MustParseAddr("10.0.0.2")), "rcba", "10.0.0.1")
}

func TestTheFlagInARefusalWorks(t *testing.T) {
	_, err := isolated(t, Config{}).Check(public+":1", nil, &remoting.Frame{Code: remoting.RegisterBroker})
	list := regexp.MustCompile(`--allow-brokers (\S+)$`).FindStringSubmatch(err.Error())[1]
	p := isolated(t, Config{Brokers: []string{list}})
	wantRights(t, p, "rcb-", public)
	wantRights(t, p, "rcba", "10.0.0.1")
	wantRights(t, p, "r---", "203.0.113.10")
}

func TestInterfaceThatComesUpLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var addrs []net.Addr
		own := newOwnNetworks(func() ([]net.Addr, error) { return addrs, nil })
		addrs = append(addrs, &net.IPNet{IP: net.ParseIP("2001:db8::7"), Mask: net.CIDRMask(64, 128)})
		time.Sleep(ownNetworksLast)
		if !isPrivate(netip.MustParseAddr("2001:db8::8"), own) {
			t.Error("a neighbour on the new interface is public")
		}
	})
}
