package transport

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"
)

// Values of TLSConfig.Mode.
const (
	TLSOff        = "off"
	TLSPermissive = "permissive" // callers choose
	TLSEnforcing  = "enforcing"
)

// Values of TLSConfig.ClientAuth.
const (
	ClientAuthNone     = "none"
	ClientAuthOptional = "optional" // verified if one is shown
	ClientAuthRequire  = "require"
)

// TLSConfig names PEM files, which are read again when they change.
type TLSConfig struct {
	Mode              string // empty: TLSPermissive
	CertFile, KeyFile string // empty: a self-signed certificate, as Apache's NameServer has by default
	ClientCAFile      string // who may sign client certificates
	ClientAuth        string // empty: ClientAuthOptional with a ClientCAFile, else ClientAuthNone
}

// reloadEvery is how stale the files may be at a handshake.
const reloadEvery = time.Second

type certificates struct {
	files      TLSConfig
	clientAuth tls.ClientAuthType
	logger     *slog.Logger

	mu       sync.Mutex // guards the rest
	config   *tls.Config
	contents [3][]byte // of the files behind config
	checked  time.Time
	failure  string // the last that was logged
}

// loadCertificates returns nil if TLS is off.
func loadCertificates(files TLSConfig, logger *slog.Logger) (*certificates, error) {
	auth := files.ClientAuth
	if auth == "" && files.ClientCAFile != "" {
		auth = ClientAuthOptional
	}
	clientAuth, known := map[string]tls.ClientAuthType{
		ClientAuthNone:     tls.NoClientCert,
		ClientAuthOptional: tls.VerifyClientCertIfGiven,
		ClientAuthRequire:  tls.RequireAndVerifyClientCert,
	}[cmp.Or(auth, ClientAuthNone)]
	switch {
	case files.Mode == TLSOff:
		return nil, nil
	case files.Mode != "" && files.Mode != TLSPermissive && files.Mode != TLSEnforcing:
		return nil, fmt.Errorf("--tls-mode is %q: give %s, %s or %s", files.Mode, TLSOff, TLSPermissive, TLSEnforcing)
	case !known:
		return nil, fmt.Errorf("--tls-client-auth is %q: give %s, %s or %s", auth, ClientAuthNone, ClientAuthOptional, ClientAuthRequire)
	case (files.CertFile == "") != (files.KeyFile == ""):
		return nil, errors.New("--tls-cert and --tls-key go together: give both or neither")
	case clientAuth != tls.NoClientCert && files.ClientCAFile == "":
		return nil, fmt.Errorf("--tls-client-auth is %s: give --tls-client-ca too", auth)
	}
	c := &certificates{files: files, clientAuth: clientAuth, logger: logger}
	if files.CertFile != "" || files.ClientCAFile != "" {
		if _, err := c.current(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// current returns the settings for a handshake. Files that have gone bad, as they may in the middle of a
// renewal, leave the last good ones in force.
func (c *certificates) current() (*tls.Config, error) {
	c.mu.Lock()
	config, due := c.config, time.Since(c.checked) >= reloadEvery
	if due {
		c.checked = time.Now()
	}
	c.mu.Unlock()
	if config != nil && !due {
		return config, nil
	}
	contents, err := c.read() // outside the lock: a stalled disk holds up one handshake, not all
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && (c.config == nil || !slices.EqualFunc(contents[:], c.contents[:], bytes.Equal)) {
		if config, err = c.parse(contents); err == nil {
			if c.config != nil {
				c.logger.Info("reloaded the TLS files")
			}
			c.config, c.contents = config, contents
		}
	}
	switch {
	case c.config == nil:
		return nil, err
	case err == nil:
		c.failure = ""
	case err.Error() != c.failure:
		c.failure = err.Error()
		c.logger.Warn("cannot reload the TLS files; keeping the last good ones", "error", err)
	}
	return c.config, nil
}

func (c *certificates) read() (contents [3][]byte, err error) {
	flags := [...]string{"--tls-cert", "--tls-key", "--tls-client-ca"}
	for i, path := range [...]string{c.files.CertFile, c.files.KeyFile, c.files.ClientCAFile} {
		if path == "" {
			continue
		}
		if contents[i], err = os.ReadFile(path); err != nil {
			return contents, fmt.Errorf("%s: %w", flags[i], err)
		}
		contents[i] = bytes.TrimPrefix(contents[i], []byte("\ufeff"))
	}
	return contents, nil
}

func (c *certificates) parse(contents [3][]byte) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientAuth: c.clientAuth, Certificates: make([]tls.Certificate, 1)}
	var err error
	if c.files.CertFile == "" {
		config.Certificates[0], err = selfSigned()
	} else if bytes.Contains(contents[1], []byte("ENCRYPTED")) {
		err = fmt.Errorf("--tls-key %s is encrypted: decrypt it with `openssl pkey -provider legacy -provider default -in %[1]s -out plain.key` "+
			"(before OpenSSL 3, leave out the two -provider options)", c.files.KeyFile)
	} else if config.Certificates[0], err = tls.X509KeyPair(contents[0], contents[1]); err != nil {
		err = fmt.Errorf("--tls-cert %s with --tls-key %s: %w", c.files.CertFile, c.files.KeyFile, err)
	}
	if err != nil {
		return nil, err
	}
	if c.files.ClientCAFile != "" {
		if config.ClientCAs = x509.NewCertPool(); !config.ClientCAs.AppendCertsFromPEM(contents[2]) {
			return nil, fmt.Errorf("--tls-client-ca %s holds no PEM certificate", c.files.ClientCAFile)
		}
	}
	return config, nil
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "routelog"},
		NotBefore: time.Now().AddDate(0, 0, -1),
		NotAfter:  time.Now().AddDate(10, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// names lists what a certificate calls its holder, the common name first.
func names(cert *x509.Certificate) []string {
	all := slices.Concat([]string{cert.Subject.CommonName}, cert.DNSNames, cert.EmailAddresses)
	for _, uri := range cert.URIs {
		all = append(all, uri.String())
	}
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}
