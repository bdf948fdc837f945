package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/routelog/routelog/cmd/routelog/internal/flagvalue"
	"github.com/routelog/routelog/server"
)

func (f *serveFlags) addPeers(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Peers.Addrs, "peers", nil,
		"compare with the NameServers at these `ADDRS`, and start from their routes if this node has no broker")
	flags.Var(flagvalue.Duration(&f.Peers.Period, server.DefaultPeerPeriod), "peers-period", "report a difference with a peer that lasts this long")
	flags.BoolVar(&f.peersHeal, "peers-heal", true,
		"borrow a broker that this node cannot hear from a routelog peer that can; --peers-heal=false only reports it")
	flags.BoolVar(&f.peersTLS.on, "peers-tls", false, "connect to peers over TLS, with --tls-cert as the client certificate")
	flags.StringVar(&f.peersTLS.ca, "peers-tls-ca", "", "connect to peers over TLS, trusting the authorities in this PEM `FILE`")
	flags.StringVar(&f.Peers.Client.AccessKey, "peers-access-key", "", "sign requests to peers with this access `KEY`")
	flags.StringVar(&f.Peers.Client.Secret, "peers-secret-key", "", "the `SECRET` of that access key; use ROUTELOG_PEERS_SECRET_KEY, which ps does not show")
}

func (f *serveFlags) completePeers() (err error) {
	f.Peers.NoHeal = !f.peersHeal
	if (f.Peers.Client.AccessKey == "") != (f.Peers.Client.Secret == "") {
		return usagef("--peers-access-key and ROUTELOG_PEERS_SECRET_KEY go together")
	}
	if f.peersTLS != (clientTLS{}) {
		f.peersTLS.cert = f.TLS.CertFile
		f.peersTLS.key = f.TLS.KeyFile
		if f.Peers.Client.TLS, err = f.peersTLS.config("--peers-tls-ca"); err != nil {
			return fmt.Errorf("TLS for peers: %w", err)
		}
	}
	return nil
}
