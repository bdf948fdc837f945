package publisher

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/routelog/routelog/server/feed"
	"github.com/routelog/routelog/server/internal/openfiles"
	"github.com/routelog/routelog/snapshots"
)

// Defaults and bounds of Config.
const (
	DefaultStreamSize = 256 << 20

	minStreamSize = 1 << 20
	maxReplicas   = 5 // JetStream's own limit
)

// Config says what to publish and where.
type Config struct {
	Node  string // empty: the store's
	Store *snapshots.Store

	Dir    string // the embedded server's store
	Listen string // the embedded server's address
	URL    string // outside servers, comma-separated; empty: embed one

	MaxSubscribers int // of the embedded server; 0: the feed's share of the open files

	// Credentials are ours for outside servers. For the embedded one they are what subscribers must
	// present: CertFile and KeyFile turn TLS on, and CAFile asks for client certificates.
	Credentials feed.Credentials

	StreamSize    int64 // in bytes; 0: DefaultStreamSize
	Replicas      int   // 0: one
	PublishEvents bool

	Recording func() bool  // false while routes change without reaching the log; nil: always true
	Logger    *slog.Logger // nil: silent
}

// isInUse reports whether anybody may want changes before a subscriber connects.
func (c *Config) isInUse() bool {
	_, err := os.Lstat(c.Dir)
	return c.URL != "" || c.PublishEvents || !errors.Is(err, fs.ErrNotExist)
}

// complete fills in the defaults and checks what is common to both kinds of server.
func (c *Config) complete() error {
	if c.Node == "" {
		c.Node = c.Store.Node()
	}
	c.StreamSize = cmp.Or(c.StreamSize, DefaultStreamSize)
	c.MaxSubscribers = cmp.Or(c.MaxSubscribers, openfiles.Current().Feed)
	c.Replicas = cmp.Or(c.Replicas, 1)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Recording == nil {
		c.Recording = func() bool { return true }
	}
	switch {
	case c.Node == feed.AnyNode:
		return fmt.Errorf("the feed keeps the name %q for any node; choose another with --node", c.Node)
	case c.StreamSize < minStreamSize:
		return errors.New("--nats-stream-size must be at least 1MiB")
	case c.Replicas < 1 || c.Replicas > maxReplicas:
		return fmt.Errorf("--nats-replicas must be 1 to %d, not %d", maxReplicas, c.Replicas)
	case c.Replicas > 1 && c.URL == "":
		return errors.New("the embedded NATS server keeps one copy; name a cluster with --nats-url, " +
			"or drop --nats-replicas")
	}
	return nil
}
