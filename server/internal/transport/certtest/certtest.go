// Package certtest issues certificates for tests.
package certtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// CA is a certificate authority that lasts for one test.
type CA struct {
	File string // its certificate, as PEM
	t    testing.TB
	own  tls.Certificate
}

// New returns a new authority.
func New(t testing.TB) *CA {
	ca := &CA{File: filepath.Join(t.TempDir(), "ca.pem"), t: t}
	ca.own = ca.sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: rand.Text()},
		IsCA:                  true,
		BasicConstraintsValid: true,
	})
	ca.write(ca.File, "CERTIFICATE", ca.own.Certificate[0])
	return ca
}

// Issue returns a certificate for a client, or for a server at 127.0.0.1.
func (ca *CA) Issue(name string, dnsNames ...string) tls.Certificate {
	return ca.sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    dnsNames,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	})
}

// IssueFiles writes a certificate and its key into dir, replacing any that it wrote there before.
func (ca *CA) IssueFiles(dir, name string, dnsNames ...string) (certFile, keyFile string) {
	certFile = filepath.Join(dir, "cert.pem")
	keyFile = filepath.Join(dir, "key.pem")
	cert := ca.Issue(name, dnsNames...)
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	ca.check(err)
	ca.write(keyFile, "PRIVATE KEY", key)
	ca.write(certFile, "CERTIFICATE", cert.Certificate[0])
	return certFile, keyFile
}

// Client returns settings that trust this authority, and show the certificate if one is given, whoever
// the server asks for.
func (ca *CA) Client(cert ...tls.Certificate) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	config.RootCAs.AddCert(ca.own.Leaf)
	if len(cert) > 0 {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &cert[0], nil
		}
	}
	return config
}

func (ca *CA) sign(template *x509.Certificate) tls.Certificate {
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ca.check(err)
	parent := ca.own
	if parent.Leaf == nil {
		parent = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, key.Public(), parent.PrivateKey)
	ca.check(err)
	leaf, err := x509.ParseCertificate(der)
	ca.check(err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func (ca *CA) write(path, kind string, der []byte) {
	ca.check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
}

func (ca *CA) check(err error) {
	if err != nil {
		ca.t.Fatal(err)
	}
}
