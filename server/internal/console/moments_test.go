//go:build browser

package console_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server"
	"github.com/routelog/routelog/server/history"
	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

const urlTime = "2006-01-02T15:04:05.000Z"

var masterA, slaveA, masterB = servertest.Broker("broker-a", 0, 1), servertest.Broker("broker-a", 1, 2), servertest.Broker("broker-b", 0, 3)

// incident is a node on which a master died, a group was wiped, a topic was deleted and the master returned.
type incident struct {
	*servertest.Node
	calm, died, wiped, deleted, back history.Event
}

// playIncident starts a node whose event log holds the incident: a step every five seconds, from a minute ago.
func playIncident(t *testing.T) *incident {
	began := time.Now().Add(-time.Minute)
	at := func(seconds time.Duration) time.Time { return began.Add(seconds * time.Second) }
	slave := event.Broker{Cluster: "prod", Name: "broker-a", ID: 1, Addr: slaveA.Addr}
	other := event.Broker{Cluster: "prod", Name: "broker-b", Addr: masterB.Addr}

	past := newPast(t, began)
	calm := past.do(at(1),
		joins(oldMaster, "orders", "refunds"),
		joins(slave, "orders", "refunds"),
		joins(other, "orders", "payments"))
	died := past.do(at(5), projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{oldMaster}})
	past.caller = event.Caller{Addr: "127.0.0.1:40000", Language: "JAVA"}
	wiped := past.do(at(10), projections.WipeWrite{Group: "broker-b"})
	deleted := past.do(at(15), projections.DeleteTopic{Topic: "payments"})
	past.caller = event.Caller{}
	back := past.do(at(20), joins(oldMaster, "orders", "refunds"))
	past.do(time.Now(), projections.Stop{})

	n := past.start(func(c *server.Config) { c.BrokerTimeout = time.Hour })
	for _, b := range []remoting.Broker{masterA, slaveA, masterB} {
		n.Dial().Must(b.Heartbeat())
	}
	events := n.Events()
	return &incident{
		Node:    n,
		calm:    events[calm-1],
		died:    events[died-1],
		wiped:   events[wiped-1],
		deleted: events[deleted-1],
		back:    events[back-1],
	}
}

func (in *incident) url(format string, args ...any) string {
	return in.HTTPURL + "/#" + fmt.Sprintf(format, args...)
}

func exactly(e history.Event) string { return fmt.Sprintf("^%d$", e.Seq) }

// between waits until a name in the URL is a time from one event up to another.
func (p *page) between(name string, from, to history.Event) {
	p.t.Helper()
	servertest.Eventually(p.t, func() error {
		text := p.place(name, `Z$`)
		if at, err := time.Parse(time.RFC3339, text); err != nil || at.Before(from.Time) || !at.Before(to.Time) {
			return fmt.Errorf("%s is %s, want from %v to %v", name, text, from.Time, to.Time)
		}
		return nil
	})
}

// still returns the URL of a timeline that holds the incident and no longer moves with the present.
func (in *incident) still() string {
	end := in.Status().First.Time.Add(30 * time.Second)
	return in.url("span=30s&end=%s", end.Format(time.RFC3339Nano))
}

