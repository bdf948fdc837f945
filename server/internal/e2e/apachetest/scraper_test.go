//go:build apache && unix

package apachetest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/server/internal/servertest"
)

const scrapeInterval = time.Second

// scraper does Prometheus's part: it reads the nodes' metrics all through a test. promtool then runs
// the shipped rules on what it read.
type scraper struct {
	t       *testing.T
	targets map[string]string // the URL of each instance

	mu      sync.Mutex          // guards scrapes
	scrapes []map[string]string // the value of each series, for each interval since the start
}

func startScraper(t *testing.T, nodes ...*node) *scraper {
	s := &scraper{t: t, targets: map[string]string{}}
	for _, n := range nodes {
		s.targets[n.addr] = n.HTTPURL + "/metrics"
	}
	began := time.Now()
	go func() {
		for t.Context().Err() == nil {
			values := s.scrape()
			s.mu.Lock()
			// A scrape that was slow stands for every interval that it took, so that time keeps its pace.
			for len(s.scrapes) <= int(time.Since(began)/scrapeInterval) {
				s.scrapes = append(s.scrapes, values)
			}
			s.mu.Unlock()
			time.Sleep(scrapeInterval)
		}
	}()
	return s
}

func (s *scraper) scrape() map[string]string {
	values := map[string]string{}
	for instance, url := range s.targets {
		target := fmt.Sprintf(`job="routelog",instance=%q`, instance)
		text, up := fetch(url)
		values["up{"+target+"}"] = up
		for line := range strings.Lines(text) {
			if !strings.HasPrefix(line, "routelog_") || strings.Contains(line, "_bucket{") {
				continue
			}
			space := strings.LastIndexByte(line, ' ')
			name, labels, _ := strings.Cut(strings.TrimSuffix(line[:space], "}"), "{")
			values[name+"{"+target+","+labels+"}"] = strings.TrimSpace(line[space:])
		}
	}
	return values
}

// fetch returns a page of metrics, and the value of the series "up".
func fetch(url string) (text, up string) {
	reply, err := http.Get(url)
	if err != nil {
		return "", "0"
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return "", "0"
	}
	return string(body), "1"
}

// soFar returns all scrapes, and one more that it makes now.
func (s *scraper) soFar() []map[string]string {
	fresh := s.scrape()
	s.mu.Lock()
	defer s.mu.Unlock()
	return append(slices.Clone(s.scrapes), fresh)
}

// The parts of a test file of promtool's.
type (
	ruleTests struct {
		RuleFiles []string   `json:"rule_files"`
		Interval  string     `json:"evaluation_interval"`
		Tests     []ruleTest `json:"tests"`
	}
	ruleTest struct {
		Interval string      `json:"interval"`
		Input    []series    `json:"input_series"`
		Queries  []queryTest `json:"promql_expr_test"`
	}
	series struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	queryTest struct {
		Expr string   `json:"expr"`
		At   string   `json:"eval_time"`
		Want []sample `json:"exp_samples"`
	}
	sample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
)

// wantFired checks every alert that has fired so far, or would if the nodes stayed as they are for hold.
// An alert is written as its name and the labels that name its subject: {alertname="A",broker="b"}.
func (s *scraper) wantFired(hold time.Duration, alerts ...string) {
	s.t.Helper()
	scrapes := s.soFar()
	held := int(hold / scrapeInterval)
	query := queryTest{
		Expr: `group by (alertname, broker, subject) (last_over_time(ALERTS{alertstate="firing"}[1d]))`,
		At:   fmt.Sprintf("%ds", len(scrapes)+held),
	}
	for _, alert := range alerts {
		query.Want = append(query.Want, sample{Labels: alert, Value: 1})
	}
	rules, err := filepath.Abs("../../../../docs/deploy/alerts.yaml")
	servertest.Check(s.t, err)
	text, err := json.Marshal(ruleTests{
		RuleFiles: []string{rules},
		Interval:  "5s",
		Tests:     []ruleTest{{Interval: scrapeInterval.String(), Input: inputSeries(scrapes, held), Queries: []queryTest{query}}},
	})
	servertest.Check(s.t, err)
	file := writeFile(s.t, filepath.Join(s.t.TempDir(), "scraped.json"), string(text))
	if out, err := exec.Command("promtool", "test", "rules", file).CombinedOutput(); err != nil {
		s.t.Errorf("promtool, on %d s of scrapes: %v\n%s", len(scrapes), err, out)
	}
}

// inputSeries writes scrapes in promtool's notation, and repeats the last scrape.
func inputSeries(scrapes []map[string]string, repeats int) []series {
	var input []series
	written := map[string]bool{}
	for _, scrape := range scrapes {
		for name := range scrape {
			if written[name] {
				continue
			}
			written[name] = true
			values := make([]string, len(scrapes))
			for i := range scrapes {
				values[i] = cmp.Or(scrapes[i][name], "stale")
			}
			if _, present := scrapes[len(scrapes)-1][name]; present {
				values[len(values)-1] += fmt.Sprint("+0x", repeats)
			}
			input = append(input, series{Series: name, Values: strings.Join(values, " ")})
		}
	}
	return input
}
