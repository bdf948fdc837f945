package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/fleet"
	"github.com/routelog/routelog/server/history"
)

// serverTarget is one node that --server means.
type serverTarget struct {
	url      string // as given
	label    string // for people; it holds no credentials
	addr     string // the IP:PORT to connect to; empty: wherever the URL leads
	answered bool   // it was asked who it is, and said so
	err      error  // why its name has no address
}

// targets returns the nodes that --server means. A name means all of its addresses.
func (s *source) targets(ctx context.Context) []serverTarget {
	var all []serverTarget
	for _, server := range s.urls() {
		for _, target := range s.targetsOf(ctx, server) {
			isSame := func(other serverTarget) bool { return other.label == target.label }
			if !slices.ContainsFunc(all, isSame) {
				all = append(all, target)
			}
		}
	}
	return all
}

func (s *source) targetsOf(ctx context.Context, server string) []serverTarget {
	asGiven := []serverTarget{{url: server, label: hostOf(server)}}
	parsed, err := parseServer(server)
	if err != nil {
		return asGiven // to dial it gives the error
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: parsed}); proxy != nil {
		return asGiven // the proxy looks the name up
	}

	identify := func(ctx context.Context, n fleet.Target) (string, error) {
		h, err := s.dial(serverTarget{url: server, addr: n.Addr})
		if err != nil {
			return "", err
		}
		defer h.Close()
		status, err := h.Status(ctx)
		if err != nil {
			return "", err
		}
		return status.Node + " " + status.Log.String(), nil
	}
	port := cmp.Or(parsed.Port(), map[string]string{"http": "80", "https": "443"}[parsed.Scheme])
	finder := fleet.Finder{Timeout: fleet.DefaultTimeout, Identify: identify}
	nodes := finder.Find(ctx, []string{net.JoinHostPort(parsed.Hostname(), port)})
	if len(nodes) == 1 {
		asGiven[0].addr = nodes[0].Addr
		asGiven[0].err = nodes[0].Err
		return asGiven
	}

	var targets []serverTarget
	for _, n := range nodes {
		targets = append(targets, serverTarget{
			url:      server,
			label:    n.Label + strings.TrimSuffix(parsed.Path, "/"),
			addr:     n.Addr,
			answered: n.ID != "",
		})
	}
	return targets
}

// dial returns the history of one node. It fails only for bad flags.
func (s *source) dial(target serverTarget) (history.History, error) {
	config, err := clientTLS{ca: s.ca}.config("--server-ca")
	if err != nil {
		return nil, usageError{err}
	}
	h, err := history.Dial(target.url, history.DialOptions{Token: s.token, TLS: config, Addr: target.addr})
	if err != nil {
		return nil, usageError{err}
	}
	return h, nil
}

// lookupError says why the target's name has no address, or is nil. The name is not dialled then: a second
// lookup might succeed, and would reach only one of its nodes.
func (t serverTarget) lookupError() error {
	if t.err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", history.ErrUnreachable, t.err)
}

// firstAnswering chooses the node for a command that reads only one.
func firstAnswering(targets []serverTarget) serverTarget {
	i := slices.IndexFunc(targets, func(t serverTarget) bool { return t.answered })
	return targets[max(i, 0)]
}

func parseServer(server string) (*url.URL, error) {
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	return url.Parse(server)
}