func TestClickShowsThatMomentInEveryView(t *testing.T) {
	in := playIncident(t)
	p := open(t, in.still())
	p.sees("#view tbody tr", `^broker-b .* wiped on 1 of 1 topic \| broker-a .* master .* \| broker-a .* slave 1 `)
	p.sees("#health", "now")
	p.await(`[...document.querySelectorAll('.lane')].map(l => [...l.querySelectorAll('i')].map(i => i.className).join(' ')).join(', ')`,
		"^mark mark, master gone master, slave, master wiped$")

	p.click("#lanes .lane:last-child .master", "") // broker-b, before its wipe
	p.between("at", in.calm, in.wiped)
	p.click("#lanes .mark:last-child", "") // the wipe
	p.place("at", exactly(in.wiped))
	p.sees("#view tbody tr", `^broker-a 127.0.1.1:10911 prod lost .*lost its connection.* \| broker-a .* group has no master \| broker-b .* wiped on 2 of 2`)
	p.keep("brokers")

	p.click("#tabs a", "Topics")
	p.sees(".finder li", `^orders not writable \| payments not writable \| refunds not writable$`)
	p.click(".finder a", "orders")
	p.sees(".summary", "Producers cannot send to it")
	p.sees("[data-key=route] tbody tr", `^broker-a no master 127.0.1.2:10911 4 4 6: read, write \| broker-b 127.0.1.3:10911 4 4 4: read$`)

	p.click("#tabs a", "Events")
	p.sees("#view tbody tr", fmt.Sprintf(`^%d \S+ perm.wiped .* \| %d \S+ channel.closed `, in.wiped.Seq, in.died.Seq))
	p.keep("events")

	p.click("#lanes .lane:nth-child(2) .master", "", chromedp.ButtonModifiers(chromedp.ModifierShift))
	p.place("view", "diff")
	p.between("from", in.calm, in.died)
	const changes = `^removed brokerAddrTable broker-a/0 127.0.1.1:10911 \| changed topicQueueTable broker-b .*perm 6 .*perm 4, wiped orders ?payments$`
	p.sees("#view tbody tr", changes)
	p.keep("diff")

	p.visit(eval[string](p, "location.href"))
	p.sees("#view tbody tr", changes)
	p.click("#view a", "Compare that moment with now")
	p.sees("#view tbody tr", `^added brokerAddrTable broker-a/0 .*removed topicQueueTable routes a route payments$`)
	p.click("#view a", "payments")
	p.sees(".detail h2, .summary", `^payments no route \| .*It was deleted from broker-b by 127\.`)
	p.click(".findings a", "Event")
	p.place("at", exactly(in.deleted))
}

func TestDragMovesTheViewsAndIsOneStepBack(t *testing.T) {
	in := playIncident(t)
	p := open(t, in.still()+"&view=topics&topic=refunds")
	start, over, end := p.middle("#lanes .master", ""), p.middle("#lanes .gone", ""), p.middle("#lanes .gone + .master", "")
	p.mouse(input.DispatchMouseEventTypeMouseMoved, over)
	p.sees("#readout", `^broker-a gone from [\d-]+ [\d:]+, for [\d.]+s: connection closed`)
	p.mouse(input.DispatchMouseEventTypeMousePressed, start)
	p.between("at", in.calm, in.died)
	p.mouse(input.DispatchMouseEventTypeMouseMoved, over)
	p.sees(".summary", "0 to write")
	p.mouse(input.DispatchMouseEventTypeMouseMoved, point{end.X, end.Y + 300}) // out of the timeline
	p.mouse(input.DispatchMouseEventTypeMouseReleased, point{end.X, end.Y + 300})
	p.sees(".summary", "4 to write")
	p.sees("#when", fmt.Sprintf("ago, event %d$", in.back.Seq))
	eval[chromedp.Void](p, "history.back()")
	p.place("at", "^$")
}

