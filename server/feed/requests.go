package feed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	statusTimeout = 2 * time.Second
	pageTimeout   = 20 * time.Second // the node may have to replay its log
	hopInterval   = time.Second
)

var (
	errRefused = errors.New("refused")
	errAway    = errors.New("NATS is unreachable")
)

// locate returns the status of the node to follow: ours, until that has been unwell for too long and
// another is well.
func (w *watcher) locate(ctx context.Context) (own *Status, err error) {
	if w.nc.IsClosed() { // the client gives up at a server's error that it does not know
		w.stopReading()
		if w.connect() != nil {
			return nil, errAway
		}
	}
	if !w.nc.IsConnected() {
		return nil, errAway
	}
	if w.at.Node != "" {
		own, err = w.status(ctx, w.at.Node)
		if err == nil && !own.Paused {
			w.lastWell = time.Now()
			return own, nil
		}
		if time.Since(w.lastWell) < w.Patience {
			return own, err
		}
	}
	other := w.search(ctx)
	if other != nil && !other.Paused {
		w.lastWell = time.Now()
		return other, nil
	}
	// Each node of a fleet may have a server of its own.
	if len(w.nc.Servers()) > 1 && time.Since(w.lastHop) > hopInterval {
		defer func() { w.lastHop = time.Now() }()
		if own != nil || other == nil || w.table != nil {
			return nil, errors.Join(errors.New("no node on this NATS server is well"), w.nc.ForceReconnect())
		}
	}
	switch {
	case own != nil:
		return own, nil
	case other != nil && w.table == nil: // old routes are better than none
		return other, nil
	case err != nil:
		return nil, err
	case len(w.Nodes) > 0:
		return nil, fmt.Errorf("no routelog node named %s answers on NATS", strings.Join(w.Nodes, " or "))
	}
	return nil, errors.New("no routelog node answers on NATS")
}

// search returns the first node that is well, or else one that is paused, or else nil.
func (w *watcher) search(ctx context.Context) (found *Status) {
	for _, node := range w.Nodes {
		if s, err := w.status(ctx, node); err == nil {
			found = s
			if !s.Paused {
				break
			}
		}
	}
	if len(w.Nodes) > 0 {
		return found
	}
	replies, err := w.nc.SubscribeSync(w.nc.NewInbox())
	if err != nil {
		return nil
	}
	defer replies.Unsubscribe() //nolint:errcheck // fails only once the connection has closed
	query, _ := json.Marshal(Query{Seq: w.at.Seq, ID: w.at.ID})
	if w.nc.PublishRequest(GetSubject(AnyNode, GetStatus), replies.Subject, query) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	for found == nil || found.Paused {
		m, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			break
		}
		s := new(Status)
		if json.Unmarshal(m.Data, s) == nil && s.Node != "" && s.Error == "" {
			found = s
		}
	}
	return found
}

func (w *watcher) status(ctx context.Context, node string) (*Status, error) {
	s := new(Status)
	if err := w.ask(ctx, statusTimeout, node, GetStatus, Query{Seq: w.at.Seq, ID: w.at.ID}, s); err != nil {
		return nil, err
	}
	if s.Error != "" {
		return nil, fmt.Errorf("node %s %w: %s", node, errRefused, s.Error)
	}
	return s, nil
}

// fetch returns a node's routes at a position, or with nil at its newest, and that position.
func (w *watcher) fetch(ctx context.Context, node string, at *Position) (*table, Position, error) {
	t := newTable(w.Topics)
	var query Query
	if at != nil {
		query.Seq = at.Seq
		query.ID = at.ID
		if at.Seq == 0 {
			return t, *at, nil
		}
	}
	list, _ := json.Marshal(w.Topics)
	if int64(len(list)) < w.nc.MaxPayload()/2 {
		query.Topics = w.Topics // a longer list is applied here
	}
	var all Page
	for query.Part = 1; query.Part <= max(all.Parts, 1); query.Part++ {
		var page Page
		if err := w.ask(ctx, pageTimeout, node, GetRoutes, query, &page); err != nil {
			return nil, Position{}, err
		}
		if query.Part == 1 {
			all.Position = page.Position
			all.Parts = page.Parts
			query.Seq = page.Seq
			query.ID = page.ID
		}
		switch {
		case page.Error != "":
			return nil, Position{}, fmt.Errorf("node %s %w: %s", node, errRefused, page.Error)
		case page.Node != node || page.ID != all.ID || page.Part != query.Part || page.Parts != all.Parts:
			return nil, Position{}, fmt.Errorf("node %s sent pages that do not belong together", node)
		}
		all.add(&page.Delta)
	}
	if err := all.finish(); err != nil {
		return nil, Position{}, err
	}
	t.apply(&all.Delta)
	return t, all.Position, nil
}

func (w *watcher) ask(ctx context.Context, timeout time.Duration, node string, what Get, query Query, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A request that was on its way when the connection broke is never answered.
	lost := w.nc.StatusChanged(nats.RECONNECTING)
	defer w.nc.RemoveStatusListener(lost)
	go func() {
		select {
		case <-lost:
			cancel()
		case <-ctx.Done():
		}
	}()
	body, _ := json.Marshal(query)
	m, err := w.nc.RequestWithContext(ctx, GetSubject(node, what), body)
	if err != nil {
		return fmt.Errorf("node %s does not answer: %w", node, err)
	}
	if err := json.Unmarshal(m.Data, reply); err != nil {
		return fmt.Errorf("node %s sent an unreadable reply: %w", node, err)
	}
	return nil
}
