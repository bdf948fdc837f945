// Package access decides who may make which request: by network, by client certificate, or by the access
// key that signed it. No error or identity that it returns holds a secret.
package access

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/routelog/routelog/server/internal/drainwire"
	"github.com/routelog/routelog/server/remoting"
)

// Config holds the three lists. An entry is a network, an address, private, cert:NAME, key:ACCESSKEY or file:PATH,
// and an item may hold several, split by commas or semicolons. An empty list allows every private address, and lets
// everybody look up a route.
type Config struct {
	Clients, Brokers, Admin []string
	KeysFile                string // the access keys' secrets; empty: none
}

// Policy is a parsed Config. It is safe for concurrent use.
type Policy struct {
	inForce     *atomic.Pointer[rules]
	clientsOnly bool
	claimed     netip.Addr // see Behind
}

// rules never change, so one request is judged by one version of the lists and the secrets.
type rules struct {
	lists   [classes]*list
	secrets map[string]string
	own     *ownNetworks
}

// Identity is who a caller is, beyond its address.
type Identity struct {
	Name     string // cert:NAME or key:ACCESSKEY; empty if it showed neither
	Verified bool   // false if Name is only claimed
}

type class int

const (
	clients class = iota
	brokers
	admin
	classes
)

var flags = [classes]string{"--allow-clients", "--allow-brokers", "--allow-admin"}

func classOf(code remoting.Code) class {
	switch code {
	case remoting.RegisterBroker, remoting.UnregisterBroker, remoting.RegisterTopic, remoting.QueryDataVersion,
		remoting.BrokerHeartbeat, remoting.PeerExchange:
		return brokers
	case remoting.PutKV, remoting.DeleteKV, remoting.WipeWritePerm, remoting.DeleteTopic, remoting.UpdateConfig,
		remoting.GetConfig, remoting.AddWritePerm, drainwire.Ask:
		return admin
	}
	return clients
}

// IsAdmin reports whether --allow-admin governs a request.
func IsAdmin(code remoting.Code) bool { return classOf(code) == admin }

// IsBroker reports whether --allow-brokers governs a request.
func IsBroker(code remoting.Code) bool { return classOf(code) == brokers }

// New reads the lists and the secrets.
func New(config Config) (*Policy, error) {
	r := &rules{own: newOwnNetworks(net.InterfaceAddrs)}
	var err error
	if config.KeysFile != "" {
		r.secrets, err = readSecrets(config.KeysFile)
		if err != nil {
			return nil, fmt.Errorf("--access-keys: %w", err)
		}
	}
	for class, items := range [classes][]string{config.Clients, config.Brokers, config.Admin} {
		r.lists[class], err = parseList(items, r.secrets)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flags[class], err)
		}
	}
	p := &Policy{inForce: new(atomic.Pointer[rules])}
	p.inForce.Store(r)
	return p, nil
}

// Replace puts the lists and secrets of next in force, from the next request of every connection.
func (p *Policy) Replace(next *Policy) { p.inForce.Store(next.inForce.Load()) }

// ClientsOnly returns the policy of the outside port. It follows p, and refuses all but a client's requests.
func (p *Policy) ClientsOnly() *Policy { return &Policy{inForce: p.inForce, clientsOnly: true} }

// Behind returns the policy for a connection whose PROXY header names a source, and comes from no trusted proxy.
// That source earns no right. But if it is public, the caller does not count as private: a load balancer that nobody
// has listed must not make the whole internet look like a neighbour.
func (p *Policy) Behind(claimed netip.Addr) *Policy {
	if !claimed.IsValid() {
		return p
	}
	return &Policy{inForce: p.inForce, clientsOnly: p.clientsOnly, claimed: claimed}
}

// Open reports whether anyone at a private address can change routes, as a broker or as an admin.
func (p *Policy) Open() bool {
	r := p.inForce.Load()
	return r.lists[brokers] == nil || r.lists[admin] == nil
}

// UsesCerts reports whether a list names a certificate, which only a client CA can verify.
func (p *Policy) UsesCerts() bool {
	return slices.ContainsFunc(p.inForce.Load().lists[:], func(l *list) bool { return l != nil && len(l.certs) > 0 })
}

var errClientsOnly = errors.New("this is the --outside-listen port, which takes only the requests of clients; " +
	"brokers, peers and admins use the --listen port")

// Identify returns the best that a caller showed with a request, whether or not it may make the request.
func (p *Policy) Identify(remote string, certNames []string, req *remoting.Frame) Identity {
	c := p.callerOf(remote, certNames, req)
	p.inForce.Load().checkSignature(&c, req)
	return c.identity()
}

