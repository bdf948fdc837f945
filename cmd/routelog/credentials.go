package main

import (
	"github.com/spf13/pflag"

	"github.com/routelog/routelog/server/remoting"
)

// credentials is how a command proves itself on a NameServer's port.
type credentials struct {
	secure            clientTLS
	accessKey, secret string
}

func (c *credentials) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.secure.on, "tls", false, "use TLS; --tls-ca, --tls-cert and --tls-key also turn it on")
	flags.StringVar(&c.secure.ca, "tls-ca", "", "trust the certificates in this `file`, not the system's")
	flags.StringVar(&c.secure.cert, "tls-cert", "", "present the client certificate in this `file`")
	flags.StringVar(&c.secure.key, "tls-key", "", "the client certificate's key `file`")
	flags.StringVar(&c.accessKey, "access-key", "", "sign requests with this RocketMQ access `key`")
	flags.StringVar(&c.secret, "secret-key", "",
		"the `secret` of that access key; use ROUTELOG_SECRET_KEY, which ps does not show")
}

func (c *credentials) options(flags *pflag.FlagSet) (remoting.Options, error) {
	if (c.accessKey == "") != (c.secret == "") {
		return remoting.Options{}, usagef("--access-key and ROUTELOG_SECRET_KEY go together")
	}
	c.secure.ignoreServersFiles(flags)
	config, err := c.secure.config("--tls-ca")
	return remoting.Options{TLS: config, AccessKey: c.accessKey, Secret: c.secret}, err
}
