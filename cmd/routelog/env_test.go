package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

// flagsAfter returns the flags that a command line and the environment set.
func flagsAfter(t *testing.T, args ...string) (map[string]string, error) {
	t.Helper()
	cmd, rest, err := newRoot().Find(args)
	noError(t, err)
	noError(t, cmd.ParseFlags(rest))
	err = completeFlags(cmd)
	set := map[string]string{}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		set[f.Name] = f.Value.String()
		if list, ok := f.Value.(pflag.SliceValue); ok {
			set[f.Name] = strings.Join(list.GetSlice(), ",")
		}
	})
	return set, err
}

func TestAValueIsTheSameHoweverItWasSaved(t *testing.T) {
	clean := map[string]string{
		"token": "s3 cret", "nats-password": "pw", "listen": "127.0.0.1:1", "data-dir": "d", "tls-key": "k.pem", "log-format": "json",
		"max-connections": "9", "sticky-wipe": "true", "retain-age": "2d", "peers": "a:1,b:1",
	}
	for _, saved := range []string{"X\n", "X\r", "X\r\n", "\ufeffX\r\n\x1a", " X\u00a0\u200b"} {
		args := []string{"serve"}
		for flag, value := range clean {
			dirty := strings.Replace(saved, "X", value, 1)
			t.Setenv("ROUTELOG_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")), dirty)
			if flag == "token" || flag == "listen" {
				args = append(args, "--"+flag, dirty)
			}
		}
		for _, line := range [][]string{args[:1], args} {
			got, err := flagsAfter(t, line...)
			noError(t, err)
			if diff := cmp.Diff(clean, got); diff != "" {
				t.Errorf("saved as %q, run as %q:\n%s", saved, line, diff)
			}
		}
	}
}

func TestAGuardIsNeverDroppedInSilence(t *testing.T) {
	for _, test := range []struct{ variable, value, want string }{
		{"ROUTELOG_ALLOW_ADMIN", "\r\n", "only spaces or line ends"},
		{"ROUTELOG_TOKEN", "\n", "only spaces or line ends"},
		{"ROUTELOG_TOKEN", "s3cret\nsecond line", "one line of UTF-8"},
		{"ROUTELOG_TOKEN", "\xff\xfes3cret\r", "one line of UTF-8"},
	} {
		t.Run(test.variable, func(t *testing.T) {
			t.Setenv(test.variable, test.value)
			_, err := flagsAfter(t, "serve")
			if err == nil || !strings.Contains(err.Error(), test.variable) || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%q gave %v", test.value, err)
			}
		})
	}
}

func TestADirectoryWithAnUncleanNameKeepsItsHistory(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no name can end in a line end")
	}
	dir := filepath.Join(t.TempDir(), "data\r")
	noError(t, os.Mkdir(dir, 0o700))
	t.Setenv("ROUTELOG_DATA_DIR", dir)
	if got, err := flagsAfter(t, "serve"); err != nil || got["data-dir"] != dir {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestNoCommandTakesTheServersAddress(t *testing.T) {
	t.Setenv("ROUTELOG_LISTEN", ":1")
	t.Setenv("ROUTELOG_HTTP", ":2")
	for _, cmd := range newRoot().Commands() {
		got, err := flagsAfter(t, cmd.Name())
		noError(t, err)
		if takes := got["listen"] != "" || got["http"] != ""; takes != (cmd.Name() == "serve") {
			t.Errorf("%s has %v", cmd.Name(), got)
		}
	}
	t.Setenv("ROUTELOG_REPLAY_LISTEN", "127.0.0.1:3")
	if got, err := flagsAfter(t, "replay"); err != nil || got["listen"] != "127.0.0.1:3" {
		t.Errorf("replay has %v, %v", got, err)
	}
}
