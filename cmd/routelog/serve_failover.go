package main

import (
	"fmt"

	"github.com/spf13/pflag"

	"github.com/routelog/routelog/cmd/routelog/internal/flagvalue"
	"github.com/routelog/routelog/server"
)

func (f *serveFlags) addFailover(flags *pflag.FlagSet) {
	c := &f.Failover
	flags.StringVar((*string)(&c.Mode), "failover", string(server.FailoverOff),
		"the `MODE`: on takes a master that fails its probes out of writes, observe only reports it, off dials nobody")
	flags.Var(flagvalue.Duration(&c.SuspectAfter, server.DefaultSuspectAfter), "suspect-after", "suspect a master that gives no good answer for this long")
	flags.StringArrayVar(&c.Exempt, "failover-exempt", nil, "never change the routes of topics that match these `PATTERNS`, such as orders-*,payments")
	flags.StringArrayVar(&c.Networks, "probe-networks", nil, "also probe masters in these `NETWORKS` (default only the host that a master registers from)")
	flags.BoolVar(&f.probeTLS.on, "probe-tls", false, "probe over TLS, accepting any certificate, with --tls-cert as the client certificate")
	flags.StringVar(&f.probeTLS.ca, "probe-tls-ca", "", "probe over TLS, trusting only the authorities in this PEM `FILE`")
	flags.StringVar(&c.Client.AccessKey, "probe-access-key", "", "sign probes with this access `KEY`")
	flags.StringVar(&c.Client.Secret, "probe-secret-key", "", "the `SECRET` of that access key; use ROUTELOG_PROBE_SECRET_KEY, which ps does not show")
}

func (f *serveFlags) completeFailover() error {
	if f.probeTLS == (clientTLS{}) {
		return nil
	}
	f.probeTLS.cert = f.TLS.CertFile
	f.probeTLS.key = f.TLS.KeyFile
	config, err := f.probeTLS.config("--probe-tls-ca")
	if err != nil {
		return fmt.Errorf("TLS for probes: %w", err)
	}
	// Brokers make up a certificate unless they are given one, and a probe carries nothing to hide.
	config.InsecureSkipVerify = f.probeTLS.ca == ""
	f.Failover.Client.TLS = config
	return nil
}
