package projections_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the expected output in testdata")

// TestStories runs testdata/*.txt. A step is a command, a line of "----" and what came of it; steps are
// separated by blank lines, and may begin with # comments.
func TestStories(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s := &story{t: t, state: projections.Empty(), now: time.Unix(1_800_000_000, 0)}
			var steps []string
			for step := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
				input, _, _ := strings.Cut(step, "\n----")
				steps = append(steps, input+"\n----\n"+s.run(input[strings.LastIndex(input, "\n")+1:])+"\n")
			}
			got := strings.Join(steps, "\n")
			if *rewrite {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(text), got); diff != "" {
				t.Errorf("(-want +got); -rewrite accepts it:\n%s", diff)
			}
		})
	}
}

type story struct {
	t     *testing.T
	state *projections.State
	now   time.Time
	args  map[string]string
}

func (s *story) run(line string) string {
	words := strings.Fields(line)
	s.args = map[string]string{"cluster": "prod", "name": "a", "addr": "A"}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		s.args[key] = value
	}
	switch words[0] {
	case "route":
		return s.route(words[1])
	case "tables":
		return s.tables()
	}
	s.now = s.now.Add(time.Duration(s.number("after")) * time.Second)
	var lines []string
	for _, data := range projections.Decide(s.state, s.command(words[0])) {
		e := event.Event{Time: s.now, Data: data}
		s.state, lines = projections.Apply(s.state, e), append(lines, describe(e))
	}
	if lines == nil {
		return "nothing"
	}
	return strings.Join(lines, "\n")
}

func (s *story) has(key string) bool { _, ok := s.args[key]; return ok }

func (s *story) number(key string) int64 {
	n, err := strconv.ParseInt(s.args[key], 10, 64)
	if err != nil && s.has(key) {
		s.t.Fatal(err)
	}
	return n
}

func (s *story) list(key string) []string {
	return strings.FieldsFunc(s.args[key], func(r rune) bool { return r == ',' })
}

// configs reads name or name:queues, comma-separated.
func (s *story) configs(key string) []projections.TopicConfig {
	var configs []projections.TopicConfig
	for _, item := range s.list(key) {
		name, count, _ := strings.Cut(item, ":")
		n, err := strconv.Atoi(count)
		if err != nil {
			n = 4
		}
		configs = append(configs, projections.TopicConfig{Name: name, Queues: event.Queues{Read: int32(n), Write: int32(n), Perm: 6, Ordered: slices.Contains(s.list("ordered"), name)}})
	}
	return configs
}

func (s *story) command(verb string) projections.Command {
	b := event.Broker{Cluster: s.args["cluster"], Name: s.args["name"], ID: s.number("id"), Addr: s.args["addr"]}
	switch verb {
	case "register":
		c := projections.Register{
			Broker: b, Modern: !s.has("v4"), ActingMaster: s.has("acting"), StickyWipe: s.has("sticky"),
			Topics: s.configs("topics"), Unnamed: s.list("unnamed"), Share: s.has("share"),
			Lease: event.Lease{DataVersion: event.DataVersion{Counter: s.number("dv"), StateVersion: s.number("sv")}},
		}
		for _, topic := range s.list("static") {
			c.Mappings = append(c.Mappings, event.Mapping{Topic: topic, BName: b.Name, Epoch: s.number("epoch")})
		}
		return c
	case "heartbeat":
		return projections.Heartbeat{Holder: projections.HolderOf(b)}
	case "expire":
		return projections.Expire{Holder: projections.HolderOf(b), Name: b.Name}
	case "close-named":
		return projections.Close{Reason: event.ReasonClosed, Brokers: []event.Broker{b}}
	case "unregister":
		return projections.Unregister{Broker: b}
	case "close":
		c := projections.Close{Reason: event.ReasonClosed, Spare: s.has("spare")}
		for _, addr := range s.list("addr") {
			for _, live := range s.state.BrokersAt(b.Cluster, addr) {
				c.Brokers = append(c.Brokers, live.Broker)
			}
		}
		return c
	case "register-topic":
		c := projections.RegisterTopic{Topic: s.args["topic"], StickyWipe: s.has("sticky")}
		for _, q := range s.configs("groups") {
			c.Queues = append(c.Queues, projections.GroupQueues{Group: q.Name, Queues: q.Queues})
		}
		return c
	case "delete":
		return projections.DeleteTopic{Topic: s.args["topic"], Cluster: s.args["from"]}
	case "retract":
		return projections.Retract{Broker: b, Topics: s.list("topics"), Mappings: s.list("static")}
	case "wipe":
		return projections.WipeWrite{Group: b.Name}
	case "add-write":
		return projections.AddWrite{Group: b.Name}
	case "suspect":
		return projections.Suspect{Suspicion: event.Suspicion{Broker: b, Restraint: event.Restraint(s.args["restraint"]), Exempt: s.list("exempt")}}
	case "clear":
		return projections.Clear{Broker: b, Reason: event.ClearAnswered}
	case "drain":
		return projections.Drain{Group: b.Name, Reason: s.args["reason"], Force: s.has("force"), Now: s.now}
	case "undrain":
		return projections.Undrain{Group: b.Name}
	case "order":
		return projections.PutKV{Namespace: projections.OrderNamespace, Key: s.args["topic"], Value: "a:4"}
	case "config":
		var c projections.UpdateConfig
		for _, key := range s.list("on") {
			c.Set = append(c.Set, event.Pair{Key: key, Value: "true"})
		}
		return c
	case "start":
		c := projections.Start{Configured: event.DefaultSwitches(), Now: s.now, MaxAge: time.Duration(s.number("max-age")) * time.Second}
		c.Configured.OrderMessageEnable = s.has("orderMessageEnable")
		return c
	}
	s.t.Fatalf("no command %q", verb)
	return nil
}

