package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs the command with a pseudo-terminal as its output, and returns what that received.
func onTerminal(t *testing.T, env []string, args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	noError(t, err)
	defer screen.Close()
	noError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	noError(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
	noError(t, err)
	cmd := exec.CommandContext(t.Context(), "routelog", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(env, "GOCOVERDIR="+os.Getenv("GOCOVERDIR")), terminal, terminal
	noError(t, cmd.Start())
	noError(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // Linux ends a terminal with an error
	noError(t, cmd.Wait())
	return string(shown)
}

func TestColourIsOnlyForATerminalThatWantsIt(t *testing.T) {
	dir := restoreIncident(t)
	for _, c := range []struct {
		env, flag string
		colour    bool
	}{{"TERM=xterm", "--all", true}, {"TERM=xterm", "--json", false}, {"TERM=dumb", "--all", false}, {"NO_COLOR=1", "--all", false}} {
		shown := onTerminal(t, []string{c.env}, "events", "--data-dir", dir, c.flag)
		if !strings.Contains(shown, "perm.wiped") || strings.Contains(shown, "\x1b[") != c.colour {
			t.Errorf("%+v shows %.300q", c, shown)
		}
	}
}
