package server

import (
	"errors"
	"fmt"

	"github.com/routelog/routelog/server/internal/namesrv"
	"github.com/routelog/routelog/server/internal/routes"
)

// OutsideConfig opens a second port for clients beyond a NAT. It takes only the requests of clients, and
// tells them the brokers' outside addresses.
type OutsideConfig struct {
	Listen string // empty: no such port
	// Addresses are written INSIDE=OUTSIDE. Each side is HOST:PORT, or a HOST alone, which keeps the port.
	Addresses []string
}

// parse returns nil without an outside port.
func (c OutsideConfig) parse() (*routes.Outside, error) {
	switch {
	case c.Listen == "" && len(c.Addresses) == 0:
		return nil, nil
	case c.Listen == "":
		return nil, errors.New("--outside-address applies only to the port that --outside-listen opens; give that flag too")
	case len(c.Addresses) == 0:
		return nil, errors.New("--outside-listen needs an --outside-address INSIDE=OUTSIDE for each broker")
	}
	outside, err := routes.ParseOutside(c.Addresses)
	if err != nil {
		return nil, fmt.Errorf("--outside-address %w", err)
	}
	return outside, nil
}

// serveOutside serves the outside port, if there is one, with the settings of the first port.
func (s *Server) serveOutside(config namesrv.Config) {
	if s.outside == nil {
		return
	}
	config.Access = s.policy.ClientsOnly()
	config.Outside = s.outside
	s.info.OutsideAddr = s.sockets.OutsideListen.Addr().String()
	s.listener.Load().ServeOn(s.sockets.OutsideListen, namesrv.New(config).Open)
}

// outsideAddress returns the lookup of a broker's outside address, or nil without an outside port.
func (s *Server) outsideAddress() func(inside string) (string, bool) {
	if s.outside == nil {
		return nil
	}
	return s.outside.Lookup
}
