package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/routelog/routelog/server"
)

// A node that was started in /var/lib/routelog without --data-dir keeps its history in routelog-data below
// that. Operators then name either directory, and both must mean the same history.

// twinOf returns the other directory of such a pair, and whether dir is the lower of the two.
func twinOf(dir string) (twin string, isLower bool) {
	lowerName := filepath.Base(server.DefaultDataDir)
	if filepath.Base(absolute(dir)) == lowerName {
		return filepath.Dir(absolute(dir)), true
	}
	return filepath.Join(dir, lowerName), false
}

// absolute also follows links: the image's ./routelog-data is a link to its volume.
func absolute(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	if path, err := filepath.Abs(dir); err == nil {
		return path
	}
	return dir
}

var segmentName = regexp.MustCompile(`^\d{20}\.db$`)

// lastWritten returns when the event log in a data directory last changed, and whether there is an event log.
func lastWritten(dir string) (last time.Time, found bool) {
	for _, folder := range []string{"log", "salvaging/log"} {
		entries, _ := os.ReadDir(filepath.Join(dir, folder)) // opening the directory reports a read error
		for _, entry := range entries {
			if !segmentName.MatchString(entry.Name()) {
				continue
			}
			found = true
			if info, err := entry.Info(); err == nil && info.ModTime().After(last) {
				last = info.ModTime()
			}
		}
	}
	return last, found
}

func hasHistory(dir string) bool {
	_, found := lastWritten(dir)
	return found
}

// locateHistory returns dir, or its twin if only the twin holds a history. note is empty unless the twin holds one.
func locateHistory(dir string) (located, note string) {
	twin, _ := twinOf(dir)
	switch {
	case !hasHistory(twin):
		return dir, ""
	case !hasHistory(dir):
		return twin, fmt.Sprintf("using the history in %s, because %s holds none", twin, dir)
	}
	return dir, fmt.Sprintf("using the history in %s, and ignoring another history in %s", dir, twin)
}

// locateDataDir makes --data-dir of any command but serve mean what it means to serve.
func locateDataDir(cmd *cobra.Command) error {
	flag := cmd.Flags().Lookup("data-dir")
	if flag == nil || flag.Value.String() == "" || cmd.Name() == "serve" {
		return nil
	}
	dir, note := locateHistory(flag.Value.String())
	if note != "" && (typed(cmd.Flags(), "data-dir") || !cmd.Flags().Changed("server")) {
		fmt.Fprintln(cmd.ErrOrStderr(), "routelog:", note)
	}
	return flag.Value.Set(dir)
}

// dataDirToServe is locateHistory, but fails where starting would leave the real history behind.
func dataDirToServe(given string) (dir, note string, err error) {
	dir, note = locateHistory(given)
	written, found := lastWritten(dir)
	if parent := filepath.Dir(absolute(dir)); !found && hasHistory(parent) {
		return "", "", fmt.Errorf("data directory %s is empty, and lies inside the data directory %s; "+
			"give --data-dir %[2]s to serve that history, or choose a directory outside it", dir, parent)
	}

	// Only the upper directory is refused, so that --data-dir alone can always start the node.
	twin, isLower := twinOf(dir)
	if twinWritten, _ := lastWritten(twin); dir == given && !isLower && twinWritten.After(written) {
		return "", "", fmt.Errorf("data directory %s holds a history, but the history in %s was written later; "+
			"give --data-dir %[2]s to serve the later history, or move that folder away", dir, twin)
	}
	return dir, note, nil
}
