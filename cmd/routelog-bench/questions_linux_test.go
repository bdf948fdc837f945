package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/routelog/routelog/cmd/routelog-bench/internal/load"
	"github.com/routelog/routelog/cmd/routelog-bench/internal/subject"
)

// A proxy notes the routes that the questions ask, so a command that stops asking a route no longer stands for it.
func TestQuestionsCoverEveryCommandAndRoute(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	binary, err := subject.BuildRoutelog(ctx, t.TempDir())
	must(t, err)
	small := story{Mix: load.Unlike, Groups: 5, Topics: 50, Restarts: 4, Clients: 100, TopicsOfClient: 3}
	in := inquiry{story: small, binary: binary, dir: filepath.Join(t.TempDir(), "story"), scratch: t.TempDir()}

	var covered sync.Map
	askAll := func(node *subject.Server, asked target) error {
		direct, err := url.Parse(asked.url)
		must(t, err)
		proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			covered.Store(routeName(r.In), true)
			r.SetURL(direct)
		}})
		defer proxy.Close()
		asked.url = proxy.URL

		for _, q := range allQuestions {
			covered.Store(strings.Fields(q.text)[0], true)
			if q.connected || q.name == "incidents-empty" { // they need a start of their own
				continue
			}
			if _, _, err := askCost(ctx, node, asked, q); err != nil {
				t.Errorf("%s: %v", q.text, err)
			}
		}
		if _, _, err := asked.ask(ctx, question{text: "brokers", want: "bench-other"}); err == nil {
			t.Error("an answer that lacks what is wanted was accepted")
		}
		return nil
	}
	must(t, in.withPeer(ctx, func() error {
		stale := allQuestions[slices.IndexFunc(allQuestions, func(q question) bool { return q.connected })]
		if c, err := in.measure(ctx, stale, ""); err != nil || c.Cold <= 0 || c.Warm <= 0 || c.Bytes == 0 {
			t.Errorf("%s costs %+v: %v", stale.text, c, err)
		}
		return in.withAsked(ctx, question{text: "status --fleet"}, askAll)
	}))

	for _, name := range append(commandsOf(t, binary), routesOfContract(t)...) {
		if _, ok := covered.Load(name); !ok && !slices.Contains(notQuestions, name) {
			t.Errorf("%s is not timed; add it to allQuestions, or to notQuestions", name)
		}
	}
}

func routeName(r *http.Request) string {
	if r.URL.Query().Has("fleet") {
		return r.URL.Path + "?fleet"
	}
	return r.URL.Path
}

func commandsOf(t *testing.T, binary string) (names []string) {
	help, err := exec.Command(binary, "--help").Output()
	must(t, err)
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z-]+)  +[A-Z]`).FindAllSubmatch(help, -1) {
		names = append(names, string(match[1]))
	}
	if !slices.Contains(names, "state") {
		t.Fatalf("the help lists only %v", names)
	}
	return names
}

func routesOfContract(t *testing.T) (names []string) {
	contract, err := os.ReadFile("../../server/internal/httpapi/openapi.yaml")
	must(t, err)
	for _, match := range regexp.MustCompile(`(?m)^  (/v1/\S+):\n((?:   .*\n|\n)*)`).FindAllStringSubmatch(string(contract), -1) {
		names = append(names, match[1])
		if strings.Contains(match[2], "parameters/fleet") {
			names = append(names, match[1]+"?fleet")
		}
	}
	if !slices.Contains(names, "/v1/status?fleet") {
		t.Fatalf("the contract lists only %v", names)
	}
	return names
}

func TestOnlyALargeAnswerMayTakeOverASecond(t *testing.T) {
	for c, want := range map[cost]string{
		{Cold: 0.99, Warm: 0.1, Bytes: 500}:  "0.99 / 0.10",
		{Cold: 0.1, Warm: 1, Bytes: 20e6}:    "0.10 / 1.00, 20 MB NO",
		{Cold: 3.9, Warm: 3.9, Bytes: 100e6}: "3.90 / 3.90, 100 MB",
		{Cold: 4.1, Warm: 3.9, Bytes: 100e6}: "4.10 / 3.90, 100 MB NO",
	} {
		if got := c.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
