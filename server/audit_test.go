package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/internal/servertest"
)

// notes returns what a node has recorded about itself.
func notes(n *servertest.Node) (summaries []string) {
	for _, e := range n.Events("node") {
		if record, ok := e.Data.(event.Note); ok {
			summaries = append(summaries, record.Summary())
		}
	}
	return summaries
}

func TestAChangeOfSettingsIsRecordedOnceAndWithoutSecrets(t *testing.T) {
	t.Parallel()
	keys := filepath.Join(t.TempDir(), "keys")
	servertest.Check(t, os.WriteFile(keys, []byte("ops=s3cret-of-ops\n"), 0o600))
	n := servertest.Start(t, func(c *server.Config) { c.Access.Admin = []string{"127.0.0.0/8", "192.0.2.1/32"} })
	n.Restart()
	n.Config.Access = server.AccessConfig{Admin: []string{"key:ops, 127.0.0.0/8"}, KeysFile: keys}
	n.Config.TLS.Mode = "off"
	n.Restart()
	n.Config.Access.Admin = []string{"127.0.0.0/8", "key:ops"}
	n.Restart()
	n.Config.Access.Admin = nil
	n.Restart()

	// Another version has run here.
	n.Stop()
	path := filepath.Join(n.Config.DataDir, "settings.json")
	kept, err := os.ReadFile(path)
	servertest.Check(t, err)
	servertest.Check(t, os.WriteFile(path, []byte(strings.Replace(string(kept), "devel", "v1.1.0", 1)), 0o600))
	n.Start()

	servertest.Equal(t, notes(n), []string{
		"runs with version devel; allow-admin 127.0.0.0/8, 192.0.2.1/32",
		"allow-admin gained key:ops and lost 192.0.2.1/32; access-keys changed from not set to ops; tls-mode changed from not set to off",
		"allow-admin changed from 127.0.0.0/8, key:ops to not set",
		"version changed from v1.1.0 to devel",
	})
	recorded, err := json.Marshal(n.Events())
	servertest.Check(t, err)
	if text := fmt.Sprintf("%s %s", recorded, kept); strings.Contains(text, "s3cret") {
		t.Errorf("a secret is kept:\n%s", text)
	}
}
