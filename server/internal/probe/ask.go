package probe

import (
	"context"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/internal/access"
	"github.com/routelog/routelog/server/remoting"
)

// Liveness is what one question to a broker has shown.
type Liveness int

// The values of Liveness.
const (
	CannotTell Liveness = iota // it may not be dialled, or something there hangs up
	Answers
	DoesNotAnswer
)

// Ask probes a broker once, and waits until ctx ends. Any reply shows that the broker lives, even a refusal.
func Ask(ctx context.Context, b event.Live, networks access.Networks, options remoting.Options) Liveness {
	client, failure := dial(ctx, b.Addr, b.From, networks, options)
	if failure.reason == Forbidden {
		return CannotTell
	}
	if client == nil {
		return DoesNotAnswer
	}
	defer client.Close()

	_, err := client.Call(ctx, sendProbe)
	switch {
	case err == nil:
		return Answers
	case ctx.Err() != nil:
		return DoesNotAnswer
	}
	return CannotTell
}
