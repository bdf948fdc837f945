package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
	"github.com/routelog/routelog/server/history"
)

var polledShape = load.Shape{Groups: 100, Topics: 10_000, Mix: load.Sparse, Timeout: time.Hour}

const (
	topicsOfClient = 50
	madeUpNames    = 1_000_000
	reconnects     = 20_000
	// clientsSavedWithin is long enough for routelog to write what it has recorded.
	clientsSavedWithin = 6 * time.Second
)

// polled is a server with a fleet of clients, which has polled twice.
type polled struct {
	server       *subject.Server
	cluster      *load.Cluster
	applications *load.Applications

	resident int64
	written  int64         // for the second poll
	took     time.Duration // the second poll
}

func (c *clientsBench) fleet(ctx context.Context) error {
	var without int64
	err := c.withPolled(ctx, func(p *polled) error {
		without = p.resident
		return nil
	}, "--no-clients")
	if err != nil {
		return err
	}

	return c.withPolled(ctx, func(p *polled) error {
		c.add("Resident memory, more than with --no-clients", "MiB", 60, mebibytes(p.resident-without))
		c.add("Disk writes for unchanged polls", "MB an hour", 20, float64(p.written)/1e6/p.took.Hours())
		if err := c.changeEveryRoute(ctx, p); err != nil {
			return err
		}
		return c.flood(ctx, p)
	})
}

func (c *clientsBench) withPolled(ctx context.Context, use func(*polled) error, flags ...string) error {
	return withServer(ctx, c.routelogWith(flags...), func(s *subject.Server) (err error) {
		p := &polled{server: s, cluster: load.NewCluster(s.Addr, "polled", polledShape)}
		defer p.cluster.Close()
		if err := errors.Join(p.cluster.Register(ctx), awaitIdle(s.PID)); err != nil {
			return err
		}
		p.applications, err = p.cluster.Applications(ctx, c.clients, topicsOfClient)
		if err != nil {
			return err
		}
		defer p.applications.Close()
		if err := p.pollTwice(c.interval); err != nil {
			return err
		}
		return use(p)
	})
}

func (p *polled) pollTwice(interval time.Duration) error {
	if _, err := p.applications.Poll(p.cluster, interval); err != nil {
		return err
	}
	time.Sleep(clientsSavedWithin)

	began := time.Now()
	before, beforeErr := p.server.Written()
	_, err := p.applications.Poll(p.cluster, interval)
	after, afterErr := p.server.Written()
	resident, residentErr := p.server.Resident()
	if err := errors.Join(err, beforeErr, afterErr, residentErr); err != nil {
		return err
	}
	p.resident = resident
	p.written = after - before
	p.took = time.Since(began)
	return nil
}

// changeEveryRoute has a group that holds every topic come, go and come again. One pair of polls says little: the
// collector runs for about as much of the time as a p99 leaves out.
func (c *clientsBench) changeEveryRoute(ctx context.Context, p *polled) error {
	guest := p.cluster.Guest("guest", polledShape.Topics)
	defer guest.Close()
	register := func() error { return guest.Register(ctx) }
	var stale, slowing []float64
	for _, step := range []struct {
		change func() error
		routes *load.Cluster
	}{
		{change: register, routes: guest},
		{change: guest.Unregister, routes: p.cluster},
		{change: register, routes: guest},
	} {
		if err := step.change(); err != nil {
			return err
		}
		_, took, err := c.timeClients(ctx, p.server, "?stale=true")
		if err != nil {
			return err
		}
		stale = append(stale, millis(took))

		changed, changedErr := p.applications.Poll(step.routes, c.interval)
		unchanged, unchangedErr := p.applications.Poll(step.routes, c.interval)
		if err := errors.Join(changedErr, unchangedErr); err != nil {
			return err
		}
		progress(c.cmd, "p99 of lookups: %v changed, %v unchanged", p99(changed), p99(unchanged))
		slowing = append(slowing, float64(p99(changed))/float64(p99(unchanged)))
	}
	c.add("clients --stale, when all are", "ms", 1000, stale...)
	c.add("p99 of lookups when every route has changed", "x unchanged", 2, slowing...)
	return nil
}

// timeClients asks a question whose answer must have the whole fleet.
func (c *clientsBench) timeClients(
	ctx context.Context, s *subject.Server, query string,
) (*history.Clients, time.Duration, error) {
	began := time.Now()
	body, err := s.Get(ctx, "/v1/clients"+query)
	if err != nil {
		return nil, 0, err
	}
	took := time.Since(began)

	answer := new(history.Clients)
	if err := json.Unmarshal(body, answer); err != nil {
		return nil, 0, err
	}
	whole := 0
	for _, client := range answer.Clients {
		if client.TopicCount == topicsOfClient {
			whole++
		}
	}
	if whole != c.clients {
		return nil, 0, fmt.Errorf("/v1/clients%s lists %d of the %d clients with all their topics",
			query, whole, c.clients)
	}
	return answer, took, nil
}

func (c *clientsBench) flood(ctx context.Context, p *polled) error {
	s := p.server
	other := load.NewCluster(s.Addr, "other", load.Shape{Groups: 1, Topics: 100, Timeout: time.Hour})
	defer other.Close()
	if err := other.Register(ctx); err != nil {
		return err
	}
	time.Sleep(clientsSavedWithin)
	residentBefore, residentErr := s.Resident()
	diskBefore, diskErr := s.ClientsBytes()
	floodErr := errors.Join(load.AskForNames(ctx, s.Addr, madeUpNames), other.Reconnect(ctx, reconnects))
	if err := errors.Join(residentErr, diskErr, floodErr); err != nil {
		return err
	}

	time.Sleep(clientsSavedWithin)
	resident, residentErr := s.Resident()
	disk, diskErr := s.ClientsBytes()
	if err := errors.Join(residentErr, diskErr); err != nil {
		return err
	}
	const work = "A million names and 20,000 reconnects: "
	c.add(work+"more resident memory", "MiB", 20, mebibytes(resident-residentBefore))
	c.add(work+"more disk", "MiB", 1, mebibytes(disk-diskBefore))

	answer, took, err := c.timeClients(ctx, s, "")
	if err != nil {
		return err
	}
	c.add("clients, after that", "ms", 1000, millis(took))
	if len(answer.LeftOut) != 1 {
		return fmt.Errorf("the answer names %d hosts whose lookups were left out, and there is one",
			len(answer.LeftOut))
	}
	return nil
}
