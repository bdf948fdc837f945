package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// trusting returns TLS settings that trust the authorities in a PEM file, or nil if the flag names no file.
func trusting(flag, path string) (*tls.Config, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := readPEM(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", flag, path)
	}
	return config, nil
}
