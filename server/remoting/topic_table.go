package remoting

import (
	"strings"
	"unicode/utf8"
)

// topicTable reads topicConfigTable, and passes over the pieces of it that are known.
func (p *registrationParser) topicTable() {
	for ok := p.enter('{', '}', "an object"); ok; ok = p.more('}') {
		p.peek()
		start := p.at
		topics := len(p.Topics)
		if p.skipKnownPiece() {
			continue
		}
		if !p.topicOfKnownShape() {
			p.usableMember(BadTopic, func(string) { p.topic(start) })
		}
		p.growPiece(start, len(p.Topics) > topics)
	}
	p.endPiece()
}

// topicField is a value that differs from topic to topic.
type topicField uint8

const (
	fieldName topicField = iota
	fieldRead
	fieldWrite
	fieldPerm
	fieldSysFlag
	topicFields
)

// shape is a topic's JSON with gaps for those values. Nearly all of a broker's topics share a shape or
// two, and comparing with a shape is several times faster than parsing.
type shape struct {
	gaps   [topicFields]gap
	count  int
	end    string      // what follows the last gap
	traits topicTraits // what its fixed text says
}

type gap struct {
	after string // the text since the key, or since the gap before
	field topicField
}

type topicNumbers [topicFields]int32

var defaultNumbers = topicNumbers{fieldRead: 16, fieldWrite: 16, fieldPerm: 6}

func (n *topicNumbers) config(traits *topicTraits) TopicConfig {
	return TopicConfig{
		Read:         n[fieldRead],
		Write:        n[fieldWrite],
		Perm:         n[fieldPerm],
		SysFlag:      n[fieldSysFlag],
		Ordered:      traits.order || traits.orderedType,
		Order:        traits.order,
		AttributeSet: traits.attributeSet,
	}
}

// match fills in numbers from text, which follows a topic's key. It returns what follows the topic.
func (sh *shape) match(text, name string, numbers *topicNumbers) (rest string, ok bool) {
	for i := range sh.gaps[:sh.count] {
		gap := &sh.gaps[i]
		if text, ok = strings.CutPrefix(text, gap.after); !ok {
			return "", false
		}
		if gap.field == fieldName {
			text, ok = strings.CutPrefix(text, name)
		} else {
			numbers[gap.field], text, ok = cutDigits(text)
		}
		if !ok {
			return "", false
		}
	}
	return strings.CutPrefix(text, sh.end)
}

// cutDigits reads at most nine digits, which always fit.
func cutDigits(text string) (number int32, rest string, ok bool) {
	i := 0
	for i < min(len(text), 9) && text[i]-'0' < 10 {
		number = number*10 + int32(text[i]-'0')
		i++
	}
	return number, text[i:], i > 0
}

func (p *registrationParser) topicOfKnownShape() bool {
	text, ok := strings.CutPrefix(p.in[p.at:], `"`)
	if !ok {
		return false
	}
	name := text[:max(0, strings.IndexByte(text, '"'))]
	if name == "" || len(name) > MaxName || strings.IndexByte(name, '\\') >= 0 || !utf8.ValidString(name) {
		return false
	}
	text = text[len(name):]

	for i := range p.shapes {
		sh := &p.shapes[i]
		if sh.count == 0 {
			break
		}
		numbers := defaultNumbers
		if rest, ok := sh.match(text, name, &numbers); ok {
			p.at = len(p.in) - len(rest)
			p.add(name, numbers.config(&sh.traits))
			if i > 0 {
				p.shapes[i-1], p.shapes[i] = p.shapes[i], p.shapes[i-1]
			}
			return true
		}
	}
	return false
}

// valueSpan is where a field's value stands in the input.
type valueSpan struct {
	field      topicField
	start, end int
}

// topic reads the value of the member that begins at start, and remembers its shape.
func (p *registrationParser) topic(start int) {
	numbers := defaultNumbers
	var name string
	var traits topicTraits
	spans := make([]valueSpan, 0, topicFields+1)
	p.object(func(key string) {
		field, known := topicFieldOf(key)
		if !known {
			p.trait(key, &traits)
			return
		}
		p.peek()
		valueStart := p.at
		if field == fieldName {
			name = p.topicName()
		} else {
			numbers[field] = p.int32()
		}
		if len(spans) < cap(spans) {
			spans = append(spans, valueSpan{field: field, start: valueStart, end: p.at})
		}
	})
	if name == "" {
		p.missing("topicName")
	}
	p.add(name, numbers.config(&traits))
	if p.err != nil {
		return
	}

	if sh, ok := shapeOf(p.in[:p.at], start, name, spans); ok {
		sh.traits = traits
		copy(p.shapes[1:], p.shapes[:])
		p.shapes[0] = sh
	}
}

func (p *registrationParser) topicName() string {
	quoted := p.peek() == '"'
	name := p.scalar("a name")
	if len(name) > MaxName {
		p.fail(nameTooLong(len(name)))
	}
	if name == "" && quoted {
		p.fail(errBlankName)
	}
	return name
}

func topicFieldOf(key string) (topicField, bool) {
	switch key {
	case "topicName":
		return fieldName, true
	case "readQueueNums":
		return fieldRead, true
	case "writeQueueNums":
		return fieldWrite, true
	case "perm":
		return fieldPerm, true
	case "topicSysFlag":
		return fieldSysFlag, true
	}
	return 0, false
}

// shapeOf takes input that ends with the member that begins at start. The member has a shape if its key
// is its name, and its values are written plainly.
func shapeOf(in string, start int, name string, spans []valueSpan) (sh shape, ok bool) {
	isName := func(text string) bool {
		return len(text) == len(name)+2 && text[0] == '"' && text[1:len(text)-1] == name && text[len(text)-1] == '"'
	}
	keyEnd := min(start+len(name)+2, len(in))
	if len(spans) > len(sh.gaps) || span(name, plain) < len(name) || !isName(in[start:keyEnd]) {
		return shape{}, false
	}

	from := keyEnd - 1
	for i, value := range spans {
		text := in[value.start:value.end]
		if value.field == fieldName {
			ok = isName(text)
			value.start++
			value.end--
		} else {
			_, rest, hasDigits := cutDigits(text)
			ok = hasDigits && rest == ""
		}
		if !ok {
			return shape{}, false
		}
		sh.gaps[i] = gap{after: in[from:value.start], field: value.field}
		from = value.end
	}
	sh.count = len(spans)
	sh.end = in[from:]
	return sh, true
}
