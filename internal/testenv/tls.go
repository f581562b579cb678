package testenv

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

// StartRedisTLS is [StartRedis] for a server that speaks only TLS, with a
// self-signed certificate for 127.0.0.1. Its Client trusts that certificate.
func StartRedisTLS(t testing.TB, args ...string) *Redis {
	t.Helper()
	r := newRedis(t)
	certificate, key := selfSign(t)
	keyFile := filepath.Join(r.server.dir, "key.pem")
	check(t, os.WriteFile(r.CAFile(), certificate, 0o600))
	check(t, os.WriteFile(keyFile, key, 0o600))
	r.tls = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	r.tls.RootCAs.AppendCertsFromPEM(certificate)
	r.configure(append([]string{
		"--port", "0", "--tls-port", r.port(), "--tls-auth-clients", "no",
		"--tls-cert-file", r.CAFile(), "--tls-key-file", keyFile,
	}, args...)...)
	r.Start()
	return r
}

// CAFile returns the PEM file that clients of [StartRedisTLS] must trust.
func (r *Redis) CAFile() string { return filepath.Join(r.server.dir, "certificate.pem") }

// selfSign returns a certificate and its key, both as PEM.
func selfSign(t testing.TB) (certificate, key []byte) {
	t.Helper()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "Ordo test"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
