package remoting

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
)

// maxAttributes is the most bytes that one topic's attributes take in a Registration.
const maxAttributes = 256

// topicTraits is what a topic's configuration says beside its name and its numbers.
type topicTraits struct {
	order        bool
	attributeSet int32
	orderedType  bool
}

// AttributesOf returns the attributes of one of the registration's topics, as a JSON object.
func (r *Registration) AttributesOf(t TopicConfig) string {
	if t.AttributeSet == 0 {
		return "{}"
	}
	return r.AttributeSets[t.AttributeSet-1]
}

// trait passes over a topic's member, and notes it if it is the order flag or the attributes.
func (p *registrationParser) trait(key string, traits *topicTraits) {
	p.peek()
	start := p.at
	p.skip()
	if p.err != nil {
		return
	}
	value := p.in[start:p.at]
	switch key {
	case "order":
		traits.order = strings.Trim(value, `"`) == "true"
	case "attributes":
		read := p.readAttributes(value)
		read.order = traits.order
		*traits = read
	}
}

// readAttributes takes a topic's attributes as JSON. Many topics have the same ones, so it reads each text once.
func (p *registrationParser) readAttributes(text string) topicTraits {
	if text == "" || text == "{}" {
		return topicTraits{}
	}
	traits, known := p.attributes[text]
	if known {
		return traits
	}

	var values map[string]string
	_ = json.Unmarshal([]byte(text), &values) // attributes that cannot be read must not refuse a broker
	if len(values) > 0 {
		sorted, _ := json.Marshal(values) // a map of strings always encodes
		if len(sorted) > maxAttributes {
			sorted = fmt.Appendf(nil, `{"sha256":"%.8x"}`, sha256.Sum256(sorted))
		}
		p.spend(len(sorted))
		p.AttributeSets = append(p.AttributeSets, string(sorted))
		traits.attributeSet = int32(len(p.AttributeSets))
	}
	// LITE topics are hashed over the writable queues, and MIXED ones can carry message groups.
	messageType := values["message.type"]
	traits.orderedType = messageType == "FIFO" || messageType == "LITE" || messageType == "MIXED"

	if p.attributes == nil {
		p.attributes = map[string]topicTraits{}
	}
	p.spend(2*topicSize + len(text))
	p.attributes[strings.Clone(text)] = traits
	return traits
}
