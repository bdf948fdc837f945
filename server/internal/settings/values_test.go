package settings

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/transport/certtest"
	"github.com/routelog/routelog/snapshots"
)

func TestANewCertificateIsRecordedAndAMissingOneIsNot(t *testing.T) {
	store, err := snapshots.Open(t.TempDir(), snapshots.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	ca := certtest.New(t)
	dir := t.TempDir()
	cert, _ := ca.IssueFiles(dir, "ns-1")
	var summaries []string
	r := New(Config{
		Store:   store,
		Version: "v1.1.0",
		InForce: func() []Value { return []Value{Certificates("tls-cert", cert)} },
		Do: func(_ context.Context, c projections.Command) error {
			record := c.(projections.Note).Data
			summaries = append(summaries, record.Summary())
			return nil
		},
		Logger: slog.New(slog.DiscardHandler),
	})

	r.record(t.Context())
	first := strings.TrimPrefix(Certificates("", cert).text, cert+", ")
	if err := os.Remove(cert); err != nil {
		t.Fatal(err)
	}
	r.record(t.Context())
	ca.IssueFiles(dir, "ns-1")
	r.record(t.Context())
	r.record(t.Context())
	second := strings.TrimPrefix(Certificates("", cert).text, cert+", ")

	want := []string{"runs with version v1.1.0; tls-cert " + cert + ", " + first, "tls-cert gained " + second + " and lost " + first}
	if !slices.Equal(summaries, want) {
		t.Errorf("recorded %q, want %q", summaries, want)
	}
}
