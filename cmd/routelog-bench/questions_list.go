package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// question is a row of the table. A command stands for the /v1 routes that it asks.
type question struct {
	name string
	// text is routelog's arguments, or a path. Its words in capitals are filled in: see target.fill.
	text string
	// want is a regular expression that a real answer matches. It is filled in likewise.
	want string

	connected bool // brokers and clients come back after the start, and then 30% of the brokers lose their links
	readsAll  bool // it checks the whole data directory, so that size counts as the answer's
	endless   bool // it is ended once it has printed what is wanted
}

var allQuestions = []question{
	{name: "status", text: "status", want: `asked`},
	{name: "doctor", text: "doctor", want: `At event`},
	{name: "doctor-at", text: "doctor --at MIDWAY", want: `bench-lost-0`},
	{name: "explain", text: "explain TOPIC", want: `bench-main-`},
	{name: "explain-at", text: "explain TOPIC --at MIDWAY", want: `bench-main-`},
	{name: "explain-lost", text: "explain LOST", want: `bench-lost-0`},
	{name: "incidents", text: "incidents", want: `INCIDENT`},
	{name: "incidents-empty", text: "incidents --since 1s", want: `^No incident`},
	{name: "incident", text: "incidents INCIDENT", want: `bench-main-0`},
	{name: "incidents-open", text: "/v1/incidents", want: `"clientCount":[1-9]`, connected: true},
	{name: "misses", text: "misses", want: `(?s)LOST.*Did you mean`},
	{name: "brokers", text: "brokers", want: `bench-main-1`},
	{name: "clients", text: "clients --at LATE", want: `127\.50\.0\.1\b`},
	{name: "stale", text: "clients --stale", want: `127\.50\.0\.`, connected: true},
	{name: "stale-at", text: "clients --stale --at LATE", want: `127\.50\.`},
	{name: "diff", text: "diff BEFORE now", want: `LOST`},
	{name: "events", text: "events", want: `bench-lost-0`},
	{name: "events-topic", text: "events --topic TOPIC", want: `bench-main-`},
	{name: "route", text: "route TOPIC --at MIDWAY", want: `bench-main-`},
	{name: "state", text: "state", want: `TOPIC +bench-main-`},
	{name: "state-json", text: "state --at MIDWAY --json", want: `"TOPIC"`},
	{name: "topics", text: "topics --fleet", want: `TOPIC`},
	{name: "recreate", text: "recreate --from BEFORE", want: `LOST`},
	{name: "drain", text: "drain bench-main-1 --dry-run --nodes NODE", want: `bench-main-1`},
	{name: "compare", text: "compare NODE PEER", want: `No difference among 2`},
	{name: "replay", text: "replay --at MIDWAY --listen 127.0.0.1:0", want: `serving`, endless: true},
	{name: "export", text: "export FILE --at MIDWAY", want: `kvConfig`},
	{name: "backup", text: "backup FILE", want: `events`, readsAll: true},
	{name: "verify", text: "verify", want: `events`, readsAll: true},

	{name: "v1-events", text: "/v1/events?newest=true", want: `bench-main-`},
	{name: "v1-stream", text: "/v1/events/stream?since=BEFORE", want: `node.stopped`, endless: true},
	{name: "v1-state", text: "/v1/state?at=MIDWAY", want: `"bench-main-1"`},
	{name: "v1-usage", text: "/v1/usage", want: `TOPIC`},
	{name: "v1-topics", text: "/v1/topics?search=payment", want: `TOPIC`},
	{name: "v1-timeline", text: "/v1/timeline?since=BEFORE", want: `bench-lost-0`},
	{name: "v1-drain", text: "/v1/drain?broker=bench-main-1", want: `"refusals":\[\]`},

	{name: "fleet-status", text: "status --fleet", want: `peer at`},
	{name: "fleet-doctor", text: "doctor --fleet", want: `peer at event`},
	{name: "fleet-explain", text: "explain TOPIC --fleet", want: `bench-main-`},
	{name: "fleet-incidents", text: "incidents --fleet", want: `bench-`},
	{name: "fleet-incident", text: "incidents INCIDENT --fleet", want: `bench-main-0`},
	{name: "fleet-misses", text: "misses --fleet", want: `LOST`},
	{name: "fleet-clients", text: "clients --at LATE --fleet", want: `127\.50\.0\.1\b`},
	{name: "fleet-events", text: "events --fleet", want: `bench-lost-0`},
	{name: "fleet-verify", text: "verify --fleet", want: `peer: .* undamaged`, readsAll: true},
	{name: "fleet-v1-events", text: "/v1/events?newest=true&fleet=true", want: `bench-main-`},
}

