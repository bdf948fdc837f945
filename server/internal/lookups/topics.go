package lookups

import (
	"hash/maphash"
	"strings"
	"sync"
)

// topicHash stands for a topic's name. The seed is random, so no caller can choose two names with one hash.
type topicHash uint64

var seed = maphash.MakeSeed()

func hashOf(topic string) topicHash { return topicHash(maphash.String(seed, topic)) }

// topicNames has the name of each topic that some client polls. A poll then holds no pointer for the garbage
// collector to follow.
type topicNames struct {
	mu     sync.Mutex // guards byHash, and is taken after a client's own
	byHash map[topicHash]topicName
}

type topicName struct {
	text  string
	polls int
}

func (t *topicNames) addPoll(hash topicHash, topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := t.byHash[hash]
	if name.polls == 0 {
		name.text = strings.Clone(topic) // the original holds on to a whole header
	}
	name.polls++
	t.byHash[hash] = name
}

func (t *topicNames) dropPoll(hash topicHash) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name := t.byHash[hash]
	name.polls--
	if name.polls == 0 {
		delete(t.byHash, hash)
	} else {
		t.byHash[hash] = name
	}
}

// Polls reports whether some client has lately asked for a topic.
func (r *Recorder) Polls(topic string) bool { return r.topics.of(hashOf(topic)) != "" }

// PollsAny reports whether some client has lately asked for one of the topics. It costs far less than Uses.
func (r *Recorder) PollsAny(topics map[string]bool) bool {
	for topic := range topics {
		if r.Polls(topic) {
			return true
		}
	}
	return false
}

func (t *topicNames) of(hash topicHash) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byHash[hash].text
}
