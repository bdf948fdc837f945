package routes

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/routelog/routelog/eventlog/event"
	"github.com/routelog/routelog/server/usertext"
)

// Outside holds the addresses at which clients beyond a NAT reach the brokers. A nil *Outside changes no address.
type Outside struct {
	byInside map[endpoint]endpoint
}

// endpoint is a host in one spelling, and a port. Without a port it stands for each port of the host.
type endpoint struct{ host, port string }

// ParseOutside reads rules of the form INSIDE=OUTSIDE. Each side is HOST:PORT, or a HOST alone, which keeps the port.
// An item may hold several rules, split by commas, semicolons or line ends.
func ParseOutside(items []string) (*Outside, error) {
	o := &Outside{byInside: map[endpoint]endpoint{}}
	insideOf := map[endpoint]endpoint{}
	for _, rule := range usertext.Split(items...) {
		inside, outside, err := parseRule(rule)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", rule, err)
		}
		if earlier, ok := o.byInside[inside]; ok && earlier != outside {
			return nil, fmt.Errorf("%q: %s already has the outside address %s", rule, inside, earlier)
		}
		if earlier, ok := insideOf[outside]; ok && earlier != inside {
			return nil, fmt.Errorf("%q: %s is already the outside address of %s, and each broker needs its own",
				rule, outside, earlier)
		}
		o.byInside[inside] = outside
		insideOf[outside] = inside
	}
	if len(o.byInside) == 0 {
		return nil, errors.New("has no rule: write INSIDE=OUTSIDE")
	}
	return o, nil
}

func parseRule(rule string) (inside, outside endpoint, err error) {
	left, right, found := strings.Cut(rule, "=")
	if !found {
		return inside, outside, errors.New("write INSIDE=OUTSIDE, such as 172.17.0.2:10911=203.0.113.7:30911")
	}
	inside, insideErr := parseEndpoint(strings.TrimSpace(left))
	outside, outsideErr := parseEndpoint(strings.TrimSpace(right))
	if err := cmp.Or(insideErr, outsideErr); err != nil {
		return inside, outside, err
	}

	if net.ParseIP(outside.host).IsUnspecified() {
		return inside, outside, fmt.Errorf("a client cannot connect to %s; give the address that clients reach", outside.host)
	}
	if inside.port == "" && outside.port != "" {
		return inside, outside, errors.New("the outside address has a port, so give the broker's inside port too")
	}
	outside.port = cmp.Or(outside.port, inside.port)
	return inside, outside, nil
}

var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

func parseEndpoint(text string) (endpoint, error) {
	host, port, err := net.SplitHostPort(text)
	hasPort := err == nil
	if !hasPort {
		host = text
	}
	e := endpoint{host: canonicalHost(host)}
	if net.ParseIP(e.host) == nil && !hostName.MatchString(e.host) {
		return e, fmt.Errorf("%q is not HOST or HOST:PORT", text)
	}
	if hasPort {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return e, fmt.Errorf("%q is not a port from 1 to 65535", port)
		}
		e.port = strconv.FormatUint(number, 10)
	}
	return e, nil
}

func canonicalHost(host string) string {
	if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return addr.Unmap().String()
	}
	return strings.ToLower(host)
}

func (e endpoint) String() string {
	if e.port == "" {
		return e.host
	}
	return net.JoinHostPort(e.host, e.port)
}

// find prefers a rule for the address to a rule for its host.
func (o *Outside) find(addr string) (endpoint, bool) {
	colon := strings.LastIndexByte(addr, ':') // a broker may write an IPv6 host without brackets
	if o == nil || colon < 0 {
		return endpoint{}, false
	}
	inside := endpoint{host: canonicalHost(addr[:colon]), port: addr[colon+1:]}
	if outside, ok := o.byInside[inside]; ok {
		return outside, true
	}
	outside, ok := o.byInside[endpoint{host: inside.host}]
	return endpoint{host: outside.host, port: inside.port}, ok
}

// Lookup returns the address that an outside client is told for a broker, and whether a rule gives it.
func (o *Outside) Lookup(addr string) (told string, hasRule bool) {
	if outside, ok := o.find(addr); ok {
		return outside.String(), true
	}
	return addr, false
}

// of returns the address that an outside client is told. One that no rule names stays as it is.
func (o *Outside) of(addr string) string {
	told, _ := o.Lookup(addr)
	return told
}

// members returns brokers as an outside client is told them.
func (o *Outside) members(inside []event.Broker) []event.Broker {
	if o == nil {
		return inside
	}
	members := slices.Clone(inside)
	for i := range members {
		members[i].Addr = o.of(members[i].Addr)
	}
	return members
}
