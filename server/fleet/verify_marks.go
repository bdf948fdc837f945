package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/routelog/routelog/server/history"
)

// checkMarks checks the node's history against one witness. It returns nothing if no mark can be checked.
func (n audited) checkMarks(ctx context.Context, witness audited) ([]MarkCheck, error) {
	var marks []history.PeerMark
	for _, mark := range witness.Audit.Marks {
		if mark.Log == n.status.Log && mark.Seq >= n.status.First.Seq {
			marks = append(marks, mark)
		}
	}
	slices.SortStableFunc(marks, func(a, b history.PeerMark) int { return a.Seen.Compare(b.Seen) })
	kinds, err := n.judgeAll(ctx, marks)
	if err != nil || len(marks) == 0 {
		return nil, err
	}

	var findings []MarkCheck
	var proven uint64 // the last event known to be unchanged, before the marks that fail
	for first := 0; first < len(marks); first++ {
		if kinds[first] == Confirmed {
			proven = marks[first].Seq
			continue
		}
		// Marks that fail one after another have one cause, unless the history went back between them.
		last := first
		for last+1 < len(marks) && kinds[last+1] != Confirmed && marks[last+1].Seq > marks[last].Seq {
			last++
		}
		// A rollback leaves no later event behind. If one is there, the events that are gone were taken out.
		if i := slices.Index(kinds[first:last+1], Edited); i >= 0 {
			findings = append(findings, edited(witness, marks[first+i], proven))
		} else {
			findings = append(findings, n.rolledBack(witness, marks[last], proven))
		}
		first = last
	}
	if len(findings) == 0 {
		findings = append(findings, confirmed(witness, marks[len(marks)-1]))
	}
	return findings, nil
}

// judgeAll says for each mark whether it holds. It asks little: a mark that holds proves those before it in its run.
func (n audited) judgeAll(ctx context.Context, marks []history.PeerMark) ([]MarkKind, error) {
	kinds := make([]MarkKind, len(marks))
	for i, mark := range slices.Backward(marks) {
		next := i + 1
		nextHolds := next < len(marks) && kinds[next] == Confirmed
		if nextHolds && marks[next].Run == mark.Run && marks[next].Seq > mark.Seq {
			kinds[i] = Confirmed
			continue
		}
		kind, err := n.judge(ctx, mark)
		if err != nil {
			return nil, err
		}
		kinds[i] = kind
	}
	return kinds, nil
}

// judge tells an edit, after which the marked event is still there under another hash, from a rollback.
func (n audited) judge(ctx context.Context, mark history.PeerMark) (MarkKind, error) {
	e, err := n.eventAt(ctx, strconv.FormatUint(mark.Seq, 10))
	switch {
	case err != nil:
		return "", err
	case e != nil && e.Hash == mark.Hash:
		return Confirmed, nil
	case e != nil && e.Time.Equal(mark.Time):
		return Edited, nil
	}

	// It has another number if events before it were taken out or put in.
	e, err = n.eventAt(ctx, mark.ID.String())
	if e != nil && e.ID == mark.ID {
		return Edited, nil
	}
	return RolledBack, err
}

// eventAt returns the event with a number or an ID, or nil if there is none.
func (n audited) eventAt(ctx context.Context, position string) (*history.Event, error) {
	at := history.Position(position)
	found, err := n.History.Events(ctx, history.Filter{Since: at, Until: at, All: true}, history.Page{Limit: 1})
	if errors.Is(err, history.ErrOutOfRange) {
		return nil, nil
	}
	if err != nil || len(found.Events) == 0 {
		return nil, err
	}
	return &found.Events[0], nil
}

func confirmed(witness audited, mark history.PeerMark) MarkCheck {
	text := fmt.Sprintf("%s confirms it up to event %d, %s.", witness.Name, mark.Seq, stamp(mark.Time))
	return MarkCheck{Kind: Confirmed, Witness: witness.Name, Mark: &mark, Text: text}
}

func edited(witness audited, mark history.PeerMark, proven uint64) MarkCheck {
	text := fmt.Sprintf("Edited: event %d, %s, no longer has the hash that %s kept. The change lies in events %d to %d.",
		mark.Seq, stamp(mark.Time), witness.Name, min(proven+1, mark.Seq), mark.Seq)
	return MarkCheck{Kind: Edited, Witness: witness.Name, Mark: &mark, Text: text}
}

func (n audited) rolledBack(witness audited, mark history.PeerMark, proven uint64) MarkCheck {
	cause := "No restore is recorded, so its files were put back or rewritten."
	if proven > 0 {
		cause += fmt.Sprintf(" It is unchanged up to event %d.", proven)
	}
	for _, r := range slices.Backward(n.Audit.Restores) {
		if r.BackupSeq < mark.Seq && r.BackupSeq >= proven {
			cause = fmt.Sprintf("The restore lost events %d to %d, at least.", r.BackupSeq+1, mark.Seq)
		}
	}
	text := fmt.Sprintf("Rolled back: %s saw it reach event %d, %s, and that event is gone. %s",
		witness.Name, mark.Seq, stamp(mark.Time), cause)
	return MarkCheck{Kind: RolledBack, Witness: witness.Name, Mark: &mark, Text: text}
}

// stamp writes a time in the local zone, as a position.
func stamp(t time.Time) string { return t.Local().Format("2006-01-02T15:04:05.000-07:00") }
