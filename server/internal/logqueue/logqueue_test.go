package logqueue

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
)

type gated struct {
	open chan struct{}
	strings.Builder
}

func (g *gated) Write(p []byte) (int, error) {
	<-g.open
	return g.Builder.Write(p)
}

func TestAStalledLogDelaysNobodyAndSaysWhatItDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &gated{open: make(chan struct{})}
		h := New(slog.NewTextHandler(out, nil))
		log := slog.New(h).With("node", "n1")
		log.Info("line")
		synctest.Wait()
		for range capacity + 7 {
			log.Info("line")
		}
		h.Close() // gives up
		close(out.open)
		<-h.done
		if text := out.String(); strings.Count(text, "msg=line node=n1") != capacity+1 || !strings.Contains(text, "lines=7") {
			t.Errorf("got %.500s", text)
		}
	})
}
