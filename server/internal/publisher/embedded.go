package publisher

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/usertext"
)

// Limits of the embedded server.
const (
	maxConsumers     = 2048
	maxSubscriptions = 10_000   // on one connection
	maxUnread        = 16 << 20 // bytes waiting for one subscriber; beyond that it is disconnected
)

// embedded is the NATS server inside this process. It listens from the start, and opens its store
// later, beside the NameServer. Only the publisher's goroutine uses it after listen.
type embedded struct {
	options     server.Options
	credentials feed.Credentials
	dir, stream string
	logger      *slog.Logger
	door        *door

	maxSubscribers int

	server *server.Server // nil after a restart that failed
	conn   *nats.Conn     // our own connection to it
	auth   *authenticator
	log    *serverLog
	opened bool // the store has been opened on this server, well or not

	dropping sync.WaitGroup
	stop     chan struct{} // ends the goroutine that drops slow subscribers
}

// listen checks the configuration and binds the port. It touches no file of the store.
func listen(c *Config, door *door) (*embedded, error) {
	addr, err := net.ResolveTCPAddr("tcp", c.Listen)
	if err != nil {
		return nil, fmt.Errorf("--nats-listen %q is not HOST:PORT: %w", c.Listen, err)
	}
	creds := c.Credentials
	switch {
	case creds.CredsFile != "":
		return nil, errors.New("--nats-creds is for an outside server; " +
			"give the embedded one --nats-user and --nats-password, or --nats-token")
	case creds.CAFile != "" && creds.CertFile == "":
		return nil, errors.New("to ask subscribers for certificates, the embedded NATS server needs its own: " +
			"add --nats-tls-cert and --nats-tls-key")
	case !addr.IP.IsLoopback() && creds.User == "" && creds.Token == "" && creds.CAFile == "":
		return nil, fmt.Errorf("NATS on %s is reachable from other machines; set --nats-user and --nats-password, "+
			"--nats-token or --nats-tls-ca, or listen on 127.0.0.1", c.Listen)
	}
	e := &embedded{
		credentials:    creds,
		dir:            c.Dir,
		stream:         feed.Stream(c.Node),
		logger:         c.Logger,
		door:           door,
		maxSubscribers: c.MaxSubscribers,
	}
	e.options = server.Options{
		ServerName: feed.Token(c.Node),
		Host:       "0.0.0.0",
		Port:       server.RANDOM_PORT,
		NoSigs:     true,
		DontListen: true, // until our own connection has its place
		MaxConn:    c.MaxSubscribers + 1,
		MaxSubs:    maxSubscriptions,
		MaxPending: maxUnread,
		// Subjects by topic would only churn the cache.
		NoSublistCache: true,
	}
	if addr.IP != nil {
		e.options.Host = addr.IP.String()
	}
	if addr.Port != 0 {
		e.options.Port = addr.Port
	}
	if creds.CertFile != "" {
		if e.options.TLSConfig, err = serverTLS(creds); err != nil {
			return nil, err
		}
	}
	if err := e.start(); err != nil {
		return nil, err
	}
	e.options.Port = e.server.Addr().(*net.TCPAddr).Port // a restart keeps it
	return e, nil
}

func serverTLS(c feed.Credentials) (*tls.Config, error) {
	certificate, err := usertext.ReadKeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = usertext.ReadAuthorities(c.CAFile)
	}
	return config, err
}

func (e *embedded) url() string {
	if e.options.TLSConfig != nil {
		return "tls://" + e.addr()
	}
	return "nats://" + e.addr()
}

func (e *embedded) addr() string {
	return net.JoinHostPort(e.options.Host, strconv.Itoa(max(e.options.Port, 0)))
}

func (e *embedded) start() error {
	g := &authenticator{secret: rand.Text(), required: e.credentials, door: e.door}
	options := e.options.Clone()
	options.CustomClientAuthentication = g
	s, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	log := newServerLog()
	s.SetLogger(log, false, false)
	if err := g.addAccounts(s); err != nil {
		return fmt.Errorf("start NATS: %w", err)
	}
	s.Start()
	conn, err := connectInProcess(s, g.secret)
	if err != nil {
		s.Shutdown()
		return fmt.Errorf("start NATS: %w", err)
	}
	s.AcceptLoop(make(chan struct{})) // returns once it listens
	if s.Addr() == nil {
		conn.Close()
		s.Shutdown()
		return fmt.Errorf("cannot serve NATS on %s: %s; choose another address with --nats-listen, "+
			"use a running server with --nats-url, or pass --no-nats", e.addr(), log.cause())
	}

	e.server = s
	e.conn = conn
	e.auth = g
	e.log = log
	e.opened = false
	e.stop = make(chan struct{})
	e.dropping.Go(e.dropSlowSubscribers)
	return nil
}

func (e *embedded) close() {
	if e.server == nil {
		return
	}
	close(e.stop)
	e.dropping.Wait()
	e.conn.Close()
	e.server.Shutdown()
	e.server.WaitForShutdown()
	e.server = nil
}

// connectInProcess makes our own connection. It lasts as long as the server: if we gave its place up, a
// subscriber could take it.
func connectInProcess(s *server.Server, secret string) (*nats.Conn, error) {
	nc, err := nats.Connect("",
		nats.InProcessServer(s),
		nats.Token(secret),
		nats.CustomInboxPrefix(ownInbox),
		nats.NoReconnect(),
		nats.Timeout(requestTimeout),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	)
	if err != nil {
		return nil, err
	}
	if err := vetConsumers(nc); err != nil {
		nc.Close()
		return nil, err
	}
	return nc, nil
}
