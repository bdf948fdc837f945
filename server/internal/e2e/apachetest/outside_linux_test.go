//go:build apache && root

package apachetest

import (
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

// TestOutsideAddresses has a broker behind a NAT. Only the inside network has a route to the broker's own
// address, and only the outside network has a route to the NAT's address.
func TestOutsideAddresses(t *testing.T) {
	t.Parallel()
	const (
		insideHost    = "10.201.0.2"
		natHost       = "198.51.100.7"
		outsideBroker = natHost + ":30911"
		outsidePort   = natHost + ":39877" // leads to --outside-listen
		firstPort     = natHost + ":39876" // leads to --listen
	)
	jars(t, v5) // these two may need the machine's own network
	servertest.Binary(t)

	outside := newNetwork(t)
	inside := newNetwork(t)
	inside.configure(
		"ip link add nat type veth peer name wan netns "+outside.path(),
		"ip address add 192.0.2.1/24 dev nat",
		"ip address add "+insideHost+"/32 dev nat",
		"ip link set nat up",
	)
	outside.configure(
		"ip address add 192.0.2.2/24 dev wan",
		"ip link set wan up",
		"ip route add "+natHost+" via 192.0.2.1",
	)
	outsider := startDriver(t, v5)

	inside.enter()
	const namesrv = "127.0.0.1:19876"
	insider := startDriver(t, v5)
	broker := startBroker(t, v5, namesrv, "broker-a", "bindAddress=0.0.0.0", "brokerIP1="+insideHost)
	broker.addr = strings.Replace(broker.addr, "127.0.0.1", insideHost, 1)
	servertest.Run(t, "--listen", ":19876", "--outside-listen", ":19877", "--outside-address", broker.addr+"="+outsideBroker)
	forward := "nft add rule ip nat in ip daddr " + natHost + " tcp dport "
	inside.configure(
		"nft add table ip nat",
		"nft add chain ip nat in { type nat hook prerouting priority -100 ; }",
		forward+"30911 dnat to "+broker.addr,
		forward+"39876 dnat to "+insideHost+":19876",
		forward+"39877 dnat to "+insideHost+":19877",
	)
	createTopic(t, insider, namesrv, "orders", broker)

	// Each client fails with the address that is meant for the other.
	outsider.expect(firstPort, "topicRoute -t orders", broker.addr)
	servertest.Contains(t, outsider.once([]string{"send", firstPort, "orders", "lost"}), "RemotingConnectException", broker.addr)
	servertest.Contains(t, insider.once([]string{"send", "127.0.0.1:19877", "orders", "lost"}), "RemotingConnectException", outsideBroker)

	insider.send(namesrv, "orders", "from-inside")
	outsider.send(outsidePort, "orders", "from-outside")
	insider.consume(namesrv, "orders", "insiders", "from-inside", "from-outside")
	outsider.consume(outsidePort, "orders", "outsiders", "from-inside", "from-outside")
	outsider.expect(outsidePort, "clusterList", outsideBroker)
}
