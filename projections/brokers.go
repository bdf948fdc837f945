package projections

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/eventlog/event"
)

// A longer lease than this would overflow a clock, and means "never" anyway.
const longestLease = 100 * 365 * 24 * time.Hour

// LeaseLength returns how long a broker may be silent: what it asked for, or else the node's own timeout.
func LeaseLength(lease event.Lease, nodeTimeout time.Duration) time.Duration {
	if lease.TimeoutMillis <= 0 {
		return min(nodeTimeout, longestLease)
	}
	return time.Duration(min(lease.TimeoutMillis, longestLease.Milliseconds())) * time.Millisecond
}

func addressKey(cluster, addr string) string {
	var buf [96]byte
	key := binary.BigEndian.AppendUint32(buf[:0], uint32(len(cluster)))
	key = append(key, cluster...)
	key = append(key, addr...)
	return string(key)
}

// BrokersAt returns the brokers on an address, by name. There are several only if they are set up wrong.
func (s *State) BrokersAt(cluster, addr string) []event.Live {
	brokers, _ := s.brokers.Get(addressKey(cluster, addr))
	return brokers
}

// Broker returns the broker on an address. If there are several, it returns the first by name.
func (s *State) Broker(cluster, addr string) (event.Live, bool) {
	brokers := s.BrokersAt(cluster, addr)
	if len(brokers) == 0 {
		return event.Live{}, false
	}
	return brokers[0], true
}

// BrokerNamed returns the broker of that name on an address.
func (s *State) BrokerNamed(cluster, addr, name string) (event.Live, bool) {
	brokers := s.BrokersAt(cluster, addr)
	i, found := searchBrokers(brokers, name)
	if !found {
		return event.Live{}, false
	}
	return brokers[i], true
}

// Brokers walks the brokers by group name, then id.
func (s *State) Brokers() iter.Seq[event.Live] {
	return func(yield func(event.Live) bool) {
		for g := range s.Groups() {
			for _, m := range g.Members {
				if live, ok := s.live(m); ok && !yield(live) {
					return
				}
			}
		}
	}
}

// BrokerCount returns how many brokers hold a lease.
func (s *State) BrokerCount() int { return s.brokerCount }

func (s *State) live(b event.Broker) (event.Live, bool) {
	return s.BrokerNamed(b.Cluster, b.Addr, b.Name)
}

// holderOf prefers the broker of that name. As on Apache's NameServer, the address alone is enough.
func (s *State) holderOf(h Holder, name string) (event.Live, bool) {
	if live, ok := s.BrokerNamed(h.Cluster, h.Addr, name); ok {
		return live, true
	}
	return s.Broker(h.Cluster, h.Addr)
}

func searchBrokers(brokers []event.Live, name string) (int, bool) {
	return slices.BinarySearchFunc(brokers, name, func(live event.Live, name string) int {
		return strings.Compare(live.Name, name)
	})
}

func (s *State) setBroker(live event.Live) {
	brokers := slices.Clone(s.BrokersAt(live.Cluster, live.Addr))
	i, found := searchBrokers(brokers, live.Name)
	if found {
		s.countBroker(brokers[i], -1)
		brokers[i] = live
	} else {
		brokers = slices.Insert(brokers, i, live)
	}
	s.countBroker(live, 1)
	s.brokers.Set(addressKey(live.Cluster, live.Addr), brokers)
}

func (s *State) deleteBroker(b event.Broker) {
	brokers := s.BrokersAt(b.Cluster, b.Addr)
	i, found := searchBrokers(brokers, b.Name)
	if !found {
		return
	}
	s.countBroker(brokers[i], -1)

	key := addressKey(b.Cluster, b.Addr)
	if len(brokers) == 1 {
		s.brokers.Delete(key)
	} else {
		s.brokers.Set(key, slices.Concat(brokers[:i], brokers[i+1:]))
	}
}

func (s *State) countBroker(live event.Live, change int) {
	s.brokerCount += change
	if len(live.FilterServers) > 0 {
		s.filtering += change
	}
}
