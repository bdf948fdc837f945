package remoting

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode/utf8"
)

// Registration is the body of RegisterBroker. Nothing in it says whether it holds all of the broker's
// topics.
type Registration struct {
	DataVersion    DataVersion
	MappingVersion DataVersion   // only in plain 5.x bodies, whose timestamp is new each time
	Topics         []TopicConfig // in the body's order; a name may repeat
	Mappings       []Mapping
	FilterServers  []string // nil if the body says null, which keeps the last list; a list left out is empty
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
//
// The topics' names share blocks of memory, so clone one that is kept for long.
func ParseRegistration(body []byte, crc int32, maxInflated int) (*Registration, error) {
	r := new(Registration)
	if err := r.Decode(body, crc, maxInflated); err != nil {
		return nil, err
	}
	return r, nil
}

// Decode is ParseRegistration into r, and reuses the room in r.Topics.
func (r *Registration) Decode(body []byte, crc int32, maxInflated int) error {
	*r = Registration{Topics: r.Topics[:0], FilterServers: []string{}}
	p := registrationParser{Registration: r}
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
	for _, addr := range r.FilterServers {
		size += 16 + len(addr)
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
	block  strings.Builder // holds the latest topic names
	shapes [8]shape        // the most recently used first
}

// shape is a topic's JSON without its name, which stands there twice: "NAME middle NAME tail. Most of a
// broker's topics share a few shapes, and comparing with one is several times faster than parsing.
type shape struct {
	middle, tail string
	config       TopicConfig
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
		for ok := p.enter('{', '}', "an object"); ok; ok = p.more('}') {
			if p.peek(); !p.topicOfKnownShape() {
				start := p.at
				p.member(func(string) { p.topic(start) })
			}
		}
	case "topicQueueMappingInfoMap":
		p.object(func(topic string) {
			key := p.keep(topic)
			m := p.mapping()
			m.Key = key
			p.Mappings = append(p.Mappings, m)
		})
	default:
		p.skip()
	}
}

func (p *registrationParser) topicOfKnownShape() bool {
	rest, ok := strings.CutPrefix(p.in[p.at:], `"`)
	if !ok {
		return false
	}
	name := rest[:max(0, strings.IndexByte(rest, '"'))]
	if name == "" || len(name) > MaxName || strings.IndexByte(name, '\\') >= 0 || !utf8.ValidString(name) {
		return false
	}
	rest = rest[len(name):]
	for i := range p.shapes {
		sh := &p.shapes[i]
		if sh.middle == "" {
			break
		}
		tailAt := len(sh.middle) + len(name)
		end := tailAt + len(sh.tail)
		if end > len(rest) || rest[tailAt:end] != sh.tail || rest[:len(sh.middle)] != sh.middle || rest[len(sh.middle):tailAt] != name {
			continue
		}
		p.at += 1 + len(name) + end
		p.add(name, sh.config)
		if i > 0 {
			p.shapes[i-1], p.shapes[i] = p.shapes[i], p.shapes[i-1]
		}
		return true
	}
	return false
}

// topic reads the value of the member that begins at start, and remembers its shape.
func (p *registrationParser) topic(start int) {
	config := TopicConfig{Read: 16, Write: 16, Perm: 6}
	var name string
	var nameEnd int
	p.object(func(key string) {
		switch key {
		case "topicName":
			if name = p.scalar("a name"); len(name) > MaxName {
				p.fail(nameTooLong(len(name)))
			}
			nameEnd = p.at - 1
		case "readQueueNums":
			config.Read = p.int32()
		case "writeQueueNums":
			config.Write = p.int32()
		case "perm":
			config.Perm = p.int32()
		case "topicSysFlag":
			config.SysFlag = p.int32()
		default:
			p.skip()
		}
	})
	if name == "" {
		p.missing("topicName")
	}
	if p.add(name, config); p.err != nil {
		return
	}
	keyEnd, nameAt := start+1+len(name), nameEnd-len(name)
	quotedAt := func(at int) bool {
		return p.in[at-1] == '"' && p.in[at:at+len(name)] == name && p.in[at+len(name)] == '"'
	}
	// A name whose source ends in \"name" is longer than name, so these two are the whole strings.
	if span(name, plain) == len(name) && keyEnd < nameAt && quotedAt(start+1) && quotedAt(nameAt) {
		copy(p.shapes[1:], p.shapes[:])
		p.shapes[0] = shape{p.in[keyEnd:nameAt], p.in[nameEnd:p.at], config}
	}
}

func (p *registrationParser) add(name string, config TopicConfig) {
	if p.spend(topicSize + len(name)); p.err != nil {
		return
	}
	if n := len(p.Topics); n == cap(p.Topics) {
		// No real topic takes under 128 bytes of a plain body, so the first guess is the only one.
		room := min(max(2*n, n+1+(len(p.in)-p.at)/128, 16), n+1+(maxDecoded-p.decoded)/topicSize)
		p.Topics = append(make([]TopicConfig, 0, room), p.Topics...)
	}
	if p.block.Cap()-p.block.Len() < len(name) {
		size := max(min(2*p.block.Cap(), 32<<10), 256, len(name))
		p.block.Reset()
		p.block.Grow(size)
	}
	p.block.WriteString(name)
	config.Name = p.block.String()[p.block.Len()-len(name):]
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
