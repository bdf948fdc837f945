package peers

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/notify"
	"github.com/routelog/routelog/server/internal/peers/loan"
	"github.com/routelog/routelog/server/internal/probe"
	"github.com/routelog/routelog/server/internal/witness"
	"github.com/routelog/routelog/server/remoting"
)

// A short value can take far more memory than its text, so values are limited as well as bytes.
const (
	maxAnswer         = 32 << 20
	maxAnswerValues   = 1 << 20
	maxQuestionValues = 12 * loan.MaxBrokers
)

// maxHTTPBytes limits the HTTP address that a peer announces.
const maxHTTPBytes = 256

// part is what a question asks for.
type part string

const (
	partSummary   part = ""          // an answer, as JSON
	partSettings  part = "settings"  // an image with what operators have set, the suspicions and the loans
	partTables    part = "tables"    // an image of everything
	partDiffering part = "differing" // a differingHead, and an image with the entries of the groups that it names
)

// question is the body of remoting.PeerExchange.
type question struct {
	Part          part         `json:"part,omitempty"`
	BrokersDigest uint64       `json:"roster,omitempty"` // the digest of the list of brokers that the asker has
	About         []loan.Query `json:"about,omitempty"`

	Masters []event.Broker `json:"masters,omitempty"` // those about which the asker wants the results of probes

	Groups groupDigests `json:"groups,omitempty"` // the asker's, for partDiffering

	AlertsVersion string `json:"alerts,omitempty"` // of the alerts that the asker has; empty if it wants none
}

func (q question) request() *remoting.Frame {
	req := remoting.NewRequest(remoting.PeerExchange)
	req.Body, _ = json.Marshal(q) // it has only strings and numbers
	return req
}

// answer is a few hundred bytes between equal nodes.
type answer struct {
	Mark    witness.Mark      `json:"mark"`
	Digest  uint64            `json:"digest"`
	Brokers *brokerList       `json:"roster,omitempty"` // nil if the asker has it
	Reports []loan.PeerReport `json:"words,omitempty"`

	Probes []probe.Report `json:"probes,omitempty"`

	HTTP string `json:"http,omitempty"` // as in Local

	Alerts *notify.Report `json:"alerts,omitempty"` // nil if the asker has them, or wants none
}

func decode[T question | answer | differingHead](body []byte, maxValues int) (T, error) {
	var message T
	if bytes.Count(body, []byte(",")) > maxValues {
		return message, fmt.Errorf("it has more than %d values", maxValues)
	}
	err := json.Unmarshal(body, &message)
	return message, err
}

// parseAnswer reads the answer to a question for a summary.
func parseAnswer(q question, body []byte) (answer, error) {
	a, err := decode[answer](body, maxAnswerValues)
	switch {
	case err != nil:
	case a.Digest == 0 || a.Brokers == nil && q.BrokersDigest == 0:
		err = errors.New("it has no digest or no brokers")
	case len(a.HTTP) > maxHTTPBytes:
		err = fmt.Errorf("its HTTP address has more than %d bytes", maxHTTPBytes)
	case a.Brokers != nil:
		err = loan.CheckBrokers(a.Brokers.all())
	}
	if err == nil {
		err = loan.CheckReports(q.About, a.Reports)
	}
	return a, err
}

// Local is this node, as its peers and its Monitor see it.
type Local struct {
	State     func() *projections.State
	LastHeard func() map[event.Broker]loan.LastHeard
	Mark      func() witness.Mark
	Timeout   time.Duration // the lease of brokers that ask for none
	Prober    *probe.Prober // nil without failover
	HTTP      string        // the scheme and listen address of the HTTP API; empty without one
	Alerts    func() *notify.Report

	digests digests
}

func (l *Local) summary() summary { return l.digests.summary(l.State()) }

func (l *Local) node() loan.Node {
	return loan.Node{State: l.State(), LastHeard: l.LastHeard(), Timeout: l.Timeout}
}

// mastersInDoubt returns the masters about whose probes the node wants to hear.
func (l *Local) mastersInDoubt() []event.Broker {
	if l.Prober == nil {
		return nil
	}
	return l.Prober.Question()
}

func (l *Local) hearProbes(peer string, reports []probe.Report) {
	if l.Prober != nil {
		l.Prober.Hear(peer, reports)
	}
}

// Answer answers the body of a peer's request.
func (l *Local) Answer(body []byte) ([]byte, error) {
	q, err := decode[question](body, maxQuestionValues)
	if err != nil {
		return nil, fmt.Errorf("the body is no question of a peer: %w", err)
	}
	switch q.Part {
	case partSummary:
		return l.answerSummary(q)
	case partSettings:
		return encodeImage(settingsOf(l.State()))
	case partTables:
		return encodeImage(l.State().Tables())
	case partDiffering:
		return l.answerDiffering(q.Groups)
	}
	return nil, fmt.Errorf("there is no part %.40q", q.Part)
}

func (l *Local) answerSummary(q question) ([]byte, error) {
	if len(q.About) > loan.MaxBrokers {
		return nil, fmt.Errorf("it asks about %d brokers, over the limit of %d", len(q.About), loan.MaxBrokers)
	}
	state := l.State()
	own := l.digests.summary(state)
	a := answer{Mark: l.Mark(), Digest: own.digest, HTTP: l.HTTP}
	if q.BrokersDigest != own.brokers.Digest {
		a.Brokers = &own.brokers
	}
	if len(q.About) > 0 {
		node := loan.Node{State: state, LastHeard: l.LastHeard(), Timeout: l.Timeout}
		a.Reports = loan.Lend(node, q.About, l.digests.group)
	}
	if l.Prober != nil {
		a.Probes = l.Prober.Reports(q.Masters)
	}
	if q.AlertsVersion != "" {
		if report := l.Alerts(); report.Version() != q.AlertsVersion {
			a.Alerts = report
		}
	}
	return json.Marshal(a)
}
