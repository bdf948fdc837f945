package peers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/projections"
	"github.com/routelog/routelog/server/internal/peers/loan"
)

// imageHeader tells an image from other bytes, many of which would decode as empty tables.
const imageHeader = "routelog tables\n"

// A node with more than this is read as a client would read it.
const (
	maxImageEntries  = 32 << 20 // summed over the topics
	maxImageMappings = 2000     // of one topic
)

// settingsOf returns the part of the tables that no route shows. Its groups are those that are wiped, and its brokers
// those that are borrowed.
func settingsOf(s *projections.State) *event.Tables {
	t := &event.Tables{
		Brokers:    loansOf(s),
		Switches:   s.Switches(),
		Namespaces: s.Namespaces(),
		Suspicions: slices.Collect(s.Suspicions()),
		Drains:     slices.Collect(s.Drains()),
	}
	for g := range s.Groups() {
		if g.Wiped {
			t.Groups = append(t.Groups, g.Group)
		}
	}
	return t
}

func loansOf(s *projections.State) []event.Live {
	return slices.DeleteFunc(slices.Collect(s.Brokers()), func(live event.Live) bool { return live.Lender == "" })
}

func encodeImage(t *event.Tables) ([]byte, error) {
	image := t.Append([]byte(imageHeader))
	if len(image) > maxAnswer {
		return nil, fmt.Errorf("the tables take more than %d MiB", maxAnswer>>20)
	}
	return image, nil
}

func parseImage(body []byte) (*event.Tables, error) {
	encoded, ok := bytes.CutPrefix(body, []byte(imageHeader))
	if !ok {
		return nil, errors.New("it holds no tables")
	}
	if len(body) > maxAnswer || countFields(encoded) > maxAnswerValues {
		return nil, errors.New("its tables are too large")
	}
	t, err := event.DecodeTables(encoded)
	if err != nil {
		return nil, err
	}
	return t, checkImage(t)
}

func countFields(message []byte) (count int) {
	for {
		_, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return count
		}
		message = message[size:]
		count++
	}
}

// checkImage bounds what the image takes once it is a State: many topics can share one long row.
func checkImage(t *event.Tables) error {
	entries := 0
	for _, topic := range t.Topics {
		entries += len(t.Rows[topic.Row])
		if entries > maxImageEntries {
			return fmt.Errorf("its topics have more than %d queue entries", maxImageEntries)
		}
	}
	mappings := map[string]int{}
	for _, m := range t.Mappings {
		mappings[m.Topic]++
		if mappings[m.Topic] > maxImageMappings {
			return fmt.Errorf("a topic has more than %d static mappings", maxImageMappings)
		}
	}
	var brokers []event.Broker
	for _, live := range t.Brokers {
		brokers = append(brokers, live.Broker)
	}
	return loan.CheckBrokers(brokers)
}

func (r *reader) readImage(ctx context.Context, p part) (*event.Tables, error) {
	reply, err := r.do(ctx, question{Part: p}.request())
	if err != nil {
		return nil, err
	}
	t, err := parseImage(reply.Body)
	if err != nil {
		return nil, unreadableError{err}
	}
	return t, nil
}

// unreadableError is an answer to the exchange that makes no sense.
type unreadableError struct{ error }
