//go:build apache && unix

package apachetest

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/routelog/routelog/server/internal/servertest"
	"github.com/routelog/routelog/server/remoting"
)

// The oldest and the newest broker that are probed, and the last one that takes a blank topic.
const (
	oldestBroker     = "4.0.0-incubating"
	blankTopicBroker = "4.6.0"
	newestBroker     = "5.5.1"
)

var oldBrokerSettings = []string{
	"mapedFileSizeCommitLog=16777216", "mapedFileSizeConsumeQueue=200000", // as old releases spell them
	"transactionCheckInterval=3600000", // the first check creates a topic
}

// must asks a broker, in a language that all releases know.
func (s *javaServer) must(req *remoting.Frame) *remoting.Frame {
	req.Language = "JAVA"
	return dial(s.t, s.addr).Must(req)
}

// brokerContents is what a send can leave in a broker.
type brokerContents struct {
	Topics   []string
	Messages int
}

func (s *javaServer) contents() brokerContents {
	const getAllTopicConfig = 21
	var body struct{ TopicConfigTable map[string]json.RawMessage }
	servertest.Check(s.t, json.Unmarshal(s.must(remoting.NewRequest(getAllTopicConfig)).Body, &body))
	return brokerContents{Topics: slices.Sorted(maps.Keys(body.TopicConfigTable)), Messages: s.storedMessages()}
}

func (s *javaServer) storedMessages() (count int) {
	files, err := filepath.Glob(filepath.Join(s.home, "store", "commitlog", "*"))
	servertest.Check(s.t, err)
	messageMagic := []byte{0xda, 0xa3, 0x20, 0xa7}
	for _, file := range files {
		count += bytes.Count([]byte(readFile(s.t, file)), messageMagic)
	}
	return count
}

// createBlankTopic sends what makes a broker before 4.6.1 create the topic "", and store a message in it.
func (s *javaServer) createBlankTopic() {
	send := remoting.NewRequest(310,
		"a", "test", "b", "", "c", "broker-a", "d", "1", "e", "0", "f", "0", "g", "0", "h", "0")
	send.Body = []byte(" ")
	s.must(send)
}

func TestProbesCreateAndStoreNothing(t *testing.T) {
	t.Parallel()
	for _, version := range []string{oldestBroker, "4.5.0", blankTopicBroker, newestBroker} {
		t.Run(version, func(t *testing.T) {
			node := startRoutelog(t, "--failover", "off")
			broker := startBroker(t, version, node.addr, "broker-a", oldBrokerSettings...)
			node.awaitPerm("broker-a", "broker-a", 7)

			probeAndCompare := func() {
				t.Helper()
				before := broker.contents()
				troubles := broker.troublesDuring(func() {
					node.Kill()
					node.Flags = []string{"--suspect-after", "1s"}
					node.Start()
					node.awaitGoodProbes(12)
				})
				servertest.Equal(t, broker.contents(), before)
				if len(troubles) > 0 {
					t.Errorf("the broker logged:\n%s", strings.Join(troubles, "\n"))
				}
			}
			probeAndCompare()

			if version != newestBroker {
				logged := readFile(t, filepath.Join(broker.home, "broker.log"))
				warnings := strings.Count(logged, "WARN the topic  not exist")
				if warnings < 1 || warnings > 4 {
					t.Errorf("the broker logged %d warnings about the probe's topic", warnings)
				}

				// This also shows that contents sees both kinds of harm.
				broker.createBlankTopic()
				harmed := broker.contents()
				servertest.Equal(t, harmed.Topics[0], "")
				servertest.Equal(t, harmed.Messages, 1)
				probeAndCompare()
			}

			broker.Freeze()
			node.awaitDoctor("broker-a/0", "fails its probes")
			broker.Signal(syscall.SIGCONT)
		})
	}
}
