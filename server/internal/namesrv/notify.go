package namesrv

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/routelog/routelog/server/internal/registry"
	"github.com/routelog/routelog/server/remoting"
)

const (
	notifyTimeout = 3 * time.Second
	// Bounds on the brokers being notified at once, and on the notices waiting for each.
	maxNotified = 1024
	maxNotices  = 16
)

// Notifier sends request 905 when a group's lowest id changes. A lost notice only delays a broker,
// which also polls for its group's members.
type Notifier struct {
	ctx     context.Context
	cancel  context.CancelFunc
	warn    rate.Sometimes
	log     *slog.Logger
	senders sync.WaitGroup

	mu      sync.Mutex // guards waiting
	waiting map[string][]*remoting.Frame
}

// NewNotifier returns a Notifier that works until Close.
func NewNotifier(log *slog.Logger) *Notifier {
	ctx, cancel := context.WithCancel(context.Background())
	return &Notifier{
		ctx:     ctx,
		cancel:  cancel,
		warn:    rate.Sometimes{First: 3, Interval: time.Minute},
		log:     log,
		waiting: map[string][]*remoting.Frame{},
	}
}

// Close drops the notices in flight. Observe must not be called after it.
func (n *Notifier) Close() {
	n.cancel()
	n.senders.Wait()
}

// Observe sends the notices that a change calls for. It does not block.
func (n *Notifier) Observe(c registry.Change) {
	for _, h := range c.Handovers {
		n.tell(h)
	}
}

func (n *Notifier) tell(h registry.Handover) {
	req := remoting.NewRequest(remoting.NotifyMinBrokerID,
		"minBrokerId", strconv.FormatInt(h.Lowest.ID, 10), "minBrokerAddr", h.Lowest.Addr)
	if h.OfflineAddr != "" {
		req.Fields.Set("offlineBrokerAddr", h.OfflineAddr)
	}
	if h.HAAddr != "" {
		req.Fields.Set("haBrokerAddr", h.HAAddr)
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	for _, m := range h.Tell {
		queue, sending := n.waiting[m.Addr]
		if !sending && len(n.waiting) >= maxNotified {
			continue
		}
		if len(queue) == maxNotices {
			queue = slices.Delete(queue, 0, 1) // the newest notice is the true one
		}
		n.waiting[m.Addr] = append(queue, req)
		if !sending {
			n.senders.Go(func() { n.deliver(m.Addr) })
		}
	}
}

// deliver sends one broker its notices in order, so a dead broker delays no other.
func (n *Notifier) deliver(addr string) {
	for {
		n.mu.Lock()
		notices := n.waiting[addr]
		if len(notices) == 0 {
			delete(n.waiting, addr)
			n.mu.Unlock()
			return
		}
		n.waiting[addr] = nil
		n.mu.Unlock()
		if err := n.send(addr, notices); err != nil && n.ctx.Err() == nil {
			n.warn.Do(func() {
				n.log.Warn("could not tell a broker of its group's new lowest id", "broker", addr, "error", err)
			})
		}
	}
}

func (n *Notifier) send(addr string, notices []*remoting.Frame) error {
	ctx, cancel := context.WithTimeout(n.ctx, notifyTimeout)
	defer cancel()
	client, err := remoting.Dial(ctx, addr, remoting.Options{})
	if err != nil {
		return err
	}
	defer client.Close()
	for _, req := range notices {
		if err := client.Send(ctx, req); err != nil {
			return err
		}
	}
	return nil
}
