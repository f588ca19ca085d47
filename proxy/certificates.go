package proxy

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/planwright/planwright/internal/engine"
)

// certificates are the TLS settings of both legs, as last read from disk.
type certificates struct {
	current legConfigs
	// legacy is for a server whose TLS ends at 1.1, as its own clients' does.
	legacy legConfigs
}

type legConfigs struct{ client, backend *tls.Config }

func (c *connection) tlsConfigs() legConfigs {
	loaded := c.target
	if engine.FromVersion(c.greeting.Version).OldestTLS() < tls.VersionTLS12 {
		return loaded.legacy
	}
	return loaded.current
}

func allowLegacy(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.MinVersion, config.CipherSuites = tls.VersionTLS10, engine.CipherSuites()
	return config
}

func loadCertificates(config Config) (*certificates, error) {
	client, err := config.TLS.load()
	if err != nil {
		return nil, err
	}
	backend, err := config.BackendTLS.load(config.Backend)
	if err != nil {
		return nil, err
	}
	return &certificates{current: legConfigs{client, backend}, legacy: legConfigs{allowLegacy(client), allowLegacy(backend)}}, nil
}

func (c TLSConfig) load() (config *tls.Config, err error) {
	// MySQL clients hardly ever resume a session.
	config = &tls.Config{MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
	if c.CertFile == "" {
		config.CipherSuites, config.GetCertificate = engine.CipherSuites(), generatedCertificates()
	} else {
		certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if c.CAFile != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = loadAuthority("tls.ca_file", c.CAFile)
	}
	return config, err
}

// generatedCertificates makes an RSA key, which is slow, only for a client that knows no other.
func generatedCertificates() func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	withECDSA := sync.OnceValues(func() (*tls.Certificate, error) { return selfSigned(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)) })
	withRSA := sync.OnceValues(func() (*tls.Certificate, error) { return selfSigned(newPasswordKey()) })
	return func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		certificate, err := withECDSA()
		if err != nil {
			return nil, err
		}
		// The certificate names no host, which SupportsCertificate would hold against it.
		anyHost := *hello
		anyHost.ServerName = ""
		if anyHost.SupportsCertificate(certificate) != nil {
			return withRSA()
		}
		return certificate, nil
	}
}

func (c BackendTLSConfig) load(address string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, CipherSuites: engine.CipherSuites(), ServerName: c.ServerName}
	if config.ServerName == "" {
		config.ServerName = "localhost"
		if host, _, err := net.SplitHostPort(address); err == nil && host != "" {
			config.ServerName = host
		}
	}
	if c.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("backend_tls.cert_file and backend_tls.key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if c.CAFile == "" {
		// Servers generate their own certificates, which the stock clients accept.
		config.InsecureSkipVerify = true
		return config, nil
	}
	var err error
	config.RootCAs, err = loadAuthority("backend_tls.ca_file", c.CAFile)
	return config, err
}

func loadAuthority(key, path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s: %s holds no PEM certificate", key, path)
	}
	return pool, nil
}

func selfSigned(key crypto.Signer, err error) (*tls.Certificate, error) {
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Planwright generated certificate"},
		NotBefore:   time.Now().AddDate(0, 0, -1),
		NotAfter:    time.Now().AddDate(10, 0, 0),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
