package remoting

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/klauspost/compress/zlib"
)

// Broker makes the requests that a broker sends, for simulators and tests.
type Broker struct {
	Cluster, Name, Addr string
	ID                  int64         // 0 is the master
	HAAddr              string        // empty: Addr
	Version             int32         // 0: Version550
	Zone                string        // empty: none
	ActingMaster        bool          // from Version500
	Timeout             time.Duration // 0: the NameServer's own
	Compress            bool
}

// Topics returns readable and writable topics that have the given number of queues.
func Topics(queues int32, names ...string) []TopicConfig {
	topics := make([]TopicConfig, len(names))
	for i, name := range names {
		topics[i] = TopicConfig{Name: name, Read: queues, Write: queues, Perm: 6}
	}
	return topics
}

func (b Broker) version() int32 { return cmp.Or(b.Version, Version550) }

func (b Broker) request(code Code) *Frame {
	f := NewRequest(code, "clusterName", b.Cluster, "brokerName", b.Name, "brokerAddr", b.Addr)
	f.Version = b.version()
	if code != BrokerHeartbeat {
		f.Fields.Set("brokerId", strconv.FormatInt(b.ID, 10))
	}
	if b.Zone != "" {
		f.Fields.Set("__ZONE_NAME", b.Zone)
	}
	return f
}

// Register returns a RegisterBroker request.
func (b Broker) Register(r *Registration) *Frame {
	f := b.request(RegisterBroker)
	v5 := f.Version >= Version500
	if b.Compress {
		f.Body = r.compressed(v5)
	} else {
		f.Body = r.plain(v5)
	}
	f.Fields.Set("haServerAddr", cmp.Or(b.HAAddr, b.Addr))
	f.Fields.Set("compressed", strconv.FormatBool(b.Compress && !v5))
	f.Fields.Set("bodyCrc32", strconv.Itoa(int(Checksum(f.Body))))
	if v5 {
		f.Fields.Set("enableActingMaster", strconv.FormatBool(b.ActingMaster))
	}
	if b.Timeout != 0 {
		f.Fields.Set("heartbeatTimeoutMillis", strconv.FormatInt(b.Timeout.Milliseconds(), 10))
	}
	return f
}

// Unregister returns an UnregisterBroker request.
func (b Broker) Unregister() *Frame { return b.request(UnregisterBroker) }

// Heartbeat returns a BrokerHeartbeat request.
func (b Broker) Heartbeat() *Frame { return b.request(BrokerHeartbeat) }

// QueryDataVersion returns a QueryDataVersion request.
func (b Broker) QueryDataVersion(v DataVersion) *Frame {
	f := b.request(QueryDataVersion)
	f.Body = v.append(nil, f.Version >= Version500)
	return f
}

// Append appends v as the body of a QueryDataVersion reply.
func (v DataVersion) Append(dst []byte) []byte { return v.append(dst, true) }

func (v DataVersion) append(b []byte, v5 bool) []byte {
	b = appendInt(b, `{"counter":`, v.Counter)
	if v5 {
		b = appendInt(b, `,"stateVersion":`, v.StateVersion)
	}
	return append(appendInt(b, `,"timestamp":`, v.Timestamp), '}')
}

func (r *Registration) plain(v5 bool) []byte {
	size := 512
	for i := range r.Topics {
		size += 152 + 2*len(r.Topics[i].Name)
	}
	b := append(make([]byte, 0, size), `{"filterServerList":`...)
	b = appendNames(b, r.FilterServers)
	b = r.DataVersion.append(append(b, `,"topicConfigSerializeWrapper":{"dataVersion":`...), v5)
	if v5 {
		b = r.MappingVersion.Append(append(b, `,"mappingDataVersion":`...))
	}
	b = append(b, `,"topicConfigTable":{`...)
	for i, t := range r.Topics {
		b = append(AppendString(appendComma(b, i), t.Name), ":{"...)
		if v5 {
			b = append(append(b, `"attributes":`...), r.AttributesOf(t)...)
			b = append(b, ',')
		}
		b = strconv.AppendBool(append(b, `"order":`...), t.Order || t.Ordered && t.AttributeSet == 0)
		b = appendInt(b, `,"perm":`, t.Perm)
		b = appendInt(b, `,"readQueueNums":`, t.Read)
		b = appendText(b, `,"topicFilterType":"SINGLE_TAG","topicName":`, t.Name)
		b = appendInt(b, `,"topicSysFlag":`, t.SysFlag)
		b = append(appendInt(b, `,"writeQueueNums":`, t.Write), '}')
	}
	if v5 {
		b = append(b, `},"topicQueueMappingDetailMap":{},"topicQueueMappingInfoMap":{`...)
		for i, m := range r.Mappings {
			b = m.append(append(AppendString(appendComma(b, i), cmp.Or(m.Key, m.Topic)), ':'))
		}
	}
	return append(b, "}}}"...)
}

func (r *Registration) compressed(v5 bool) []byte {
	b := appendSized(nil, r.DataVersion.append(nil, v5))
	b = binary.BigEndian.AppendUint32(b, uint32(len(r.Topics)))
	var line []byte
	for _, t := range r.Topics {
		line = appendInt(append(line[:0], t.Name...), " ", t.Read)
		line = appendInt(appendInt(line, " ", t.Write), " ", t.Perm)
		line = append(line, " SINGLE_TAG"...)
		if v5 && t.Ordered && t.AttributeSet == 0 {
			line = append(line, ` {"message.type":"FIFO"}`...)
		} else if v5 {
			line = append(append(line, ' '), r.AttributesOf(t)...)
		}
		b = appendSized(b, line)
	}
	b = appendSized(b, appendNames(nil, r.FilterServers))
	if v5 {
		b = binary.BigEndian.AppendUint32(b, uint32(len(r.Mappings)))
		for _, m := range r.Mappings {
			b = appendSized(b, m.append(nil))
		}
	}
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(b) // a bytes.Buffer does not fail
	_ = w.Close()
	return out.Bytes()
}

func (m Mapping) append(b []byte) []byte {
	b = append(appendText(b, `{"bname":`, m.BName), `,"currIdMap":{`...)
	for i, id := range slices.Sorted(maps.Keys(m.CurrIDs)) {
		b = appendInt(appendInt(appendComma(b, i), "", id), ":", m.CurrIDs[id])
	}
	b = strconv.AppendBool(append(b, `},"dirty":`...), m.Dirty)
	b = appendInt(b, `,"epoch":`, m.Epoch)
	if m.Scope != "" {
		b = appendText(b, `,"scope":`, m.Scope)
	}
	if m.Topic != "" {
		b = appendText(b, `,"topic":`, m.Topic)
	}
	return append(appendInt(b, `,"totalQueues":`, m.TotalQueues), '}')
}

func appendNames(b []byte, names []string) []byte {
	b = append(b, '[')
	for i, name := range names {
		b = AppendString(appendComma(b, i), name)
	}
	return append(b, ']')
}
