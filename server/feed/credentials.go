package feed

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/usertext"
)

// Credentials say how to sign in to NATS and whom to trust. The zero value is anonymous, and trusts the
// system's authorities. Spaces and line endings around User, Password and Token are ignored.
type Credentials struct {
	User, Password string
	Token          string
	CredsFile      string // a NATS .creds file
	CAFile         string // PEM
	CertFile       string // PEM, with KeyFile
	KeyFile        string
}

// Options checks the credentials and the comma-separated URLs, and returns the options to connect
// with. Such a connection never stops reconnecting, and fails a publish while it is away rather than
// buffer it. No error repeats a secret.
func (c Credentials) Options(urls string) ([]nats.Option, error) {
	if _, err := WithoutSecrets(urls); err != nil {
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	options := []nats.Option{
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectBufSize(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.PingInterval(3 * time.Second), // a frozen server is left after three
		nats.FlusherTimeout(10 * time.Second),
		nats.ReconnectOnFlusherError(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}), // the default prints to stderr
		nats.UserInfo(usertext.Trim(c.User), usertext.Trim(c.Password)),
		nats.Token(usertext.Trim(c.Token)),
	}
	if c.CredsFile != "" {
		if _, err := os.ReadFile(c.CredsFile); err != nil {
			return nil, fmt.Errorf("NATS credentials: %w", err)
		}
		options = append(options, nats.UserCredentials(c.CredsFile))
	}
	if c.CAFile != "" || c.CertFile != "" {
		options = append(options, c.tlsOption())
	}
	trial := nats.GetDefaultOptions()
	for _, option := range options {
		if err := option(&trial); err != nil {
			return nil, fmt.Errorf("NATS %w", err)
		}
	}
	return options, nil
}

func (c Credentials) check() error {
	// A blank secret must not turn into no secret, which would let everybody in.
	for _, value := range []string{c.User, c.Password, c.Token} {
		if value != "" && usertext.Trim(value) == "" {
			return errors.New("the NATS user, password or token holds only spaces or a line ending")
		}
	}
	switch {
	case (c.User == "") != (c.Password == ""):
		return errors.New("a NATS user and a password go together")
	case c.User != "" && c.Token != "":
		return errors.New("give NATS a user and password, or a token, not both")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("a NATS certificate and its key go together")
	}
	return nil
}

// tlsOption reads the files again for each connection, so that renewed ones are used.
func (c Credentials) tlsOption() nats.Option {
	var certificate nats.TLSCertHandler
	if c.CertFile != "" {
		certificate = func() (tls.Certificate, error) { return usertext.ReadKeyPair(c.CertFile, c.KeyFile) }
	}
	var authorities nats.RootCAsHandler
	if c.CAFile != "" {
		authorities = func() (*x509.CertPool, error) {
			pool, err := usertext.ReadAuthorities(c.CAFile)
			if err != nil {
				return nil, fmt.Errorf("authorities: %w", err)
			}
			return pool, nil
		}
	}
	return nats.ClientTLSConfig(certificate, authorities)
}
