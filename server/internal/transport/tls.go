package transport

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/routelog/routelog/server/usertext"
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
	Mode              string // "off", "permissive" or "enforcing"; empty: permissive
	CertFile, KeyFile string // empty: a self-signed certificate
	ClientCAFile      string // who may sign client certificates
	ClientAuth        string // "none", "optional" or "require"; empty: optional with a ClientCAFile, else none
	MinVersion        string // "1.2" or "1.3"; empty: 1.2
}

var minVersions = map[string]uint16{"": tls.VersionTLS12, "1.2": tls.VersionTLS12, "1.3": tls.VersionTLS13}

// reloadEvery is how stale the files may be at a handshake.
const reloadEvery = time.Second

// pemFiles holds the contents of the files that a TLSConfig names.
type pemFiles struct{ cert, key, clientCA string }

type certificates struct {
	flag       string // how the flags that name the files begin
	files      TLSConfig
	clientAuth tls.ClientAuthType
	logger     *slog.Logger

	mu       sync.Mutex // guards the rest
	config   *tls.Config
	contents pemFiles // of the files behind config
	checked  time.Time
	failure  string // the last that was logged
}

// HTTPTLS returns the settings of an HTTP port that serves TLS. The files are read again when they change.
func HTTPTLS(certFile, keyFile string, logger *slog.Logger) (*tls.Config, error) {
	c, err := loadCertificates("--http-tls", TLSConfig{CertFile: certFile, KeyFile: keyFile}, logger)
	if err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return c.current() }}, nil
}

// loadCertificates returns nil if TLS is off.
func loadCertificates(flag string, files TLSConfig, logger *slog.Logger) (*certificates, error) {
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
		return nil, fmt.Errorf("--tls-client-auth is %q: give %s, %s or %s",
			auth, ClientAuthNone, ClientAuthOptional, ClientAuthRequire)
	case minVersions[files.MinVersion] == 0:
		return nil, fmt.Errorf("--tls-min-version is %q: give 1.2 or 1.3", files.MinVersion)
	case (files.CertFile == "") != (files.KeyFile == ""):
		return nil, fmt.Errorf("%s-cert and %[1]s-key go together: give both or neither", flag)
	case clientAuth != tls.NoClientCert && files.ClientCAFile == "":
		return nil, fmt.Errorf("--tls-client-auth is %s: give --tls-client-ca too", auth)
	}
	c := &certificates{flag: flag, files: files, clientAuth: clientAuth, logger: logger}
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
	config := c.config
	due := time.Since(c.checked) >= reloadEvery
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
	if err == nil {
		err = c.install(contents)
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

// install puts the files in force, if they have changed. The caller holds c.mu.
func (c *certificates) install(contents pemFiles) error {
	if c.config != nil && contents == c.contents {
		return nil
	}
	config, err := c.parse(contents)
	if err != nil {
		return err
	}
	if c.config != nil {
		c.logger.Info("reloaded the TLS files", "cert", c.files.CertFile)
	}
	c.config = config
	c.contents = contents
	return nil
}

func (c *certificates) read() (pemFiles, error) {
	cert, certErr := readFlagFile(c.flag+"-cert", c.files.CertFile)
	key, keyErr := readFlagFile(c.flag+"-key", c.files.KeyFile)
	clientCA, clientCAErr := readFlagFile("--tls-client-ca", c.files.ClientCAFile)
	return pemFiles{cert: cert, key: key, clientCA: clientCA}, cmp.Or(certErr, keyErr, clientCAErr)
}

func readFlagFile(flag, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	contents, err := usertext.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", flag, err)
	}
	return string(contents), nil
}

func (c *certificates) parse(contents pemFiles) (*tls.Config, error) {
	own, err := c.ownCertificate(contents)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{
		MinVersion:   minVersions[c.files.MinVersion],
		ClientAuth:   c.clientAuth,
		Certificates: []tls.Certificate{own},
	}
	if c.files.ClientCAFile != "" {
		config.ClientCAs = x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM([]byte(contents.clientCA)) {
			return nil, fmt.Errorf("--tls-client-ca %s holds no PEM certificate", c.files.ClientCAFile)
		}
	}
	return config, nil
}

func (c *certificates) ownCertificate(contents pemFiles) (tls.Certificate, error) {
	if c.files.CertFile == "" {
		return selfSigned()
	}
	if strings.Contains(contents.key, "ENCRYPTED") {
		return tls.Certificate{}, fmt.Errorf("%s-key %s is encrypted: decrypt it with "+
			"`openssl pkey -provider legacy -provider default -in %[2]s -out plain.key` "+
			"(before OpenSSL 3, leave out the two -provider options)", c.flag, c.files.KeyFile)
	}
	own, err := tls.X509KeyPair([]byte(contents.cert), []byte(contents.key))
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s-cert %s with %s-key %s: %w",
			c.flag, c.files.CertFile, c.flag, c.files.KeyFile, err)
	}
	return own, nil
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
