package publisher_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/feed"
	. "github.com/routelog/routelog/server/internal/e2e/feedtest"
	"github.com/routelog/routelog/server/internal/publisher"
	"github.com/routelog/routelog/server/internal/servertest"
)

// storeFiles lists the store's files, and checks that all of it is private.
func storeFiles(t *testing.T, dir string) (files []string) {
	servertest.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		servertest.Check(t, err)
		info, err := entry.Info()
		if servertest.Check(t, err); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		if !entry.IsDir() {
			files = append(files, path)
		}
		return nil
	}))
	return files
}

var damages = map[string]func([]byte) []byte{
	"emptied":     func([]byte) []byte { return nil },
	"cut short":   func(data []byte) []byte { return data[:len(data)*2/3] },
	"flipped":     func(data []byte) []byte { data[len(data)/2] ^= 0xFF; return data },
	"end flipped": func(data []byte) []byte { data[len(data)-12] ^= 0xFF; return data },
}

func TestNoDamageToTheStoreStopsTheFeed(t *testing.T) {
	for name, damage := range damages {
		for _, file := range []string{"meta.inf", "meta.sum", "index.db", "1.blk"} {
			t.Run(file+" "+name, func(t *testing.T) {
				t.Parallel()
				n := StartNode(t, publisher.Config{})
				early := Watch(t, feed.Options{URL: n.URL()}, nil)
				early.Stop()
				for _, group := range Names("broker", 3) {
					n.Register(group, "orders", group)
				}
				n.Stop()
				var damaged string
				for _, path := range storeFiles(t, n.Dir) {
					if filepath.Base(path) == file {
						data, err := os.ReadFile(path)
						servertest.Check(t, errors.Join(err, os.WriteFile(path, damage(data), 0o600)))
						damaged = strings.TrimPrefix(path, n.Dir)
					}
				}
				if damaged == "" {
					t.Fatal("the store has no such file")
				}
				n.Start()
				n.Settle()
				m := Watch(t, feed.Options{URL: n.URL()}, nil)
				resumed := Watch(t, feed.Options{URL: n.URL(), From: early.Last().Position}, nil) // reads through the damage
				n.Do(Hangup("broker-00001"))
				m.Await(n.Routes())
				resumed.Await(n.Routes())
				if kept, _ := filepath.Glob(n.Dir + ".damaged-*" + damaged); strings.HasPrefix(file, "meta") && len(kept) != 1 {
					t.Errorf("kept aside: %v", kept)
				}
			})
		}
	}
}

func TestAStoreThatCannotBeOpenedIsKeptAside(t *testing.T) {
	for name, spoil := range map[string]func(dir string) error{
		"a file": func(dir string) error { return os.WriteFile(dir, []byte("..."), 0o600) },
		"crashed us three times": func(dir string) error {
			return errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "opening"), []byte("..."), 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := NewNode(t, publisher.Config{})
			servertest.Check(t, spoil(n.Dir))
			n.Start()
			n.Register("a", "orders", "refunds")
			stores(t, n, "broker.registered@1")
			if kept, _ := filepath.Glob(n.Dir + ".damaged-*"); len(kept) != 1 {
				t.Errorf("kept aside: %v", kept)
			}
		})
	}
}

func TestARenamedNodeDropsItsOldStream(t *testing.T) {
	t.Parallel()
	n := StartNode(t, publisher.Config{})
	n.Register("a", "orders", "refunds")
	n.Register("b", "orders", "refunds")
	n.Stop()
	n.Node = `ns-2.prod/a\b`
	n.Start()
	stores(t, n, "reset@2")
	Watch(t, feed.Options{URL: n.URL()}, nil).Await(n.Routes())
	_, js := Connect(t, n.URL())
	if _, err := js.Stream(t.Context(), "ROUTELOG_n1"); !errors.Is(err, jetstream.ErrStreamNotFound) {
		t.Errorf("the old stream: %v", err)
	}
}

// NATS checks only the last block when it starts. It may find that an old block was cut short a moment later,
// so the store is replaced in some runs and not in others.
func TestWatchGetsPastDamageInAnOldBlock(t *testing.T) {
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, topics := StartNode(t, publisher.Config{StreamSize: 16 << 20}), Names(strings.Repeat("x", 1000), 200)
			options := feed.Options{URL: n.URL(), Topics: topics[:1]}
			early := Watch(t, options, nil)
			early.Stop()
			n.Register("a", topics...)
			for range 12 {
				n.Do(projections.WipeWrite{Group: "a"}, projections.AddWrite{Group: "a"})
			}
			n.Register("b", topics[:2]...)
			n.Settle()
			n.Stop()
			blocks, _ := filepath.Glob(n.Dir + "/jetstream/*/streams/*/msgs/*.blk")
			if len(blocks) != 2 {
				t.Fatalf("the store has %v", blocks)
			}
			data, err := os.ReadFile(blocks[0])
			servertest.Check(t, errors.Join(err, os.WriteFile(blocks[0], damage(data), 0o600)))
			n.Start()
			n.Settle() // a store that NATS finds damaged is replaced, with the port closed
			options.From = early.Last().Position
			m := Watch(t, options, nil)
			m.Await(Routes{topics[0]: n.Routes()[topics[0]]})
			if m.Last().Break == "" {
				t.Errorf("no break among:\n%s", m.Story())
			}
		})
	}
}
