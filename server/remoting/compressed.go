package remoting

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"
)

// maxItem bounds one item of a compressed body. The largest real ones are static topics' mappings.
const maxItem = 1 << 20

// Compressed reports whether a registration's body is a zlib stream.
func Compressed(body []byte) bool { return len(body) > 0 && body[0] == 0x78 }

// items reads the length-prefixed items of a compressed body one at a time, so that the inflated body
// is never held whole.
type items struct {
	stream *bufio.Reader
	read   int
	limit  int
	buffer []byte
}

func (r *items) bytes(n int) ([]byte, error) {
	switch {
	case n > r.limit-r.read:
		return nil, r.tooLarge()
	case n > maxItem:
		return nil, fmt.Errorf("an item of %d bytes is over the item size limit of %d", n, maxItem)
	}
	r.read += n
	r.buffer = r.buffer[:0]
	for have := 0; have < n; have = len(r.buffer) {
		more := min(n-have, max(have, 4096))
		r.buffer = slices.Grow(r.buffer, more)[:have+more]
		if _, err := io.ReadFull(r.stream, r.buffer[have:]); err != nil {
			return nil, cutShort(err)
		}
	}
	return r.buffer, nil
}

// beginning reads the next item into the buffer, up to maxItem bytes, and passes over the rest of it.
func (r *items) beginning() error {
	n, err := r.number()
	if err != nil {
		return err
	}
	if n > r.limit-r.read {
		return r.tooLarge()
	}
	if _, err := r.bytes(min(n, maxItem)); err != nil {
		return err
	}
	passed, err := r.stream.Discard(n - len(r.buffer))
	r.read += passed
	return cutShort(err)
}

func (r *items) tooLarge() error {
	return fmt.Errorf("over the inflated size limit of %d bytes", r.limit)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("is cut short")
	}
	return err
}

func (r *items) number() (int, error) {
	b, err := r.bytes(4)
	if err != nil {
		return 0, err
	}
	n := int32(binary.BigEndian.Uint32(b))
	if n < 0 {
		return 0, fmt.Errorf("has a length or count of %d", n)
	}
	return int(n), nil
}

// item has read take the next item from the parser's scanner.
func (p *registrationParser) item(r *items, what string, read func()) error {
	n, err := r.number()
	if err == nil {
		_, err = r.bytes(n)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	p.in = view(r.buffer)
	p.at = 0
	read()
	return p.finish(what)
}

// list reads a count and that many items. read returns the item's name. An item that it cannot use is left out.
func (p *registrationParser) list(r *items, what string, kind UnusableKind, read func() (name string)) error {
	count, err := r.number()
	for ; count > 0 && err == nil && p.err == nil; count-- {
		if err = r.beginning(); err != nil {
			break
		}
		p.in = view(r.buffer)
		p.at = 0
		p.depth = 0
		if name := read(); p.err != nil {
			p.leaveOut(kind, name)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return p.finish(what)
}

func (p *registrationParser) inflate(body []byte, limit int) error {
	stream, err := zlib.NewReader(bytes.NewReader(body))
	if err == nil {
		err = p.readItems(&items{stream: bufio.NewReader(stream), limit: limit})
	}
	if err != nil {
		return fmt.Errorf("compressed registration body: %w", cutShort(err))
	}
	return nil
}

func (p *registrationParser) readItems(r *items) error {
	if err := p.item(r, "dataVersion", func() { p.DataVersion = p.dataVersion() }); err != nil {
		return err
	}
	if err := p.list(r, "topicConfigTable", BadTopic, p.topicLine); err != nil {
		return err
	}
	if err := p.item(r, "filterServerList", func() { p.FilterServers = p.names() }); err != nil {
		return err
	}
	if _, err := r.stream.Peek(1); err != nil { // brokers before 5.0 stop here
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	}
	if err := p.list(r, "topicQueueMappingInfoMap", BadMapping, p.mappingItem); err != nil {
		return err
	}
	// A later release may add items. Reading to the end also checks the stream's own checksum.
	left := int64(r.limit - r.read)
	n, err := io.Copy(io.Discard, io.LimitReader(r.stream, left+1))
	if n > left {
		return r.tooLarge()
	}
	return err
}

func (p *registrationParser) mappingItem() (topic string) {
	m := p.mapping()
	m.Key = m.Topic
	if m.Key == "" {
		p.missing("topic")
	}
	if p.peek(); p.at < len(p.in) {
		p.unexpected("the end")
	}
	if p.err == nil {
		p.Mappings = append(p.Mappings, m)
	}
	return m.Topic
}

// topicLine reads "name read write perm filterType", which attributes may follow.
func (p *registrationParser) topicLine() (name string) {
	var words [4]string
	rest := p.in
	ok := true
	for i := 0; ok && i < len(words); i++ {
		words[i], rest, ok = strings.Cut(rest, " ")
	}
	name = validUTF8(words[0])
	filterType, attributes, _ := strings.Cut(rest, " ")
	p.at = len(p.in)
	switch {
	case len(name) > MaxName:
		p.fail(nameTooLong(len(name)))
	case !ok || filterType != "" && filterType[0] <= '9': // a space in the name has moved the numbers
		p.fail(fmt.Errorf("%q is not a topic's name, queue counts, perm and filter type", excerpt(p.in)))
	case name == "":
		p.fail(errBlankName)
	}

	var numbers topicNumbers
	for i, field := range [...]string{"readQueueNums", "writeQueueNums", "perm"} {
		if p.err != nil {
			return name
		}
		numbers[fieldRead+topicField(i)] = int32(p.parseInt(words[i+1], 32))
		if p.err != nil {
			p.path = "." + field
		}
	}
	traits := p.readAttributes(attributes)
	p.add(strings.Clone(name), numbers.config(&traits))
	return name
}
