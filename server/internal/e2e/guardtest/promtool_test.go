//go:build promtool

package guardtest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
)

func TestPromtoolAcceptsTheAlertsAndTheMetrics(t *testing.T) {
	metrics := scrape(t)
	for _, args := range []string{"check rules alerts.yaml", "test rules alerts_test.yaml", "check metrics"} {
		cmd := exec.CommandContext(servertest.Context(t), "promtool", strings.Fields(args)...)
		cmd.Dir, cmd.Stdin = filepath.Join(docs, "deploy"), strings.NewReader(metrics)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
}
