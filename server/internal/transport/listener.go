package transport

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/openfiles"
	"github.com/routelog/routelog/server/remoting"
)

// Listener serves the NameServer's ports.
type Listener struct {
	config   Config
	tcp      *net.TCPListener // the socket that Listen bound
	tls      *certificates    // nil if TLS is off
	proxies  access.Networks
	refusals *refusals

	frames        *budget // bytes of frames above smallFrame
	handshakes    *budget
	strangerTurns *budget // at handling a heavy request
	brokerTurns   *budget
	turnstile     chan struct{} // see yield
	regions       regions
	unread        atomic.Int64  // bytes of buffers that hold replies
	pending       pendingWrites // see Conn.Defer
	round         atomic.Uint32 // the watchdog's

	hurrying   atomic.Bool // a shutdown no longer waits for callers to pause
	closing    chan struct{}
	firstServe sync.Once
	accepting  sync.WaitGroup
	running    sync.WaitGroup

	mu       sync.Mutex // guards the rest, and the watchdog's part of each waitTimer
	sockets  []*net.TCPListener
	conns    map[*Conn]struct{}
	load     int // the sum of the connections' weights
	hosts    map[netip.Addr]int
	accepted uint64

	excusedUntil time.Duration // see Config.CallersWaited
}

// New checks the configuration. The Listener has no socket until ServeOn.
func New(config Config) (*Listener, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	// Storage must never run out of descriptors because of callers.
	files := openfiles.Current()
	if share := files.NameServer - config.FilesLent; config.MaxConnections > share {
		config.MaxConnections = share
		config.Logger.Info("lowered --max-connections to fit the limit on open files",
			"connections", share, "files", files.Limit)
	}
	largest := max(config.MaxFrame, remoting.DefaultMaxFrame)
	l := &Listener{
		config:        config,
		refusals:      newRefusals(config.Logger),
		frames:        newBudget(largest+strangersExtra, largest+brokersExtra),
		handshakes:    newBudget(maxHandshakes, maxHandshakes),
		strangerTurns: newBudget(1, 1),
		brokerTurns:   newBudget(1, 1),
		turnstile:     make(chan struct{}, 1),
		closing:       make(chan struct{}),
		conns:         map[*Conn]struct{}{},
		hosts:         map[netip.Addr]int{},
	}
	l.proxies, err = access.ParseNetworks(config.TrustedProxies)
	if err != nil {
		return nil, fmt.Errorf("--trusted-proxies: %w", err)
	}
	l.tls, err = loadCertificates("--tls", config.TLS, config.Logger)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Close closes the ports and every connection at once. No Session is called once it has returned.
func (l *Listener) Close() error {
	l.mu.Lock()
	if !l.closed() {
		close(l.closing)
		for c := range l.conns {
			c.abort(net.ErrClosed)
		}
	}
	l.mu.Unlock()
	l.closeSockets()
	l.running.Wait()
	l.regions.drop()
	return nil
}

func (l *Listener) closed() bool {
	select {
	case <-l.closing:
		return true
	default:
		return false
	}
}

// Stats are a Listener's figures.
type Stats struct {
	Connections   int
	Accepted      uint64
	BufferedBytes int64 // set aside for large frames, and held by unanswered writes and unread replies
	Refused       map[Cause]uint64
}

// Stats returns the current figures.
func (l *Listener) Stats() Stats {
	buffered := int64(l.frames.inUse()) + l.pending.cost.Load() + l.unread.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	return Stats{
		Connections:   len(l.conns),
		Accepted:      l.accepted,
		BufferedBytes: buffered,
		Refused:       l.refusals.totals(),
	}
}

func (l *Listener) admit(tcp *net.TCPConn, newSession func(*Conn) Session) *Conn {
	c := &Conn{
		l:          l,
		tcp:        tcp,
		stream:     tcp,
		newSession: newSession,
		stopped:    make(chan struct{}),
		settled:    make(chan struct{}, 1),
	}
	if addr, ok := tcp.RemoteAddr().(*net.TCPAddr); ok {
		c.peer = unmapped(addr)
	}
	c.idle.begin()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accepted++
	c.id = l.accepted
	c.idle.stalled(l.config.Now())
	c.excusedUntil = l.excusedUntil
	if l.closed() {
		c.abort(net.ErrClosed)
	}
	l.enter(c, 1)
	return c
}

func unmapped(addr *net.TCPAddr) netip.AddrPort {
	return netip.AddrPortFrom(addr.AddrPort().Addr().Unmap(), addr.AddrPort().Port())
}

// enter counts a connection, and closes others if that passes the limit. Refusing the newcomer instead
// would let one caller lock out a broker that reconnects.
func (l *Listener) enter(c *Conn, weight int) {
	l.conns[c] = struct{}{}
	c.weight = weight
	l.load += weight
	l.hosts[c.peer.Addr()] += weight
	for l.load > l.config.MaxConnections {
		victim := l.leastNeeded(c)
		l.leave(victim)
		victim.abort(refuse(CauseConnections, "over the limit of %d connections (--max-connections)",
			l.config.MaxConnections))
	}
}

// leave reports whether the connection was still counted.
func (l *Listener) leave(c *Conn) bool {
	if _, ok := l.conns[c]; !ok {
		return false
	}
	delete(l.conns, c)
	l.load -= c.weight
	host := c.peer.Addr()
	l.hosts[host] -= c.weight
	if l.hosts[host] == 0 {
		delete(l.hosts, host)
	}
	return true
}

// recount follows a change of a connection's address or weight.
func (l *Listener) recount(c *Conn, peer netip.AddrPort, weight int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	counted := l.leave(c)
	c.peer = peer
	if counted {
		l.enter(c, min(weight, l.config.MaxConnections))
	}
}

// leastNeeded picks a connection to close, from a sample of those that carry no broker. It takes the host
// that has the most connections, and of that host's connections the longest silent.
func (l *Listener) leastNeeded(newcomer *Conn) *Conn {
	const sampleSize = 64
	victim := newcomer
	sampled := 0
	for c := range l.conns {
		if c == newcomer || c.trusted.Load() {
			continue
		}
		extraLoad := l.hosts[c.peer.Addr()] - l.hosts[victim.peer.Addr()]
		silentLonger := victim == newcomer || c.idle.since < victim.idle.since
		if extraLoad > 0 || extraLoad == 0 && silentLonger {
			victim = c
		}
		sampled++
		if sampled == sampleSize {
			break
		}
	}
	return victim
}
