package publisher

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
)

// serverLog keeps what the embedded server says nowhere else: why it could not start, and why it can no
// longer write its store. It drops every other line: any caller can cause those, and some quote what the
// caller sent, password and all.
type serverLog struct {
	fatal atomic.Pointer[string]

	writable   context.Context // ends, with the cause, once the store takes no more until a restart
	unwritable context.CancelCauseFunc
}

func newServerLog() *serverLog {
	l := new(serverLog)
	l.writable, l.unwritable = context.WithCancelCause(context.Background())
	return l
}

func (l *serverLog) Fatalf(format string, args ...any) {
	l.fatal.Store(new(fmt.Sprintf(format, args...)))
}

// cause returns the innermost part of the fatal line, such as "address already in use".
func (l *serverLog) cause() string {
	line := l.fatal.Load()
	if line == nil {
		return "it did not start"
	}
	return strings.Trim((*line)[strings.LastIndex(*line, ": ")+1:], ` ".`)
}

func (l *serverLog) Errorf(format string, args ...any) {
	for _, arg := range args {
		if err, ok := arg.(error); ok && (diskFull(err) || strings.Contains(format, "ritical write error")) {
			l.unwritable(fmt.Errorf("write the NATS store: %w", err))
		}
	}
}

func (l *serverLog) Warnf(format string, args ...any) { l.Errorf(format, args...) }

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
