// Package natsauth reads NATS credentials as people save them, for both ends of a connection.
package natsauth

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

const byteOrderMark = "\ufeff"

// Clean returns a user, password or token without what a shell or an editor has put around it.
func Clean(secret string) string {
	return strings.TrimSpace(strings.TrimPrefix(secret, byteOrderMark))
}

// LoadCertificate reads a certificate and its key from PEM files.
func LoadCertificate(certFile, keyFile string) (tls.Certificate, error) {
	cert, err := readPEM(certFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("NATS certificate: %w", err)
	}
	key, err := readPEM(keyFile)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("NATS key: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("NATS certificate %s and key %s: %w", certFile, keyFile, err)
	}
	return pair, nil
}

// LoadAuthorities reads the certificates of authorities from a PEM file.
func LoadAuthorities(file string) (*x509.CertPool, error) {
	text, err := readPEM(file)
	if err != nil {
		return nil, fmt.Errorf("NATS authorities: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("NATS authorities: %s holds no PEM certificate in ASCII or UTF-8", file)
	}
	return pool, nil
}

func readPEM(file string) ([]byte, error) {
	text, err := os.ReadFile(file)
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), err
}
