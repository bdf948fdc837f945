package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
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

// readPEM reads a file that may begin with a byte-order mark.
func readPEM(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return unicode.UTF8BOM.NewDecoder().Bytes(raw)
}

func (t clientTLS) keyPair() (tls.Certificate, error) {
	cert, certErr := readPEM(t.cert)
	key, keyErr := readPEM(t.key)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(cert, key)
}

func (t clientTLS) config() (*tls.Config, error) {
	if t == (clientTLS{}) {
		return nil, nil
	}
	config, err := trusting("--tls-ca", t.ca)
	if err != nil {
		return nil, err
	}
	config = cmp.Or(config, &tls.Config{MinVersion: tls.VersionTLS12})
	if t.cert != "" || t.key != "" {
		pair, err := t.keyPair()
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
