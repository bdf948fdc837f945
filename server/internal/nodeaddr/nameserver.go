package nodeaddr

import (
	"context"

	"github.com/routelog/routelog/server/remoting"
)

// AskID is the request whose reply has a text in FieldID that no other running node gives.
// Other NameServers answer that they do not support it.
const (
	AskID   = 29877
	FieldID = "id"
)

// Dial connects to a node's NameServer port. Its certificate is checked against the name that was given.
func (n Node) Dial(ctx context.Context, options remoting.Options) (*remoting.Client, error) {
	if n.Err != nil {
		return nil, n.Err
	}
	if options.TLS != nil && options.TLS.ServerName == "" {
		options.TLS = options.TLS.Clone()
		options.TLS.ServerName = n.Host
	}
	return remoting.Dial(ctx, n.Addr, options)
}

// NameServerID returns the Identify for NameServer ports.
func NameServerID(options remoting.Options) Identify {
	return func(ctx context.Context, n Node) (string, error) {
		client, err := n.Dial(ctx, options)
		if err != nil {
			return "", err
		}
		defer client.Close()
		reply, err := client.Call(ctx, remoting.NewRequest(AskID))
		if err != nil {
			return "", err
		}
		return reply.Fields.Get(FieldID), nil
	}
}
