package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const historyPage, incidentBackup = "../../docs/history.md", "../../docs/incident.backup"

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func restoreIncident(t *testing.T) (dir string) {
	dir = t.TempDir()
	if out, err := exec.Command("routelog", "restore", incidentBackup, "--data-dir", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return dir
}

// restoreTime is the only output that differs from run to run.
var restoreTime = regexp.MustCompile(`restored at \S+`)

// TestTheHistoryPageShowsRealOutput runs each command of the page's console blocks, in order.
func TestTheHistoryPageShowsRealOutput(t *testing.T) {
	page, err := os.ReadFile(historyPage)
	noError(t, err)
	backup, err := os.ReadFile(incidentBackup)
	noError(t, err)
	dir := t.TempDir()
	noError(t, os.Mkdir(filepath.Join(dir, "docs"), 0o700))
	noError(t, os.WriteFile(filepath.Join(dir, "docs", filepath.Base(incidentBackup)), backup, 0o600))

	ran := 0
	fresh := regexp.MustCompile("(?s)```console\n.*?```").ReplaceAllStringFunc(string(page), func(block string) string {
		session := "```console\n"
		for line := range strings.Lines(block) {
			typed, ok := strings.CutPrefix(line, "$ routelog ")
			if !ok {
				continue
			}
			if !strings.Contains(typed, "--data-dir ") {
				t.Fatalf("%q would ask whatever server runs on this machine", line)
			}
			cmd := exec.Command("routelog", strings.Fields(typed)...)
			cmd.Dir, cmd.Env = dir, []string{"TZ=UTC", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
			out, _ := cmd.CombinedOutput() // a failure shows in the output
			session += line + restoreTime.ReplaceAllString(string(out), "restored at TIME")
			ran++
		}
		return session + "```"
	})
	if *update {
		noError(t, os.WriteFile(historyPage, []byte(fresh), 0o600))
	} else if diff := cmp.Diff(string(page), fresh); diff != "" || ran == 0 {
		t.Errorf("%d commands ran; -update rewrites the page (-page +output):\n%s", ran, diff)
	}
}
