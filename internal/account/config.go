package account

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/engine"
)

// Config says how the proxy's own account logs in.
type Config struct {
	// Address is host:port, or the path of a Unix socket.
	Address string
	// Route, if set, takes the place of Address.
	Route          *Route
	User, Password string
	// Timeout bounds a login and each answer; 0 means ten seconds.
	Timeout time.Duration
	TLS     TLS
	// ProxyProtocol starts each connection with a PROXY header, which Percona
	// Server demands of every host in its proxy_protocol_networks.
	ProxyProtocol bool
}

// TLS says how far the server is trusted. With nothing set, TLS is used
// unverified whenever the server offers it over TCP.
type TLS struct {
	// CAFile makes TLS a must, and the server's certificate is verified.
	CAFile string
	// ServerName is the name to verify, if it is not the address's host.
	ServerName string
	// CertFile and KeyFile are a client certificate.
	CertFile, KeyFile string
	// Required refuses a server without TLS, and Disabled never uses it.
	Required, Disabled bool
}

const defaultTimeout = 10 * time.Second

func (c Config) endpoint() (network, address string) {
	if strings.Contains(c.Address, "/") {
		return "unix", c.Address
	}
	return "tcp", c.Address
}

func (t TLS) required() bool { return t.Required || t.CAFile != "" || t.CertFile != "" }

func (t TLS) config(address string) (*tls.Config, error) {
	config := &tls.Config{CipherSuites: engine.CipherSuites(), ServerName: t.ServerName, InsecureSkipVerify: t.CAFile == ""}
	if config.ServerName == "" {
		config.ServerName = "localhost"
		if host, _, err := net.SplitHostPort(address); err == nil && host != "" {
			config.ServerName = host
		}
	}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read the backend's CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("the backend's CA file %s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
