package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routelog/routelog/server/internal/transport"
)

// DefaultTLSFile is where Apache's NameServer looks for TLS settings, unless tls.config.file names another file.
const DefaultTLSFile = "/etc/rocketmq/tls.properties"

// Apache's keys.
const (
	keyMode       = "tls.server.mode"
	keyFile       = "tls.config.file"
	keyEnable     = "tls.enable"
	keyTestMode   = "tls.test.mode.enable"
	keyCert       = "tls.server.certPath"
	keyKey        = "tls.server.keyPath"
	keyPassword   = "tls.server.keyPassword"
	keyNeedClient = "tls.server.need.client.auth"
	keyVerify     = "tls.server.authClient"
	keyTrust      = "tls.server.trustCertPath"
	keyProtocols  = "tls.protocols"
	keyCiphers    = "tls.ciphers"
)

var tlsKeys = []string{
	keyMode, keyFile, keyEnable, keyTestMode, keyCert, keyKey, keyPassword,
	keyNeedClient, keyVerify, keyTrust, keyProtocols, keyCiphers,
}

// TLS is server.TLSConfig.
type TLS = transport.TLSConfig

// CompleteTLS fills what own leaves empty from the tls.* options that Apache's JVM would get from the environment, and
// from the file that they name. If they name none, it reads defaultFile, unless that is empty. It also returns lines
// for the operator.
//
// It fails rather than give less protection than the settings ask for. It also fails if they ask for a protection that
// Apache's NameServer would not have applied, because to begin now could shut out callers.
func CompleteTLS(own TLS, getenv func(string) string, defaultFile string) (_ TLS, notes []string, err error) {
	options, err := readJavaOptions(getenv)
	if err != nil {
		return own, nil, err
	}
	if len(options) > 0 && defaultFile == "" {
		defaultFile = DefaultTLSFile
	}
	c := tlsConversion{TLS: own, settings: javaSettings{}}
	if err := c.takeMode(options[keyMode]); err != nil || c.Mode == "off" {
		return c.TLS, c.notes, err
	}

	file, err := readTLSFile(options[keyFile], defaultFile)
	if err != nil {
		return own, nil, err
	}
	maps.Copy(c.settings, options)
	maps.Copy(c.settings, file) // as in Apache's NameServer, the file wins
	c.noteUnused()
	err = errors.Join(c.checkFileMode(file[keyMode]), c.takeCertificate(), c.takeClientAuth(), c.takeVersions())
	return c.TLS, c.notes, err
}

type tlsConversion struct {
	TLS
	settings javaSettings
	notes    []string
}

func (c *tlsConversion) notef(format string, args ...any) {
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// take sets a field from a setting, unless a flag has set it.
func (c *tlsConversion) take(field *string, flag, value string, from javaSetting) {
	switch *field {
	case "":
		*field = value
		c.notef("taking %s as %s %s", from, flag, value)
	case value:
	default:
		c.notef("%s %s overrides %s", flag, *field, from)
	}
}

func (c *tlsConversion) takeMode(s javaSetting) error {
	mode, known := map[string]string{"disabled": "off", "permissive": "permissive", "enforcing": "enforcing"}[s.value]
	switch {
	case known:
		c.take(&c.Mode, "--tls-mode", mode, s)
	case s.key != "" && c.Mode == "":
		return fmt.Errorf("%s is not disabled, permissive or enforcing; correct it, or give --tls-mode", s)
	}
	return nil
}

func (c *tlsConversion) checkFileMode(s javaSetting) error {
	if c.Mode == "" && strings.EqualFold(s.value, "enforcing") {
		return fmt.Errorf("%s had no effect on Apache's NameServer, which takes it only as a -D option; "+
			"give --tls-mode enforcing, or --tls-mode permissive if some callers do not use TLS", s)
	}
	return nil
}

// inTestMode is Apache's default. Its NameServer then makes its own certificate, and checks none.
func (c *tlsConversion) inTestMode() bool {
	s := c.settings[keyTestMode]
	return s.key == "" || strings.EqualFold(s.value, "true")
}

func (c *tlsConversion) takeCertificate() error {
	cert := c.settings[keyCert]
	key := c.settings[keyKey]
	if cert.value != "" {
		c.take(&c.CertFile, "--tls-cert", cert.value, cert)
	}
	if key.value != "" {
		c.take(&c.KeyFile, "--tls-key", key.value, key)
	}
	if c.CertFile == "" && !c.inTestMode() {
		return fmt.Errorf("%s asks for a real certificate, and %s names none; give --tls-cert and --tls-key",
			c.settings[keyTestMode], keyCert)
	}
	return nil
}

func (c *tlsConversion) takeClientAuth() error {
	need := c.settings[keyNeedClient]
	trust := c.settings[keyTrust]
	auth := strings.ToLower(need.value)
	verifies := strings.EqualFold(c.settings[keyVerify].value, "true") && !c.inTestMode()
	switch {
	case auth == "" || auth == "none" || auth == "optional" && !verifies:
		return nil
	case c.ClientAuth != "":
	case auth != "optional" && auth != "require":
		return fmt.Errorf("%s is not none, optional or require; correct it, or give --tls-client-auth", need)
	case !verifies:
		return fmt.Errorf("with %s, Apache's NameServer verified no certificate, because that also takes %s=false and "+
			"%s=true; give --tls-client-auth require with --tls-client-ca, or --tls-client-auth none",
			need, keyTestMode, keyVerify)
	case trust.value == "" && c.ClientCAFile == "":
		return fmt.Errorf("%s needs the authorities, and %s names none; give --tls-client-ca", need, keyTrust)
	}
	c.take(&c.ClientAuth, "--tls-client-auth", auth, need)
	if trust.value != "" && c.ClientAuth != "none" {
		c.take(&c.ClientCAFile, "--tls-client-ca", trust.value, trust)
	}
	return nil
}

func (c *tlsConversion) takeVersions() error {
	protocols := c.settings[keyProtocols]
	if strings.Contains(protocols.value, "TLSv1.3") && !strings.Contains(protocols.value, "TLSv1.2") {
		c.take(&c.MinVersion, "--tls-min-version", "1.3", protocols)
	}
	ciphers := c.settings[keyCiphers]
	switch {
	case ciphers.value == "":
	case c.MinVersion == "":
		return fmt.Errorf("%s in %s is not offered; give --tls-min-version 1.3, which has only strong ciphers, "+
			"or --tls-min-version 1.2 to accept Go's usual ones", keyCiphers, ciphers.source)
	default:
		c.notef("ignoring %s in %s: the ciphers are Go's usual ones", keyCiphers, ciphers.source)
	}
	return nil
}

// noteUnused shows only keys that begin with "tls.": a line that was broken in two may leave a password as a key.
func (c *tlsConversion) noteUnused() {
	for _, key := range slices.Sorted(maps.Keys(c.settings)) {
		s := c.settings[key]
		switch {
		case key == keyEnable && strings.EqualFold(s.value, "true"):
			c.notef("ignoring %s: --peers-tls and --probe-tls guard the connections that this node opens", s)
		case strings.HasPrefix(key, "tls.") && !strings.HasPrefix(key, "tls.client.") && !slices.Contains(tlsKeys, key):
			c.notef("ignoring unknown key %q in %s, as Apache's NameServer does", key, s.source)
		}
	}
}