func (s *story) route(topic string) string {
	var lines []string
	for e := range s.state.Entries(topic).All() {
		g := s.state.Group(e.Group)
		line := fmt.Sprintf("%s queues=%d perm=%d", e.Group, e.Reported.Read, e.Perm)
		for _, m := range g.Members {
			line += fmt.Sprintf(" %d:%s", m.ID, m.Addr)
		}
		lines = append(lines, line+when(e.Wiped, " wiped")+when(e.Withheld, " withheld")+when(e.Unnamed, " unnamed")+when(s.state.Promotes(topic, g, e.Perm), " acting"))
	}
	if lines == nil {
		lines = []string{"no route"}
	}
	for _, m := range s.state.Mappings(topic) {
		lines = append(lines, fmt.Sprintf("mapping %s epoch=%d", m.BName, m.Epoch))
	}
	return strings.Join(lines, "\n")
}

func (s *story) tables() string {
	text := fmt.Sprintf("clusters=%v topics=%d", s.state.Clusters(), s.state.TopicCount())
	for live := range s.state.Brokers() {
		text += "\n" + who(live.Broker) + when(live.Recovered, " recovered")
	}
	return text
}

func when(ok bool, text string) string {
	if ok {
		return text
	}
	return ""
}

func who(b event.Broker) string { return fmt.Sprintf("%s/%d@%s", b.Name, b.ID, b.Addr) }

func each(prefix string, names []string) string {
	return when(len(names) > 0, " "+prefix+strings.Join(names, " "+prefix))
}

func removals(removed ...event.Removal) (text string) {
	for _, r := range removed {
		text += " -" + who(r.Broker) + when(r.Last, "(last)") + when(r.ReadOnly, "(read-only)")
	}
	return text
}

func changes(c event.TopicChange) (text string) {
	for _, w := range c.Writes {
		text += each("+", w.Topics)
	}
	for _, m := range c.Mappings {
		text += " +mapping:" + m.Topic
	}
	return text + each("-", c.Removed) + when(c.Lifted > 0, fmt.Sprint(" lifted=", c.Lifted))
}

func describe(e event.Event) string {
	text := string(e.Kind())
	switch d := e.Data.(type) {
	case *event.Registered:
		text += " " + who(d.Broker) + when(d.Joined, " joined") + when(d.Shared, " shared") + when(d.Clash != "", " clash="+d.Clash) + removals(d.Replaced...) + changes(d.Topics)
	case *event.Unregistered:
		text += removals(d.Removal) + when(d.Unknown, " unknown")
	case *event.Expired:
		text += removals(d.Removal)
	case *event.Closed:
		text += removals(d.Removed...) + when(len(d.Kept) > 0, fmt.Sprint(" kept=", len(d.Kept)))
	case *event.Refused:
		text += ": " + d.Reason
	case *event.TopicAdded:
		text += changes(d.Topics)
	case *event.TopicRemoved:
		text += each("-", d.Groups)
	case *event.Retracted:
		text += each("-", d.Topics) + each("-mapping:", d.Mappings)
	case *event.Suspected:
		text += " " + who(d.Broker) + when(d.Revised, " revised") + when(d.Restraint != "", " "+string(d.Restraint)) + changes(d.Topics)
		text += fmt.Sprintf(" withheld=%d last=%d ordered=%d", d.Withheld, d.LastWritable, d.Ordered)
	case *event.Drained:
		text += " " + d.Group + when(d.Reason != "", " reason="+d.Reason)
	case *event.Started:
		text += when(d.Switches.OrderMessageEnable, " orderMessageEnable")
	}
	return text + when(e.Quiet(), " (quiet)")
}
