package main

import (
	"crypto/tls"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/routelog/routelog/server/usertext"
)

// clientTLS is how the flags say to connect to other NameServers. Its zero value is no TLS.
type clientTLS struct {
	on            bool
	ca, cert, key string
}

// ignoreServersFiles keeps ROUTELOG_TLS_CERT and ROUTELOG_TLS_KEY from turning TLS on. In a server's
// environment they name its own certificate, and say nothing about the nodes to be compared.
func (t *clientTLS) ignoreServersFiles(flags *pflag.FlagSet) {
	if !t.on && t.ca == "" && !typed(flags, "tls-cert") && !typed(flags, "tls-key") {
		*t = clientTLS{}
	}
}

// config returns nil for no TLS. caFlag is the flag that has set t.ca.
func (t clientTLS) config(caFlag string) (*tls.Config, error) {
	if t == (clientTLS{}) {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.ca != "" {
		var err error
		config.RootCAs, err = usertext.ReadAuthorities(t.ca)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", caFlag, err)
		}
	}
	if t.cert != "" || t.key != "" {
		pair, err := usertext.ReadKeyPair(t.cert, t.key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
