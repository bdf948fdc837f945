package remoting

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// Registration is the body of RegisterBroker. Nothing in it says whether it holds all of the broker's
// topics.
type Registration struct {
	DataVersion    DataVersion
	MappingVersion DataVersion   // only in plain 5.x bodies, whose timestamp is new each time
	Topics         []TopicConfig // in the body's order; a name may repeat
	Mappings       []Mapping
	FilterServers  []string   // nil if the body says null, which keeps the last list; a list left out is empty
	Unusable       []Unusable // what the body has beside Topics and Mappings; Broker does not write it
	// AttributeSets holds the topics' attributes, as JSON objects with sorted keys. Beyond 256 bytes, a digest stands for
	// them.
	AttributeSets []string
}

// DataVersion is a broker's version of its topic table. Brokers before 5.0 have no StateVersion.
type DataVersion struct {
	Counter      int64 `json:"counter"`
	StateVersion int64 `json:"stateVersion"`
	Timestamp    int64 `json:"timestamp"`
}

// TopicConfig is a topic as one broker has it.
type TopicConfig struct {
	Name                       string
	Read, Write, Perm, SysFlag int32
	// Ordered is set by "order" or by a message.type of FIFO, LITE or MIXED. A compressed body carries only the type.
	Ordered      bool
	Order        bool  // the "order" flag alone
	AttributeSet int32 // counts from 1 in Registration.AttributeSets; 0 if it has no attributes
}

// Mapping places part of a static topic on a broker.
type Mapping struct {
	Key         string          `json:"-"` // what a registration files it under: the topic. Empty is written as Topic
	BName       string          `json:"bname"`
	CurrIDs     map[int32]int32 `json:"currIdMap"` // from the topic's queue to the broker's
	Dirty       bool            `json:"dirty"`
	Epoch       int64           `json:"epoch"`
	Scope       string          `json:"scope,omitempty"`
	Topic       string          `json:"topic,omitempty"`
	TotalQueues int32           `json:"totalQueues"`
}

// Checksum returns a body's bodyCrc32.
func Checksum(body []byte) int32 { return int32(crc32.ChecksumIEEE(body) &^ (1 << 31)) }

// ParseRegistration reads a plain or a compressed body. It tells them apart by the first byte, because
// 5.x brokers flag both as plain. A crc of 0 is not checked, and a compressed body may inflate to
// maxInflated bytes.
func ParseRegistration(body []byte, crc int32, maxInflated int) (*Registration, error) {
	r := new(Registration)
	if err := r.Decode(body, crc, maxInflated); err != nil {
		return nil, err
	}
	for i, t := range r.Topics {
		r.Topics[i].Name = strings.Clone(t.Name)
	}
	return r, nil
}

// Decode is ParseRegistration into r, and reuses the room in r.Topics. The topics' names point into the body.
func (r *Registration) Decode(body []byte, crc int32, maxInflated int) error {
	p := registrationParser{Registration: r}
	return p.decode(body, crc, maxInflated)
}

func (p *registrationParser) decode(body []byte, crc int32, maxInflated int) error {
	*p.Registration = Registration{Topics: p.Topics[:0], FilterServers: []string{}}
	switch {
	case crc != 0 && crc != Checksum(body):
		return fmt.Errorf("crc32 not match: bodyCrc32 is %d, but the body's is %d", crc, Checksum(body))
	case Compressed(body):
		return p.inflate(body, maxInflated)
	case len(body) > 0:
		return p.plain(body)
	}
	return nil
}

// Size estimates the bytes of memory that r's contents take.
func (r *Registration) Size() int {
	size := 128 + len(r.Topics)*topicSize
	for i := range r.Topics {
		size += len(r.Topics[i].Name)
	}
	for _, m := range r.Mappings {
		size += mappingSize + len(m.Key) + len(m.BName) + len(m.Scope) + len(m.Topic) + len(m.CurrIDs)*pairSize
	}
	for _, text := range slices.Concat(r.FilterServers, r.AttributeSets) {
		size += 16 + len(text)
	}
	return size
}

// Roughly what each item costs in memory.
const (
	topicSize   = 32
	mappingSize = 384
	pairSize    = 48
)

type registrationParser struct {
	*Registration
	scanner
	shapes     [8]shape               // the most recently used first
	attributes map[string]topicTraits // by their text in the body
	cutter     *cutter                // nil unless the caller wants pieces
}

func (p *registrationParser) plain(body []byte) error {
	p.in = view(body)
	p.object(func(key string) {
		switch key {
		case "filterServerList":
			p.FilterServers = p.names()
		case "topicConfigSerializeWrapper":
			p.object(p.wrapperField)
		default:
			p.skip()
		}
	})
	return p.finish("registration body")
}

func (p *registrationParser) wrapperField(key string) {
	switch key {
	case "dataVersion":
		p.DataVersion = p.dataVersion()
	case "mappingDataVersion":
		p.MappingVersion = p.dataVersion()
	case "topicConfigTable":
		p.topicTable()
	case "topicQueueMappingInfoMap":
		for ok := p.enter('{', '}', "an object"); ok; ok = p.more('}') {
			p.usableMember(BadMapping, p.keyedMapping)
		}
	default:
		p.skip()
	}
}

func (p *registrationParser) keyedMapping(topic string) {
	key := p.keep(topic)
	m := p.mapping()
	m.Key = key
	if p.err == nil {
		p.Mappings = append(p.Mappings, m)
	}
}

func (p *registrationParser) add(name string, config TopicConfig) {
	p.spend(topicSize + len(name))
	if p.err != nil {
		return
	}
	if n := len(p.Topics); n == cap(p.Topics) {
		// No real topic takes under 128 bytes of a plain body, so the first guess is the only one.
		room := min(max(2*n, n+1+(len(p.in)-p.at)/128, 16), n+1+(maxDecoded-p.decoded)/topicSize)
		p.Topics = append(make([]TopicConfig, 0, room), p.Topics...)
	}
	config.Name = name
	p.Topics = append(p.Topics, config)
}

// ParseDataVersion reads the body of QueryDataVersion, or of its reply.
func ParseDataVersion(body []byte) (DataVersion, error) {
	s := scanBody(body)
	v := s.dataVersion()
	return v, s.finish("dataVersion body")
}

func (s *scanner) dataVersion() (v DataVersion) {
	s.object(func(key string) {
		switch key {
		case "counter":
			v.Counter = s.int64()
		case "stateVersion":
			v.StateVersion = s.int64()
		case "timestamp":
			v.Timestamp = s.int64()
		default:
			s.skip()
		}
	})
	return v
}

func (s *scanner) mapping() Mapping {
	s.spend(mappingSize)
	m := Mapping{Scope: "__global__", CurrIDs: map[int32]int32{}}
	s.object(func(key string) {
		switch key {
		case "bname":
			m.BName = s.name()
		case "currIdMap":
			s.object(func(id string) {
				s.spend(pairSize)
				m.CurrIDs[int32(s.parseInt(id, 32))] = s.int32()
			})
		case "dirty":
			m.Dirty = s.bool()
		case "epoch":
			m.Epoch = s.int64()
		case "scope":
			m.Scope = s.name()
		case "topic":
			m.Topic = s.name()
		case "totalQueues":
			m.TotalQueues = s.int32()
		default:
			s.skip()
		}
	})
	if m.BName == "" {
		s.missing("bname")
	}
	return m
}
