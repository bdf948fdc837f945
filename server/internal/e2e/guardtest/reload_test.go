//go:build unix

package guardtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	servertest.Check(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestSIGHUPReloadsListsAndKeysForOpenConnections(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "admins")
	keys := filepath.Join(t.TempDir(), "keys")
	writeFile(t, list, "127.0.0.2\nkey:ops\n")
	writeFile(t, keys, "ops=first-secret\n")
	node := servertest.Run(t, "--no-nats", "--allow-admin", "file:"+list, "--access-keys", keys)
	former := dial(t, "127.0.0.2", node.Addr)
	next := dial(t, "127.0.0.3", node.Addr)
	oldSecret := servertest.Dial(t, node.Addr, remoting.Options{AccessKey: "ops", Secret: "first-secret"})
	newSecret := servertest.Dial(t, node.Addr, remoting.Options{AccessKey: "ops", Secret: "second-secret"})
	allowed := func() (got []bool) {
		for _, ask := range []func(*remoting.Frame) *remoting.Frame{former.ask, next.ask, oldSecret.Ask, newSecret.Ask} {
			got = append(got, ask(putKV("k", "v")).Code == remoting.Success)
		}
		return got
	}
	before := []bool{true, false, true, false}
	servertest.Equal(t, allowed(), before)

	// With a bad list, the good keys are not taken either.
	writeFile(t, keys, "ops=second-secret\n")
	for text, cause := range map[string]string{
		"127.0.0.3\n127.0.0.300\n": "line 2",
		"# nobody\n":               "holds no entry",
		"cert:ops\n":               "--tls-client-ca",
		"key:gone\n":               "key:gone has no secret",
	} {
		writeFile(t, list, text)
		node.Signal(syscall.SIGHUP)
		awaitLog(t, node.Log, "kept the old access lists and keys", cause)
		servertest.Equal(t, allowed(), before)
	}

	writeFile(t, list, "127.0.0.3\nkey:ops\n")
	node.Signal(syscall.SIGHUP)
	awaitLog(t, node.Log, "reloaded the access lists and keys")
	servertest.Equal(t, allowed(), []bool{false, true, false, true})
	if strings.Contains(node.Log.String(), "-secret") {
		t.Error("the process log shows a secret")
	}
}

func TestSIGHUPReloadsClientNamesWhateverTheListsHold(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "admins")
	names := filepath.Join(t.TempDir(), "names")
	writeFile(t, list, "127.0.0.1\n")
	writeFile(t, names, "127.0.0.2 billing\n")
	node := servertest.Run(t, "--no-nats", "--allow-admin", "file:"+list, "--client-names", names)
	node.Dial().Register(brokerA, 1, "orders", "refunds")
	dial(t, "127.0.0.2", node.Addr).must(lookup("orders"))
	awaitName := func(name string) {
		servertest.Eventually(t, func() error {
			if _, out := servertest.Command(t, "clients", "--server", node.HTTPURL); !strings.Contains(out, name) {
				return fmt.Errorf("want %q in:\n%s", name, out)
			}
			return nil
		})
	}

	writeFile(t, names, "no network\n")
	node.Signal(syscall.SIGHUP)
	awaitLog(t, node.Log, "kept the old client names", "line 1")
	awaitName("billing")

	writeFile(t, list, "")
	writeFile(t, names, "127.0.0.2 checkout\n")
	node.Signal(syscall.SIGHUP)
	awaitLog(t, node.Log, "reloaded the client names")
	awaitName("checkout")
}
