package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// closedPortPatience is short, so that a wrong address fails soon.
const closedPortPatience = time.Second

// connectFirst outlasts a server that is restarting, as the embedded one does to replace a damaged store.
// Such a server first drops the connections that it has, and then its port is closed for a moment.
func (w *watcher) connectFirst(ctx context.Context) error {
	began := time.Now()
	patience := min(closedPortPatience, w.Patience)
	for {
		err := w.connect()
		switch {
		case wasDropped(err):
			patience = w.Patience // a server is there
		case !errors.Is(err, nats.ErrNoServers):
			return err
		}
		if time.Since(began) >= patience {
			return err
		}
		pause(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

// wasDropped reports whether a server took the connection, and then ended it or fell silent without a reason.
func wasDropped(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op == "read" || failed.Op == "write" || errors.Is(err, syscall.ECONNRESET)
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (w *watcher) connect() error {
	nc, err := nats.Connect(w.URL, w.dial...)
	if err != nil {
		shown, _ := WithoutSecrets(w.URL) // checked with the credentials
		return fmt.Errorf("connect to NATS at %s: %w", shown, err)
	}
	w.nc = nc
	w.js, err = jetstream.New(nc)
	return err
}
