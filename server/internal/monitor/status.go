package monitor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/routelog/routelog/server/internal/health"
	"github.com/routelog/routelog/server/internal/query"
	"github.com/routelog/routelog/server/internal/words"
)

func (h *Doctor) Diagnose(ctx context.Context, at query.Position) (*Diagnosis, error) {
	j, err := h.judgeAt(ctx, at, Inquiry{})
	if err != nil {
		return nil, err
	}
	position, _ := at.Read(time.Now()) // judgeAt has read it
	if !position.IsNow() && h.monitor != nil {
		if err := h.addUnrecorded(ctx, j); err != nil {
			return nil, err
		}
	}
	return &Diagnosis{
		Moment:     j.moment,
		Conclusion: h.conclude(j, position.IsNow()),
		Well:       j.Well(),
		Findings:   append([]health.Finding{}, j.Findings...),
		Omitted:    j.Omitted(),
	}, nil
}

// addUnrecorded adds to a past judgement the findings that the event log cannot show, such as one about a peer,
// if they had begun by then and still hold.
func (h *Doctor) addUnrecorded(ctx context.Context, past *Judgement) error {
	present := h.monitor.Check("")
	lasting := slices.DeleteFunc(slices.Clone(present.Findings), func(f health.Finding) bool {
		return f.Since.Truncate(time.Millisecond).After(past.moment.AsOf) || past.lists(f)
	})
	if len(lasting) == 0 {
		return nil
	}
	recorded, err := query.AnswerAt(ctx, h.events, "", func(c *query.Reader, v query.View) (*Judgement, error) {
		return h.Judge(c, v, Inquiry{}) // the present, from the event log alone
	})
	if err != nil {
		return err
	}
	for _, f := range lasting {
		if !recorded.lists(f) && recorded.Count(f.Code) < present.Count(f.Code) {
			f.Text += " (This had begun by then, and is described as it is now.)"
			past.Findings = append(past.Findings, f)
			past.Tallies = append(past.Tallies, health.Tally{Code: f.Code, Severity: f.Severity, Count: 1})
		}
	}
	slices.SortStableFunc(past.Findings, func(a, b health.Finding) int {
		return health.CompareSeverities(a.Severity, b.Severity)
	})
	return nil
}

// lists reports whether the judgement has a finding about the same trouble.
func (j *Judgement) lists(f health.Finding) bool {
	return slices.ContainsFunc(j.Findings, func(own health.Finding) bool {
		return own.Code == f.Code && own.Subject == f.Subject
	})
}

func (h *Doctor) Status(ctx context.Context) (*Status, error) {
	j, err := h.judgeAt(ctx, "", Inquiry{})
	if err != nil {
		return nil, err
	}
	log := h.events.Store.Log()
	s := &Status{
		Moment:     j.moment,
		Conclusion: h.conclude(j, true),
		Node:       h.events.Store.Node(),
		Log:        log.ID(),
		First:      query.MomentOf(log.First()),
		Bytes:      log.Size(),
		Brokers:    j.State.BrokerCount(),
		Topics:     j.State.TopicCount(),
		Wiped:      []Broker{},
		Silent:     []Broker{},
		Recovered:  []Broker{},
		Damaged:    append([]string{}, h.events.Store.Health().Damaged...),
		Problems:   j.problems(),
		Findings:   append([]health.Finding{}, j.Findings...),
		Omitted:    j.Omitted(),
	}
	if h.events.Live != nil {
		s.Live = new(h.events.Live())
	}
	for range j.State.Groups() {
		s.Groups++
	}
	for _, b := range j.Routed() {
		if b.Lender != "" && s.Live != nil {
			noteLoan(s.Live.Peers, b)
		}
		if b.Wiped {
			s.Wiped = append(s.Wiped, b)
		}
		if b.Recovered {
			s.Recovered = append(s.Recovered, b)
		}
		if b.Silent {
			s.Silent = append(s.Silent, b)
		}
	}
	return s, nil
}

// noteLoan lists a borrowed broker under the peer that lends it.
func noteLoan(peers []health.Peer, b Broker) {
	if i := slices.IndexFunc(peers, func(p health.Peer) bool { return p.Addr == b.Lender }); i >= 0 {
		peers[i].Lent = append(peers[i].Lent, b.Broker)
	}
}

func (j *Judgement) Omitted() []Omission {
	omitted := []Omission{}
	for _, t := range j.Tallies {
		if t.Omitted() > 0 {
			omitted = append(omitted, Omission{Code: t.Code, Severity: t.Severity, Count: t.Omitted()})
		}
	}
	return omitted
}

// problems returns a sentence for each finding that is a warning or worse.
func (j *Judgement) problems() []string {
	problems := []string{}
	for _, f := range j.Findings {
		if f.Severity != health.Info {
			problems = append(problems, f.Text)
		}
	}
	for _, o := range j.Omitted() {
		if o.Severity != health.Info {
			problems = append(problems, fmt.Sprintf("Not listed: %s with the code %s.",
				words.Count(o.Count, "more finding"), o.Code))
		}
	}
	return problems
}

// Status is a node's health at its newest event.
type Status struct {
	query.Moment
	Conclusion
	Node      string       `json:"node"`
	Log       ulid.ULID    `json:"log"`   // the event log's identity
	First     query.Moment `json:"first"` // the oldest event kept
	Bytes     int64        `json:"bytes"` // of the event log
	Brokers   int          `json:"brokers"`
	Groups    int          `json:"groups"`
	Topics    int          `json:"topics"`
	Wiped     []Broker     `json:"wiped"`
	Silent    []Broker     `json:"silent"`
	Recovered []Broker     `json:"recovered"`
	Damaged   []string     `json:"damaged"`        // files kept aside
	Live      *query.Live  `json:"live,omitempty"` // nil from a data directory

	Findings []health.Finding `json:"findings"` // as in a Diagnosis
	Omitted  []Omission       `json:"omitted"`
	Problems []string         `json:"problems"` // the warnings and worse, in sentences; empty if the node is well
}
