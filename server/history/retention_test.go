package history_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/snapshots"
)

func errorOf[T any](_ T, err error) error { return err }

func TestQuestionsAboutThePresentOutlastTrims(t *testing.T) {
	w := newWorld(t)
	must(0, w.store.Close())(t)
	w.open(snapshots.Options{RetainSize: 256 << 10})
	w.register(masterB, 1, "orders", "refunds")

	ctx, stop := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer stop()
	for name, ask := range map[string]func() error{
		"timeline": func() error { return errorOf(w.Timeline(ctx, "", "")) },
		"explain":  func() error { return errorOf(w.Explain(ctx, "orders", "")) },
		"brokers":  func() error { return errorOf(w.Brokers(ctx, "")) },
		"events":   func() error { return errorOf(w.Events(ctx, history.Filter{Topic: "orders"}, history.Page{})) },
		"newest":   func() error { return errorOf(w.Events(ctx, history.Filter{Newest: true}, history.Page{})) },
		"follow": func() error {
			for _, err := range w.Follow(ctx, history.Filter{}, "") {
				return err
			}
			return nil
		},
	} {
		asking.Go(func() {
			for ctx.Err() == nil {
				if err := ask(); err != nil && ctx.Err() == nil {
					t.Errorf("%s: %v", name, err)
					return
				}
			}
		})
	}

	deadline := time.Now().Add(2 * time.Minute)
	starts := map[uint64]bool{}
	for i := 0; len(starts) < 15 && !t.Failed(); i++ {
		if time.Now().After(deadline) {
			t.Fatalf("only %d trims happened", len(starts)-1)
		}
		w.register(masterA, 1, append(numbered(1000), "orders")...)
		w.do(projections.PutKV{Namespace: "n", Key: "k", Value: fmt.Sprint(i)})
		w.close(masterA)
		starts[w.store.Log().First().Seq] = true
	}
}
