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
)

// certificates are the TLS settings of both legs, as last read from disk.
type certificates struct {
	current legConfigs
	// legacy is for a server whose TLS ends at 1.1, as its own clients' does.
	legacy legConfigs
}

type legConfigs struct{ client, backend *tls.Config }

func (c *connection) tlsConfigs() legConfigs {
	// Until this release, MySQL's community builds used yaSSL.
	const firstWithOpenSSL = 50728
	loaded := c.server.certificates.Load()
	if !c.session.mariaDB && c.session.version < firstWithOpenSSL {
		return loaded.legacy
	}
	return loaded.current
}

func allowLegacy(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.MinVersion = tls.VersionTLS10
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	config.CipherSuites = append(config.CipherSuites, tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA)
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
	legacy := legConfigs{allowLegacy(client), allowLegacy(backend)}
	if config.TLS.CertFile == "" {
		// yaSSL knows only RSA keys, which are slow to make and so made on demand.
		generate := sync.OnceValues(func() (tls.Certificate, error) { return selfSigned(newPasswordKey()) })
		legacy.client.Certificates = nil
		legacy.client.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			certificate, err := generate()
			return &certificate, err
		}
	}
	return &certificates{current: legConfigs{client, backend}, legacy: legacy}, nil
}

func (c TLSConfig) load() (*tls.Config, error) {
	// MySQL clients hardly ever resume a session.
	config := &tls.Config{MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true}
	var certificate tls.Certificate
	var err error
	if c.CertFile == "" {
		certificate, err = selfSigned(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	} else {
		certificate, err = tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	}
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
	}
	config.Certificates = []tls.Certificate{certificate}
	if c.CAFile != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		config.ClientCAs, err = loadAuthority("tls.ca_file", c.CAFile)
	}
	return config, err
}

func (c BackendTLSConfig) load(address string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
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

func selfSigned(key crypto.Signer, err error) (tls.Certificate, error) {
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Planwright generated certificate"},
		NotBefore:   time.Now().AddDate(0, 0, -1),
		NotAfter:    time.Now().AddDate(10, 0, 0),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
