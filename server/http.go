package server

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/console"
	"github.com/routelog/routelog/server/internal/httpapi"
	"github.com/routelog/routelog/server/internal/httpserver"
	"github.com/routelog/routelog/server/internal/metrics"
	"github.com/routelog/routelog/server/internal/registry"
)

func (s *Server) startHTTP() (err error) {
	if s.cfg.HTTP != "" {
		rest := s.probes()
		rest.Handle("/", console.Handler())
		api := httpapi.New(httpapi.Config{History: s.history, Token: s.cfg.Token, Console: rest, Logger: s.log})
		s.info.HTTPURL, err = s.serveHTTP("--http", s.cfg.HTTP, api)
		if err != nil {
			return err
		}
	}
	if s.cfg.MetricsListen != "" {
		s.info.MetricsURL, err = s.serveHTTP("--metrics-listen", s.cfg.MetricsListen, s.probes())
	}
	return err
}

// probes serves the metrics, /healthz and /readyz. Those two depend on neither the disk nor NATS, which fail
// for a whole fleet at once.
func (s *Server) probes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.ready.Load() {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
		}
	})
	return mux
}

func (s *Server) serveHTTP(flag, addr string, handler http.Handler) (url string, err error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return "", listenError(err, flag, addr)
	}
	s.run(func(ctx context.Context) { httpserver.Serve(ctx, l, handler, s.log) })
	return "http://" + l.Addr().String(), nil
}

func (s *Server) outage() *registry.Outage {
	if r := s.registry.Load(); r != nil {
		return r.Outage()
	}
	return nil
}

// live is what status adds to the event log.
func (s *Server) live() history.Live {
	live := history.Live{Recording: true}
	if o := s.outage(); o != nil {
		live = history.Live{Reason: o.Cause.Error(), Since: o.Since.UTC()}
	}
	if s.feed != nil {
		status := s.feed.Status()
		live.Feed = &history.Feed{URL: s.feed.URL(), Connected: status.Connected, Lag: status.Lag, Error: status.Error}
	}
	if comparer := s.peers.Load(); comparer != nil {
		live.Peers = comparer.Status()
	}
	return live
}

// state returns the tables that lookups see.
func (s *Server) state() *projections.State {
	if r := s.registry.Load(); r != nil {
		return r.State()
	}
	return s.store.Head().State
}

func (s *Server) observe() metrics.Node {
	verdict := s.health.Check("")
	return metrics.Node{
		Store:  s.store,
		State:  verdict.State,
		Health: verdict.Report,
		Live:   s.live(),
		Port:   s.listener.Load().Stats(),
	}
}
