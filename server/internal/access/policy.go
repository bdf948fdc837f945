// Package access decides who may make which request: by network, by client certificate, or by the access
// key that signed it. No error or identity that it returns holds a secret.
package access

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/remoting"
)

// Config holds the three lists. An entry is a network, an address, cert:NAME or key:ACCESSKEY, and an item
// may hold several, split by commas or semicolons. An empty list allows everybody.
type Config struct {
	Clients, Brokers, Admin []string
	KeysFile                string // the access keys' secrets; empty: none
}

// Policy is a parsed Config. It is safe for concurrent use.
type Policy struct {
	lists   [classes]*list
	secrets map[string]string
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
	case remoting.RegisterBroker, remoting.UnregisterBroker, remoting.RegisterTopic, remoting.QueryDataVersion, remoting.BrokerHeartbeat:
		return brokers
	case remoting.PutKV, remoting.DeleteKV, remoting.WipeWritePerm, remoting.DeleteTopic, remoting.UpdateConfig, remoting.GetConfig, remoting.AddWritePerm:
		return admin
	}
	return clients
}

// New reads the lists and the secrets.
func New(config Config) (*Policy, error) {
	p := new(Policy)
	var err error
	if config.KeysFile != "" {
		p.secrets, err = readSecrets(config.KeysFile)
		if err != nil {
			return nil, fmt.Errorf("--access-keys: %w", err)
		}
	}
	for class, items := range [classes][]string{config.Clients, config.Brokers, config.Admin} {
		p.lists[class], err = parseList(items, p.secrets)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flags[class], err)
		}
	}
	return p, nil
}

// Open reports whether anyone who reaches the port can change routes, as a broker or as an admin.
func (p *Policy) Open() bool { return p.lists[brokers] == nil || p.lists[admin] == nil }

// UsesCerts reports whether a list names a certificate, which only a client CA can verify.
func (p *Policy) UsesCerts() bool {
	return slices.ContainsFunc(p.lists[:], func(l *list) bool { return l != nil && len(l.certs) > 0 })
}

// Check returns the caller's identity, and an error that may be shown to it if it may not make the request.
// remote is its host and port, and certNames come from a verified certificate. A client request that is
// allowed has no identity.
func (p *Policy) Check(remote string, certNames []string, req *remoting.Frame) (Identity, error) {
	class := classOf(req.Code)
	if class == clients && p.lists[clients] == nil {
		return Identity{}, nil
	}
	c := caller{certNames: certNames, key: req.Fields.Get("AccessKey")}
	if addr, err := netip.ParseAddrPort(remote); err == nil {
		c.addr = addr.Addr()
	}
	if class == clients && p.admitsClient(&c) { // most need no signature checked
		return Identity{}, nil
	}
	if c.key != "" && p.secrets != nil {
		// An unknown key takes as long as a known one, so that timing does not tell them apart.
		secret, known := p.secrets[c.key]
		c.signed = req.SignedWith(secret) && known
		if !known && p.isSecret(c.key) {
			c.key = "(a secret, sent in place of its key)"
		}
	}
	switch l := p.lists[class]; {
	case class == clients:
		if p.admitsClient(&c) {
			return Identity{}, nil
		}
	case l == nil:
		return c.identity(), nil
	case l.hasKey(&c):
		return Identity{Name: "key:" + c.key, Verified: true}, nil
	case l.cert(&c) != "":
		return Identity{Name: "cert:" + l.cert(&c), Verified: true}, nil
	case l.networks.Contains(c.addr):
		return c.identity(), nil
	}
	return c.identity(), c.refusal(class)
}

// MayBeBroker is Check for a broker's request whose body has not arrived. A signature covers the body, so
// here it is enough to name a listed key.
func (p *Policy) MayBeBroker(remote string, certNames []string, header *remoting.Frame) bool {
	_, err := p.Check(remote, certNames, header)
	return err == nil || p.lists[brokers] != nil && slices.Contains(p.lists[brokers].keys, header.Fields.Get("AccessKey"))
}

// admitsClient lets listed brokers and admins make a client's requests too.
func (p *Policy) admitsClient(c *caller) bool {
	return slices.ContainsFunc(p.lists[:], func(l *list) bool {
		return l != nil && (l.networks.Contains(c.addr) || l.hasKey(c) || l.cert(c) != "")
	})
}

// isSecret catches a caller whose key and secret are swapped, so that history does not keep the secret.
func (p *Policy) isSecret(text string) bool {
	found := 0
	for _, secret := range p.secrets {
		found |= subtle.ConstantTimeCompare([]byte(text), []byte(secret))
	}
	return found == 1
}

type caller struct {
	addr      netip.Addr
	certNames []string
	key       string
	signed    bool // with the key's secret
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
	if c.key != "" && !c.signed {
		text += ", and its access key is unknown or its signature is wrong"
	}
	return errors.New(text)
}
