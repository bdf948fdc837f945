package server

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/settings"
	"github.com/routelog/routelog/server/internal/transport"
	"github.com/routelog/routelog/server/internal/version"
	"github.com/routelog/routelog/server/internal/witness"
)

// auditPatience is how long a start waits for the audit's own files.
const auditPatience = time.Second

// auditPart is what a node keeps for an auditor, beside its event log.
type auditPart struct {
	witness  *witness.Keeper
	settings *settings.Recorder
	run      int64
	writes   atomic.Uint64 // admin writes of this run
}

func (s *Server) startAudit(context.Context) error {
	s.audit.run = time.Now().UnixMilli()
	s.audit.witness = witness.NewKeeper(s.cfg.DataDir, s.log)
	s.runBriefly(s.audit.witness.Run)

	s.audit.settings = settings.New(settings.Config{
		Store:     s.store,
		Before:    s.info.Seq,
		Version:   version.Get().Version,
		InForce:   s.settingsInForce,
		Do:        s.registry.Load().Do,
		Recording: func() bool { return s.outage() == nil },
		Logger:    s.log,
	})
	s.runBriefly(s.audit.settings.Run)
	select {
	case <-s.audit.settings.Started():
	case <-time.After(auditPatience):
	}
	return nil
}

// settingsInForce is what decides who may call, and how. It holds no secret.
func (s *Server) settingsInForce() []settings.Value {
	clients, brokers, admin, keyNames := s.policy.Listed()
	mode := s.cfg.TLS.Mode
	if mode == transport.TLSPermissive {
		mode = "" // the default, whether it is named or not
	}
	return []settings.Value{
		settings.List("allow-clients", clients),
		settings.List("allow-brokers", brokers),
		settings.List("allow-admin", admin),
		settings.List("access-keys", keyNames),
		settings.List("trusted-proxies", s.cfg.TrustedProxies),
		settings.Text("tls-mode", mode),
		settings.Text("tls-client-auth", s.cfg.TLS.ClientAuth),
		settings.Text("tls-min-version", s.cfg.TLS.MinVersion),
		settings.Certificates("tls-cert", s.cfg.TLS.CertFile),
		settings.Certificates("tls-client-ca", s.cfg.TLS.ClientCAFile),
		settings.Certificates("http-tls-cert", s.cfg.HTTPTLS.CertFile),
	}
}

// observe counts admin writes. It runs in the writer, once the event is visible.
func (a *auditPart) observe(e event.Event) {
	if e.AdminWrite() {
		a.writes.Add(1)
	}
}

// mark says where this node's event log stands, for a peer to keep. It never waits.
func (s *Server) mark() witness.Mark {
	writes := s.audit.writes.Load() // first, so that the position covers these writes
	return witness.Mark{
		Node:     s.store.Node(),
		Log:      s.store.Log().ID(),
		Position: s.store.Head().Position,
		Run:      s.audit.run,
		Writes:   writes,
	}
}
