package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

type stageKey struct{}

// scriptStage is the nodes and brokers of one script.
type scriptStage struct {
	nodes   []*scriptNode // that are running
	groups  []string      // in the order of their first appearance
	brokers map[string]*scriptBroker
}

func stageOf(ts *testscript.TestScript) *scriptStage { return ts.Value(stageKey{}).(*scriptStage) }

func (s *scriptStage) close() {
	for _, n := range s.nodes {
		_ = n.end(os.Kill)
	}
	for _, b := range s.brokers {
		for _, conn := range b.conns {
			_ = conn.Close()
		}
	}
}

// scriptNode is a process of routelog serve.
type scriptNode struct {
	name    string
	process *exec.Cmd
	Addr    string `json:"addr"`
	HTTP    string `json:"http"`
	NATS    string `json:"nats"`
}

func (n *scriptNode) end(signal os.Signal) error {
	_ = n.process.Process.Signal(signal) // Wait says if it had ended already
	defer time.AfterFunc(patience, func() { _ = n.process.Process.Kill() }).Stop()
	return n.process.Wait()
}

func nodeCmd(ts *testscript.TestScript, neg bool, args []string) {
	const usage = "node start NAME [FLAG...] | node stop NAME | node kill NAME"
	wantUsage(ts, !neg && len(args) >= 2, usage)
	stage, verb, name := stageOf(ts), args[0], args[1]
	if verb == "start" {
		stage.start(ts, name, args[2:])
		return
	}
	i := slices.IndexFunc(stage.nodes, func(n *scriptNode) bool { return n.name == name })
	wantUsage(ts, i >= 0 && (verb == "stop" || verb == "kill"), usage)
	node := stage.nodes[i]
	stage.nodes = slices.Delete(stage.nodes, i, i+1)
	if ts.Getenv("ROUTELOG_SERVER") == node.HTTP {
		ts.Setenv("ROUTELOG_SERVER", "http://"+ts.Getenv("DEAD"))
	}
	if verb == "kill" {
		_ = node.end(os.Kill)
	} else if err := node.end(os.Interrupt); err != nil {
		ts.Fatalf("%s did not stop cleanly: %v\n%s", name, err, ts.ReadFile(name+".log"))
	}
}

func (s *scriptStage) start(ts *testscript.TestScript, name string, flags []string) {
	args := []string{"serve", "--node", name, "--data-dir", name, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-format", "json"}
	if !slices.ContainsFunc(flags, func(f string) bool { return strings.HasPrefix(f, "--nats-") }) {
		args = append(args, "--no-nats")
	} else if !slices.Contains(flags, "--nats-url") {
		args = append(args, "--nats-listen", "127.0.0.1:0")
	}
	log, err := os.Create(ts.MkAbs(name + ".log"))
	ts.Check(err)
	defer log.Close()
	node := &scriptNode{name: name, process: exec.Command("routelog", append(args, flags...)...)}
	node.process.Dir, node.process.Stderr = ts.MkAbs("."), log
	node.process.Env = []string{"TZ=UTC", "GOCOVERDIR=" + ts.Getenv("GOCOVERDIR")}
	announcement, err := node.process.StdoutPipe()
	ts.Check(err)
	ts.Check(node.process.Start())
	s.nodes = append(s.nodes, node)
	defer time.AfterFunc(patience, func() { _ = node.process.Process.Kill() }).Stop()
	if err := json.NewDecoder(announcement).Decode(node); err != nil {
		ts.Fatalf("%s did not start: %v\n%s", name, err, ts.ReadFile(name+".log"))
	}
	for variable, value := range map[string]string{
		name: node.Addr, name + "_HTTP": node.HTTP, name + "_NATS": node.NATS,
		"NAMESRV": node.Addr, "ROUTELOG_SERVER": cmp.Or(node.HTTP, "http://"+ts.Getenv("DEAD")),
	} {
		ts.Setenv(variable, value)
	}
}
