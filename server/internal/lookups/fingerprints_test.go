package lookups

import (
	"fmt"
	"testing"

	"github.com/routelog/routelog/server/internal/routes"
)

// There are more routes than slots, so that they take each other's places.
func TestASharedFingerprintIsThatOfTheCallersOwnRoute(t *testing.T) {
	r := newRig(t)
	ways := []routes.Options{{}, {BareKeys: true}, {QuoteEpoch: true}, {Zone: "east"}, {Zone: "west"}}
	for revision := range 2 {
		r.set("changed", fmt.Sprint(revision))
		for topic := range 10_000 {
			for way, options := range ways {
				body := fmt.Append(nil, revision, topic, way)
				answer := &Answer{Topic: fmt.Sprint(topic), Options: options, State: r.state, Body: body}
				first := r.fingerprints.of(answer)
				again := r.fingerprints.of(answer)
				if want := FingerprintOf(body); first != want || again != want {
					t.Fatalf("%+v has the fingerprints %d and %d, want %d", answer, first, again, want)
				}
			}
		}
	}
}