// notQuestions are the commands and routes that the table leaves out.
var notQuestions = []string{
	"serve", "demo", "version", "help", "completion", "/v1/openapi.yaml", // they read no history
	"undrain", "retire", "import", "restore", // they write
	"watch", // it follows the feed
}

func (q question) asksPeer() bool { return strings.Contains(q.text, "fleet") }

// target is a node to ask.
type target struct {
	landmarks
	binary     string
	url        string
	addr, peer string
}

// fill replaces the words in capitals.
func (t target) fill(text string) string {
	return strings.NewReplacer(
		"TOPIC", t.Topic, "LOST", t.LostTopic, "INCIDENT", t.Incident,
		"BEFORE", t.Before, "MIDWAY", t.Midway, "LATE", t.Late,
		"NODE", t.addr, "PEER", t.peer, "FILE", "written",
	).Replace(text)
}

// ask returns a checked answer's size, and the CPU time of the command, if there is one.
func (t target) ask(ctx context.Context, q question) (size int64, cpu time.Duration, err error) {
	asking, end := context.WithTimeout(ctx, subject.Patience)
	defer end()
	answer := &answerBuffer{want: regexp.MustCompile(t.fill(q.want))}
	if q.endless {
		answer.end = end
	}
	if strings.HasPrefix(q.text, "/") {
		err = t.get(asking, q, answer)
	} else {
		cpu, err = t.run(asking, q, answer)
	}

	switch {
	case answer.ended:
		err = nil
	case err != nil:
	case !answer.want.Match(answer.text):
		err = fmt.Errorf("the answer lacks %s: %.2000s", answer.want, answer.text)
	case bytes.Contains(answer.text, []byte("Not the whole fleet")):
		err = fmt.Errorf("the peer did not answer: %.2000s", answer.text)
	}
	return int64(len(answer.text)), cpu, err
}

// answerBuffer keeps an answer, and ends an endless one.
type answerBuffer struct {
	text  []byte
	want  *regexp.Regexp
	end   func() // nil for an answer that ends by itself
	ended bool
}

func (a *answerBuffer) Write(p []byte) (int, error) {
	const longestWanted = 100
	from := max(0, len(a.text)-longestWanted)
	a.text = append(a.text, p...)
	if a.end != nil && a.want.Match(a.text[from:]) {
		a.ended = true
		a.end()
	}
	return len(p), nil
}

func (t target) get(ctx context.Context, q question, answer *answerBuffer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url+t.fill(q.text), nil)
	if err != nil {
		return err
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, err = io.Copy(answer, reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", reply.Status, answer.text)
	}
	return err
}

func (t target) run(ctx context.Context, q question, answer *answerBuffer) (cpu time.Duration, err error) {
	dir, err := os.MkdirTemp("", "routelog-bench-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)

	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, t.binary, strings.Fields(t.fill(q.text))...)
	cmd.Dir = dir
	cmd.Env = []string{"ROUTELOG_SERVER=" + t.url}
	cmd.Stdout = answer
	cmd.Stderr = &complaints
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return 0, err
	}
	cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()

	// Exit status 1 without a complaint reports a finding.
	if err == nil || cmd.ProcessState.ExitCode() == 1 && complaints.Len() == 0 {
		return cpu, nil
	}
	return cpu, fmt.Errorf("%w: %s", err, &complaints)
}