func TestKeyboardAlone(t *testing.T) {
	in := playIncident(t)
	p := open(t, in.url(""))
	p.sees("#view tbody tr", "broker-a")
	p.sees("#lanes", "broker-a") // the timeline takes keys once it is drawn
	p.press("[")
	p.place("at", `^\d+$`)
	p.press("g", fmt.Sprint(in.back.Seq), kb.Enter)
	p.place("at", exactly(in.back))
	p.press(kb.Escape, "[[")
	p.place("at", exactly(in.wiped))
	p.press("]")
	p.place("at", exactly(in.deleted))
	p.press("[", "/", "REF")
	p.sees(".finder li", "^refunds not writable$")
	p.press(kb.ArrowDown, kb.Enter)
	p.sees(".suspect", "broker-a has no master")
	p.press("l")
	p.sees(".summary", "4 to write")
	p.await("document.activeElement.innerText", "^refunds") // the list was redrawn around the focus

	p.press("/", "paymnts", kb.Enter)
	p.sees(".detail h2", "^paymnts no route$")
	p.press(kb.Escape, "t", kb.Home)
	first := in.Events()[0]
	p.place("at", first.Time.Format(urlTime))
	p.press(kb.ArrowRight)
	first.Time = first.Time.Add(time.Millisecond)
	p.between("at", first, in.back)
	p.press(kb.ArrowLeft, kb.ArrowLeft)
	p.place("at", in.Events()[0].Time.Format(urlTime))
	p.press(kb.End)
	p.await("chart.ariaValueText", "^live$")
	p.press("-")
	p.place("span", "^6h$")

	for i, view := range []string{"Brokers", "Topics", "Diff", "Events", "Peers", "Findings", "Clients", "Incidents"} {
		p.press(strconv.Itoa(i + 1))
		p.sees("#tabs [aria-current]", "^"+view+"$")
	}
	p.press("5")
	p.sees("#view", "no peers")
	p.press("?")
	p.sees("#help", "Previous or next change")
	p.keep("help")
	p.press(kb.Escape, "t", kb.Tab, kb.Enter)
	p.place("view", "^brokers$")
}

func TestTypedMoments(t *testing.T) {
	in := playIncident(t)
	p := open(t, "about:blank")
	p.emulate("dark", "Asia/Kathmandu")
	p.visit(in.url("view=topics&topic=orders"))
	p.sees(".summary", "orders")
	zone := time.FixedZone("", (5*60+45)*60)
	for _, c := range []struct{ typed, want string }{
		{in.died.Time.In(zone).Format("15:04:05.000"), in.died.Time.Format(urlTime)},
		{in.wiped.Time.In(zone).Format("2006-01-02 15:04:05.000"), in.wiped.Time.Format(urlTime)},
		{in.calm.Time.Format(time.RFC3339Nano), in.calm.Time.Format(urlTime)},
		{"now", "^$"},
		{"1s", `^\d{4}-.*Z$`}, // an age would mean something else to a link's reader
		{in.died.ID.String(), exactly(in.died)},
		{fmt.Sprint(in.wiped.Seq), exactly(in.wiped)},
	} {
		p.press(kb.Escape, "g", c.typed, kb.Enter)
		p.place("at", c.want)
	}
	p.await("at.value", "^"+regexp.QuoteMeta(in.wiped.Time.In(zone).Format("2006-01-02 15:04:05.000 -07:00"))+"$")
	p.sees(".suspect", "wiped")
	p.keep("dark")

	for typed, want := range map[string]string{"teatime": "unreadable", "999": "in the future; history runs from event 1", "2001-02-03": "before this history"} {
		p.press(kb.Escape, "g", typed, kb.Enter)
		p.sees("#said", want)
		p.place("at", exactly(in.wiped))
	}

	// What was shown for another moment must not pass for one that is refused.
	eval[chromedp.Void](p, `location.hash = 'view=topics&topic=orders&at=999&span=junk&end=junk'`)
	p.sees("#failure", "in the future")
	p.sees(".summary, .finder li", "^$")
	p.click("#live", "")
	p.sees("#failure, .summary", "^orders is routed")
	p.click("#copy", "")
	p.place("at", "Z$")
}

func TestTimelineGoesToTheLinkedMoment(t *testing.T) {
	in := playIncident(t)
	p := open(t, in.url("span=5s&at=%d", in.calm.Seq))
	p.place("end", "Z$")
	p.await("!cursor.hidden", "true")
	p.await(`(later.ariaDisabled === 'true' || later.click(), later.ariaDisabled)`, "true") // the reader may still look elsewhere
	p.await("cursor.hidden", "true")
	p.place("end", "^$")
	p.place("at", exactly(in.calm))
}