// Check returns the caller's identity, and an error that may be shown to it if it may not make the request.
// remote is its host and port, and certNames come from a verified certificate. A client request that is
// allowed has no identity.
func (p *Policy) Check(remote string, certNames []string, req *remoting.Frame) (Identity, error) {
	r := p.inForce.Load()
	class := classOf(req.Code)
	asksForRoutes := req.Code == remoting.GetRoute || req.Code == remoting.AwaitChange
	if class == clients && r.lists[clients] == nil && (asksForRoutes || p.clientsOnly) {
		return Identity{}, nil
	}
	c := p.callerOf(remote, certNames, req)
	if class == clients && r.admitsClient(&c) { // most need no signature checked
		return Identity{}, nil
	}
	r.checkSignature(&c, req)
	switch l := r.lists[class]; {
	case class == clients:
		if r.admitsClient(&c) {
			return Identity{}, nil
		}
		if l == nil {
			return c.identity(), r.publicRefusal(&c, class)
		}
	case p.clientsOnly:
		return c.identity(), errClientsOnly
	case l == nil && r.isPrivate(&c):
		return c.identity(), nil
	case l == nil:
		return c.identity(), r.publicRefusal(&c, class)
	case l.hasKey(&c):
		return Identity{Name: "key:" + c.key, Verified: true}, nil
	case l.cert(&c) != "":
		return Identity{Name: "cert:" + l.cert(&c), Verified: true}, nil
	case r.hasAddress(l, &c):
		return c.identity(), nil
	}
	return c.identity(), c.refusal(class)
}

// MayBeBroker is Check for a broker's request whose body has not arrived. A signature covers the body, so
// here it is enough to name a listed key.
func (p *Policy) MayBeBroker(remote string, certNames []string, header *remoting.Frame) bool {
	_, err := p.Check(remote, certNames, header)
	l := p.inForce.Load().lists[brokers]
	return err == nil || !p.clientsOnly && l != nil && slices.Contains(l.keys, header.Fields.Get("AccessKey"))
}

// admitsClient lets listed brokers and admins make a client's requests too.
func (r *rules) admitsClient(c *caller) bool {
	if r.lists[clients] == nil && r.isPrivate(c) {
		return true
	}
	return slices.ContainsFunc(r.lists[:], func(l *list) bool {
		return l != nil && (r.hasAddress(l, c) || l.hasKey(c) || l.cert(c) != "")
	})
}

func (r *rules) hasAddress(l *list, c *caller) bool {
	return l.networks.Contains(c.addr) || l.private && r.isPrivate(c)
}

func (r *rules) isPrivate(c *caller) bool {
	return isPrivate(c.addr, r.own) && (!c.claimed.IsValid() || isPrivate(c.claimed, r.own))
}

func (r *rules) checkSignature(c *caller, req *remoting.Frame) {
	if c.key == "" || r.secrets == nil {
		return
	}
	// An unknown key takes as long as a known one, so that timing does not tell them apart.
	secret, known := r.secrets[c.key]
	c.signed = req.SignedWith(secret) && known
	if !known && r.isSecret(c.key) {
		c.key = "(a secret, sent in place of its key)"
	}
}

// isSecret catches a caller whose key and secret are swapped, so that history does not keep the secret.
func (r *rules) isSecret(text string) bool {
	found := 0
	for _, secret := range r.secrets {
		found |= subtle.ConstantTimeCompare([]byte(text), []byte(secret))
	}
	return found == 1
}

type caller struct {
	addr      netip.Addr
	claimed   netip.Addr // see Policy.Behind
	certNames []string
	key       string
	signed    bool // with the key's secret
}

func (p *Policy) callerOf(remote string, certNames []string, req *remoting.Frame) caller {
	c := caller{claimed: p.claimed, certNames: certNames, key: req.Fields.Get("AccessKey")}
	if addr, err := netip.ParseAddrPort(remote); err == nil {
		c.addr = addr.Addr()
	}
	return c
}

func (l *list) hasKey(c *caller) bool { return c.signed && slices.Contains(l.keys, c.key) }

// cert returns the first of the caller's certificate names that is listed, or "".
func (l *list) cert(c *caller) string {
	for _, name := range c.certNames {
		if slices.Contains(l.certs, name) {
			return name
		}
	}
	return ""
}

// identity is the best that the caller showed.
func (c *caller) identity() Identity {
	const longest = 128 // of a claim, which anyone can make and history keeps
	switch {
	case c.signed:
		return Identity{Name: "key:" + c.key, Verified: true}
	case len(c.certNames) > 0:
		return Identity{Name: "cert:" + c.certNames[0], Verified: true}
	case c.key != "":
		return Identity{Name: "key:" + strings.ToValidUTF8(c.key[:min(len(c.key), longest)], "")}
	}
	return Identity{}
}

func (c *caller) refusal(class class) error {
	who := c.addr.String()
	if id := c.identity(); id.Verified {
		who += " as " + id.Name
	}
	text := fmt.Sprintf("%s is not in %s", who, flags[class])
	if c.claimed.IsValid() {
		text += fmt.Sprintf(", and its PROXY header for %s counts only with --trusted-proxies %s", c.claimed, c.addr)
	}
	if c.key != "" && !c.signed {
		text += ", and its access key is unknown or its signature is wrong"
	}
	return errors.New(text)
}
