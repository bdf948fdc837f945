package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// fleetClients is who used several nodes.
type fleetClients struct {
	Clients   []fleetClient     `json:"clients"`
	Tools     []history.Caller  `json:"tools"`
	LeftOut   []history.LeftOut `json:"leftOut"`
	Uncovered []nodeUncovered   `json:"uncovered,omitempty"`
	Nodes     []nodeReport      `json:"nodes"`
}

// fleetClient is one caller as the nodes that it asks see it. If they know different topics of it, and more than
// they list, TopicCount is too low.
type fleetClient struct {
	history.Client
	Nodes []string `json:"nodes"`
}

// callerKey leaves out the application's name, which one node may know and another not.
func callerKey(caller history.Caller) history.Caller {
	caller.Application = ""
	return caller
}

// asksEveryNode reports whether one process of a caller polls the nodes in turn. Other clients stay with one node.
func asksEveryNode(caller history.Caller) bool { return strings.EqualFold(caller.Language, "GO") }

// via adds to a host the nodes that it asks.
func via(host string, nodes []string) string { return host + " via " + strings.Join(nodes, ",") }

func (c *clientsCommand) runOnNodes(ctx context.Context, nodes nodeSet, out *output.Printer, _ []string) error {
	answers := askEach(ctx, nodes, func(h history.History) (*history.Clients, error) { return c.ask(ctx, h) })
	if len(answers) == 0 {
		return nil
	}
	merged := mergeClients(answers)
	if c.query.Stale {
		merged.Clients = c.stillStale(ctx, nodes, merged.Clients)
	}
	merged.Nodes = nodes.reports()
	if c.json {
		return out.JSON(merged)
	}

	shown := &history.Clients{Tools: merged.Tools, LeftOut: merged.LeftOut}
	for _, a := range answers {
		out.Styledf(output.Dim, "%s at %s", a.node.name, describeMoment(a.answer.Moment))
		shown.AsOf = latestTime(shown.AsOf, a.answer.AsOf)
	}
	for _, client := range merged.Clients {
		client.Host = via(client.Host, client.Nodes)
		shown.Clients = append(shown.Clients, client.Client)
	}
	if err := c.print(out, shown); err != nil {
		return err
	}
	printNodesUncovered(out, merged.Uncovered)
	return nil
}

// stillStale leaves out the clients that have since been given the new route by another node.
func (c *clientsCommand) stillStale(ctx context.Context, nodes nodeSet, stale []fleetClient) []fleetClient {
	if !slices.ContainsFunc(stale, func(client fleetClient) bool { return asksEveryNode(client.Caller) }) {
		return stale
	}
	everybody := *c
	everybody.query.Stale = false
	answers := askEach(ctx, nodes, func(h history.History) (*history.Clients, error) { return everybody.ask(ctx, h) })
	type seen struct {
		caller history.Caller
		node   string
	}
	polls := map[seen]time.Time{}
	for _, a := range answers {
		for _, client := range a.answer.Clients {
			polls[seen{caller: callerKey(client.Caller), node: a.node.name}] = cmp.Or(client.LastPoll, a.answer.AsOf)
		}
	}

	return slices.DeleteFunc(stale, func(client fleetClient) bool {
		refreshed := func(n *fleetNode) bool {
			return !slices.Contains(client.Nodes, n.name) && polls[seen{caller: callerKey(client.Caller), node: n.name}].After(client.StaleSince)
		}
		// Of several processes on one host, another may be the one that was refreshed.
		return asksEveryNode(client.Caller) && client.Connections <= 1 && slices.ContainsFunc(nodes, refreshed)
	})
}

func mergeClients(answers []nodeAnswer[*history.Clients]) fleetClients {
	merged := fleetClients{Clients: []fleetClient{}, Tools: []history.Caller{}}
	places := map[history.Caller]int{}
	var leftOut []history.LeftOut
	for _, a := range answers {
		for _, client := range a.answer.Clients {
			key := callerKey(client.Caller)
			if i, known := places[key]; known {
				merged.Clients[i].add(a.node.name, client)
				continue
			}
			places[key] = len(merged.Clients)
			merged.Clients = append(merged.Clients, fleetClient{Client: client, Nodes: []string{a.node.name}})
		}
		for _, tool := range a.answer.Tools {
			if !slices.Contains(merged.Tools, tool) {
				merged.Tools = append(merged.Tools, tool)
			}
		}
		leftOut = append(leftOut, a.answer.LeftOut...)
		merged.Uncovered = append(merged.Uncovered, a.node.uncovered(a.answer.Uncovered)...)
	}
	merged.LeftOut = sumLeftOut(leftOut)
	slices.SortStableFunc(merged.Clients, func(a, b fleetClient) int { return compareCallers(a.Caller, b.Caller) })
	slices.SortStableFunc(merged.Tools, compareCallers)
	return merged
}

// compareCallers sorts by application, with the unnamed last, and then by host.
func compareCallers(a, b history.Caller) int {
	const last = "\xff"
	return cmp.Or(cmp.Compare(cmp.Or(a.Application, last), cmp.Or(b.Application, last)), cmp.Compare(a.Host, b.Host))
}

func (c *fleetClient) add(node string, other history.Client) {
	c.Nodes = append(c.Nodes, node)
	c.Application = cmp.Or(c.Application, other.Application)
	if asksEveryNode(c.Caller) {
		c.Connections = max(c.Connections, other.Connections)
	} else {
		c.Connections += other.Connections
	}
	c.ConsumerGroups = union(c.ConsumerGroups, other.ConsumerGroups)
	c.Topics = union(c.Topics, other.Topics)
	c.TopicCount = max(c.TopicCount, other.TopicCount, len(c.Topics))
	c.FirstPoll = earliestTime(c.FirstPoll, other.FirstPoll)
	c.StaleSince = earliestTime(c.StaleSince, other.StaleSince)
	c.LastPoll = latestEnd(c.LastPoll, other.LastPoll)
}

// sumLeftOut gives each host once, with the most lookups first.
func sumLeftOut(all []history.LeftOut) []history.LeftOut {
	summed := []history.LeftOut{}
	places := map[string]int{}
	for _, host := range all {
		if i, known := places[host.Host]; known {
			summed[i].Lookups += host.Lookups
			continue
		}
		places[host.Host] = len(summed)
		summed = append(summed, host)
	}
	slices.SortStableFunc(summed, func(a, b history.LeftOut) int { return cmp.Compare(b.Lookups, a.Lookups) })
	return summed
}

// union returns the names of both lists, sorted. It is never nil.
func union(a, b []string) []string {
	all := append([]string{}, slices.Concat(a, b)...)
	slices.Sort(all)
	return slices.Compact(all)
}

func earliestTime(a, b time.Time) time.Time {
	return slices.MinFunc([]time.Time{a, b}, time.Time.Compare)
}

func latestTime(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare)
}

// latestEnd is latestTime where the zero time means that there is no end yet.
func latestEnd(a, b time.Time) time.Time {
	if a.IsZero() || b.IsZero() {
		return time.Time{}
	}
	return latestTime(a, b)
}
