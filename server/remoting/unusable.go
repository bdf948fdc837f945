package remoting

import (
	"errors"
	"strings"
)

// A broker sends all its topics in each registration. So a topic that cannot be used is left out, and the rest are
// read: to refuse the body would cost the broker every route.

// UnusableKind says what a registration's body held that could not be used.
type UnusableKind int

// The kinds of unusable item.
const (
	BlankTopic UnusableKind = iota // its name is empty
	BadTopic
	BadMapping
)

// Unusable is a topic or a static topic's mapping that was left out of a Registration.
type Unusable struct {
	Kind   UnusableKind
	Name   string // as far as it could be read; a long one is cut
	Reason string
}

// unusableSize is roughly what an Unusable costs in memory, and keeps a body of nothing else from taking long.
const unusableSize = 512

var errBlankName = errors.New("the name is empty")

// leaveOut turns the parser's error into an Unusable. A body that is too large stays refused.
func (p *registrationParser) leaveOut(kind UnusableKind, name string) {
	if errors.Is(p.err, errDecoded) {
		return
	}
	if errors.Is(p.err, errBlankName) {
		kind = BlankTopic
	}
	reason := p.err.Error()
	if p.path != "" {
		reason = "field " + excerpt(p.path[1:]) + ": " + reason
	}
	p.Unusable = append(p.Unusable, Unusable{Kind: kind, Name: excerpt(name), Reason: reason})
	p.err = nil
	p.path = ""
	p.spend(unusableSize)
}

// usableMember reads a member of the topic table or of the mappings. If read fails and the member's end can be found
// all the same, it is left out.
func (p *registrationParser) usableMember(kind UnusableKind, read func(key string)) {
	p.peek()
	start := p.at
	depth := p.depth
	var name string
	p.member(func(key string) {
		name = key
		read(key)
	})
	if p.err == nil || errors.Is(p.err, errDecoded) {
		return
	}
	end, found := endOfMember(p.in, start)
	if !found {
		return
	}
	if name == "" {
		name, _, _ = strings.Cut(strings.TrimPrefix(p.in[start:end], `"`), `"`) // the key could not be read
	}
	p.path = strings.TrimPrefix(p.path, "."+excerpt(name))
	p.depth = depth
	p.at = end
	p.leaveOut(kind, name)
}

// endOfMember returns the place of the comma or the brace that follows an object's member. It heeds only quotes and
// brackets, and needs no memory for nesting.
func endOfMember(in string, start int) (end int, found bool) {
	depth := 0
	var quote byte // that began the string which it is in
	for i := start; i < len(in); i++ {
		switch c := in[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == '}'):
			return i, i > start
		case c == '}' || c == ']':
			depth--
		}
	}
	return 0, false
}
