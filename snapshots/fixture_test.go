package snapshots

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routelog/routelog/eventlog"
	"github.com/routelog/routelog/eventlog/event"
)

var newFixture = flag.Bool("new-fixture", false, "write the fixture of the present format, unless it exists")

// fixtures holds, for each format, the hash of the last event and the digest of the tables there.
// Users have such files, so neither a line here nor a fixture ever changes.
var fixtures = map[int]struct{ hash, digest string }{
	1: {"33a0f816d6d001220e37ceb348e80fa44214ad2f5ef6475797aa1714c50f5940", "e0463cd1ec07fc2afff059eaa6178cc4fac740a54dc263b03a3bd9018fb66855"},
	2: {"4836280d57d544f3167ccca1b9204762435fe01a858cec9e3e2fc8c619f567b7", "64f6707afc5a6730d93eaaa20d433070647ad1b553af561d36b5f6def760507c"},
	3: {"238d1c44d40404b89a90afe8c3ac308e712dbb317723f1d634d2b52dabeae971", "0ebfc36e04a3708fb1c18a05efde34c5db3caf282c343b03ef1eca22fb1e30ec"},
}

func fixtureDir(format int) string { return filepath.Join("testdata", fmt.Sprint("format", format)) }

// writeFixture leaves a directory that was trimmed and then killed, with every kind of event, and its backup.
func writeFixture(t *testing.T, to string) {
	must(t, os.Mkdir(to, 0o755))
	n := open(t, t.TempDir(), Options{Node: "ns-1"})
	events, live := randomHistory(1, 400)
	for _, cut := range [][2]int{{0, 40}, {40, 300}, {300, len(events)}} {
		n.seal()
		must(t, n.Append(events[cut[0]:cut[1]], live[cut[1]]))
	}
	n.record(&event.Rebased{Reason: event.RebaseGap, Tables: *n.Head().State.Tables()}, joined(9, 100), put("large", strings.Repeat("v", 5000)))
	n.record(sharing(9))
	n.record(thirdFormatEvents()...)
	n.settle()
	must(t, n.keeper.trim(n.log.Segments(), "for the fixture"))
	must(t, os.CopyFS(filepath.Join(to, "data"), os.DirFS(string(n.dir))))
	must(t, os.WriteFile(filepath.Join(to, "backup"), n.backup(), 0o644))
	t.Logf("hash %s, digest %s", n.Head().Position.Hash, n.Head().State.Digest())
}

// thirdFormatEvents has each kind and field that came with format 3, and a return that is stored as repeats.
func thirdFormatEvents() []event.Payload {
	firstSeen := time.UnixMilli(1_700_000_000_000).UTC()
	master := joined(10, 1000)
	master.Lease = &event.Lease{From: "127.0.1.1", FirstSeen: firstSeen}
	master.Topics.Writes[0].Entry.Reported.OrderUnknown = true
	master.LeftOut = []event.LeftOut{{Cause: event.LeftOutBlank, Count: 1, Reason: "the name is empty"}}

	contest := event.Contest{Namesake: master.Broker, Master: master.Broker, Since: firstSeen, MasterFirstSeen: firstSeen}
	contest.Namesake.Addr = "127.0.9.1:10911"
	contest.Proven = true
	return []event.Payload{
		master,
		&event.Contested{Contest: contest},
		&event.Refused{Code: 103, Broker: contest.Namesake, Sitting: master.Broker.Addr},
		left(10, 1000),
		master,
		new(put("large", strings.Repeat("v", 5000)).AsRepeat()),
	}
}

func TestEveryFormatStillOpens(t *testing.T) {
	if *newFixture && !exists(fixtureDir(eventlog.Format)) {
		writeFixture(t, fixtureDir(eventlog.Format))
	}
	for version := 1; version <= eventlog.Format; version++ {
		backup, err := os.ReadFile(filepath.Join(fixtureDir(version), "backup"))
		must(t, err)
		restored := t.TempDir()
		_, err = Restore(t.Context(), bytes.NewReader(backup), restored)
		must(t, err)
		for what, dir := range map[string]string{"directory": copyDir(t, filepath.Join(fixtureDir(version), "data")), "backup": restored} {
			n, want := open(t, dir, Options{}), fixtures[version]
			if head := n.Head(); head.Position.Hash.String() != want.hash || head.State.Digest().String() != want.digest || n.Node() != "ns-1" {
				t.Fatalf("the %s of format %d gives node %q, %+v, digest %s", what, version, n.Node(), head.Position, head.State.Digest())
			}
			var kinds []event.Kind
			for e, err := range n.log.Events(0, n.log.Last().Seq) {
				must(t, err)
				kinds = append(kinds, e.Kind())
			}
			if slices.Sort(kinds); len(slices.Compact(kinds)) < 17 || n.Head().State.Group("broker-9").TopicCount() != 100 {
				t.Errorf("the %s of format %d lacks kinds of event, or topics", what, version)
			}
			if shared := n.Head().State.Group("broker-109") != nil; shared != (version >= 2) {
				t.Errorf("the %s of format %d: two names on one address: %v", what, version, shared)
			}
			if contested := len(n.Head().State.ContestsOver("broker-10")) == 1; contested != (version >= 3) {
				t.Errorf("the %s of format %d: a contest: %v", what, version, contested)
			}
			n.record(put("k", "v"))
			whole(t, n.Store)
			if got := n.formats(); got != [2]int{eventlog.Format, eventlog.Format} {
				t.Errorf("the %s of format %d is written on in formats %v", what, version, got)
			}
		}
	}
}
