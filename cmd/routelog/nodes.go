package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/routelog/routelog/cmd/routelog/internal/output"
	"github.com/routelog/routelog/server/history"
)

// fleetQuestion is the body of a command that reads several nodes. It prints what the nodes that answer say.
// The others are named afterwards, and give exit status 1.
type fleetQuestion func(ctx context.Context, nodes nodeSet, out *output.Printer, args []string) error

// nodeSet is the nodes that --server names, in that order.
type nodeSet []*fleetNode

// fleetNode is one of several servers.
type fleetNode struct {
	name    string // unique in its set
	server  string // HOST:PORT
	history history.History
	status  *history.Status // nil if it did not answer
	err     error           // why it has dropped out
	named   bool            // err has been printed
}

// askSeveral runs the command on every node that --server names.
func (s *source) askSeveral(ctx context.Context, targets []serverTarget, out *output.Printer, args []string) error {
	if err := s.checkSeveral(); err != nil {
		return usageError{err}
	}
	var nodes nodeSet
	for _, target := range targets {
		h, err := s.dial(target)
		if err != nil {
			return err
		}
		defer h.Close()
		nodes = append(nodes, &fleetNode{server: target.label, history: h, err: target.lookupError()})
	}
	nodes.introduce(ctx)

	var err error
	if slices.ContainsFunc(nodes, (*fleetNode).answers) {
		err = s.several(ctx, nodes, out, args)
	}
	if invalid := nodes.invalid(); invalid != nil {
		return usageError{invalid}
	}
	nodes.nameMissing(output.New(s.cmd.ErrOrStderr()))
	if err == nil && !nodes.complete() {
		err = errReported
	}
	return cmp.Or(out.Err(), err)
}

// eventNumber matches a position that is a sequence number. Ten digits or more are a time.
var eventNumber = regexp.MustCompile(`^(\d{1,9}|\d{1,3}(,\d{3}){1,2})$`)

func (s *source) checkSeveral() error {
	if s.several == nil {
		var hosts []string
		for _, server := range s.urls() {
			hosts = append(hosts, hostOf(server))
		}
		return fmt.Errorf("%s reads one node, and --server names %d: %s", s.cmd.Name(), len(hosts), strings.Join(hosts, ", "))
	}
	for _, name := range []string{"at", "since", "until"} {
		if flag := s.cmd.Flags().Lookup(name); flag != nil && eventNumber.MatchString(flag.Value.String()) {
			return fmt.Errorf("--%s %s is an event's number, which means another moment on each node; give a time or an age", name, flag.Value)
		}
	}
	return nil
}

// hostOf leaves out whatever credentials a server's URL holds.
func hostOf(server string) string {
	parsed, err := parseServer(server)
	if err != nil {
		return "an unreadable URL"
	}
	return parsed.Host + strings.TrimSuffix(parsed.Path, "/")
}

// introduce asks each node for its name. A node that gives none, or the name of another, goes by its address.
func (nodes nodeSet) introduce(ctx context.Context) {
	uses := map[string]int{}
	for _, a := range askEach(ctx, nodes, func(h history.History) (*history.Status, error) { return h.Status(ctx) }) {
		a.node.status = a.answer
		uses[a.answer.Node]++
	}
	for _, n := range nodes {
		n.name = n.server
		if n.status != nil && n.status.Node != "" && uses[n.status.Node] == 1 {
			n.name = n.status.Node
		}
	}
}

func (n *fleetNode) answers() bool { return n.err == nil }

// complete reports whether every node has answered so far.
func (nodes nodeSet) complete() bool {
	return !slices.ContainsFunc(nodes, func(n *fleetNode) bool { return !n.answers() })
}

// invalid returns the error of a question that was wrong. A node that alone refuses it may only be older.
func (nodes nodeSet) invalid() (err error) {
	for _, n := range nodes {
		if n.answers() {
			return nil
		}
		if errors.Is(n.err, history.ErrInvalid) {
			err = n.err
		}
	}
	return err
}

// nameMissing names the nodes that have dropped out since it was last called.
func (nodes nodeSet) nameMissing(stderr *output.Printer) {
	for _, n := range nodes {
		if !n.answers() && !n.named {
			n.named = true
			stderr.Linef("routelog: %s did not answer, so this is not the whole answer: %v", n.name, n.err)
		}
	}
}

// nodeAnswer is what one node said.
type nodeAnswer[Answer any] struct {
	node   *fleetNode
	answer Answer
}

// askEach asks all nodes at once, and returns the answers in the order of the nodes. A node whose
// question fails drops out.
func askEach[Answer any](ctx context.Context, nodes nodeSet, ask func(history.History) (Answer, error)) []nodeAnswer[Answer] {
	answers := make([]nodeAnswer[Answer], len(nodes))
	var wg sync.WaitGroup
	for i, n := range nodes {
		answers[i].node = n
		if n.answers() {
			wg.Go(func() {
				answer, err := ask(n.history)
				answers[i].answer = answer
				n.err = cmp.Or(err, ctx.Err())
			})
		}
	}
	wg.Wait()
	return slices.DeleteFunc(answers, func(a nodeAnswer[Answer]) bool { return !a.node.answers() })
}

// nodeReport says in JSON whether a node is part of an answer.
type nodeReport struct {
	Node   string `json:"node"`
	Server string `json:"server"`
	Error  string `json:"error,omitempty"`
}

func (n *fleetNode) report() nodeReport {
	report := nodeReport{Node: n.name, Server: n.server}
	if n.err != nil {
		report.Error = n.err.Error()
	}
	return report
}

// reports is the "nodes" of a merged answer's JSON.
func (nodes nodeSet) reports() []nodeReport {
	var reports []nodeReport
	for _, n := range nodes {
		reports = append(reports, n.report())
	}
	return reports
}

// nodeUncovered is a part of a period about which one node can say nothing.
type nodeUncovered struct {
	Node string `json:"node"`
	history.Uncovered
}

func (n *fleetNode) uncovered(parts []history.Uncovered) []nodeUncovered {
	var named []nodeUncovered
	for _, part := range parts {
		named = append(named, nodeUncovered{Node: n.name, Uncovered: part})
	}
	return named
}

// printNodesUncovered is printUncovered for several nodes.
func printNodesUncovered(out *output.Printer, parts []nodeUncovered) {
	var plain []history.Uncovered
	for i, part := range parts {
		part.Reason = "on " + part.Node + ", " + part.Reason
		plain = append(plain, part.Uncovered)
		if i == len(parts)-1 || parts[i+1].Node != part.Node {
			printUncovered(out, plain)
			plain = nil
		}
	}
}
