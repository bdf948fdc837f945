package registry

import (
	"strings"
	"testing"
)

func TestATopicIsMarkedByTheSecondWholeRegistrationWithoutIt(t *testing.T) {
	// Each body is its data version and its topics. The broker first registers A to F.
	for name, c := range map[string]struct{ bodies, marked string }{
		"one whole body":                  {bodies: "2ABCDE"},
		"two whole bodies":                {bodies: "2ABCDE 2ABCDE", marked: "F"},
		"whole bodies of a busy broker":   {bodies: "2ABCDE 3G 3ABCDEG", marked: "F"},
		"most topics deleted":             {bodies: "2AB 2AB", marked: "CDEF"},
		"named in between":                {bodies: "2ABCDE 3F 3ABCDE"},
		"named again":                     {bodies: "2ABCDE 2ABCDE 3ABCDEF"},
		"one topic at a time":             {bodies: "2A 2A 2A"},
		"the same partial body twice":     {bodies: "2AB 3AB"},
		"large partial bodies":            {bodies: "2GHIJKLMN 3OPQRSTUVWXYZ0123"},
		"split bodies":                    {bodies: "1AB 1CD 1EF 1AB 1CD 1EF 1AB"},
		"a large piece and a small piece": {bodies: "1ABCDE 1F 1ABCDE 1F"},
		"split bodies without a topic":    {bodies: "2AB 2CD 2E 2AB", marked: "F"},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, n *node) {
				broker := n.connect()
				for body := range strings.FieldsSeq("1ABCDEF " + c.bodies) {
					r := registration("a", strings.Split(body[1:], "")...)
					r.Lease.DataVersion.Counter = int64(body[0])
					broker.do(r)
				}
				var marked string
				for topic, entry := range n.State().EntriesOf("a") {
					if entry.Unnamed {
						marked += topic
					}
				}
				if marked != c.marked {
					t.Errorf("marked %q, want %q", marked, c.marked)
				}
			})
		})
	}
}
