package feed

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/routelog/routelog/server/internal/natsurl"
)

// Credentials say how to sign in to NATS and whom to trust. The zero value is anonymous, and trusts the
// system's authorities.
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
	if _, err := natsurl.Clean(urls); err != nil {
		return nil, err
	}
	switch {
	case (c.User == "") != (c.Password == ""):
		return nil, errors.New("a NATS user and a password go together")
	case c.User != "" && c.Token != "":
		return nil, errors.New("give NATS a user and password, or a token, not both")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return nil, errors.New("a NATS certificate and its key go together")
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
		nats.UserInfo(c.User, c.Password),
		nats.Token(c.Token),
	}
	if c.CredsFile != "" {
		if _, err := os.ReadFile(c.CredsFile); err != nil {
			return nil, fmt.Errorf("NATS credentials: %w", err)
		}
		options = append(options, nats.UserCredentials(c.CredsFile))
	}
	if c.CAFile != "" {
		options = append(options, nats.RootCAs(c.CAFile))
	}
	if c.CertFile != "" {
		options = append(options, nats.ClientCert(c.CertFile, c.KeyFile))
	}
	trial := nats.GetDefaultOptions()
	for _, option := range options {
		if err := option(&trial); err != nil {
			return nil, err
		}
	}
	return options, nil
}
