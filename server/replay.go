package server

import (
	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/internal/namesrv"
	"github.com/routelog/routelog/server/internal/transport"
)

// Replay is a NameServer that stands still at one moment.
type Replay struct{ listener *transport.Listener }

// StartReplay serves tables from history at addr, with the access of a node that has no list.
// It refuses every write.
func StartReplay(addr string, tables *event.Tables) (*Replay, error) {
	noLists, err := access.New(access.Config{})
	if err != nil {
		return nil, err
	}
	l, err := transport.Listen(addr, transport.Config{})
	if err != nil {
		return nil, listenError(err, "--listen", addr)
	}
	state := projections.Restore(tables)
	l.Serve(namesrv.New(namesrv.Config{State: func() *projections.State { return state }, Access: noLists}).Open)
	return &Replay{listener: l}, nil
}

// Addr returns the address that it listens on.
func (r *Replay) Addr() string { return r.listener.Addr().String() }

// Close closes the port and every connection.
func (r *Replay) Close() error { return r.listener.Close() }
