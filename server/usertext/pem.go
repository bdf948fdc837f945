package usertext

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// ReadKeyPair reads a certificate and its key from PEM files.
func ReadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	cert, certErr := ReadFile(certFile)
	key, keyErr := ReadFile(keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, fmt.Errorf("certificate or key: %w", err)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, fmt.Errorf("certificate %s and key %s: %w", certFile, keyFile, err)
	}
	return pair, nil
}

// ReadAuthorities reads the certificates of authorities from a PEM file.
func ReadAuthorities(file string) (*x509.CertPool, error) {
	text, err := ReadFile(file)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return pool, nil
}
