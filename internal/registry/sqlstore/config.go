package sqlstore

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/account"
)

// PasswordVariable holds the password of the store's account.
const PasswordVariable = "PLANWRIGHT_STORE_PASSWORD"

// Config holds the settings of a shared store.
type Config struct {
	URL          string    `mapstructure:"store" help:"A database in which several proxies share their controls and proofs, as mysql://USER@HOST:PORT/DATABASE."`
	PasswordFile string    `mapstructure:"store_password_file" help:"A file that holds the password of the store's account; PLANWRIGHT_STORE_PASSWORD takes precedence."`
	TLS          TLSConfig `mapstructure:"store_tls" help:"TLS between the proxy and the shared store."`
	// Password is no key, so that neither a flag nor the settings file can hold it.
	Password string
}

// TLSConfig holds the settings for TLS between the proxy and the store.
type TLSConfig struct {
	Mode       string `mapstructure:"mode" help:"auto uses TLS when the store's server offers it; required always does; off never does."`
	CAFile     string `mapstructure:"ca_file" help:"When set, the store's certificate must be signed by this PEM authority and carry its name."`
	ServerName string `mapstructure:"server_name" help:"The name that the store's certificate must carry, if it is not the URL's host."`
	CertFile   string `mapstructure:"cert_file" help:"A PEM client certificate shown to the store."`
	KeyFile    string `mapstructure:"key_file" help:"The PEM private key of store_tls.cert_file."`
}

// DefaultConfig returns the default settings, which name no store.
func DefaultConfig() Config { return Config{TLS: TLSConfig{Mode: "auto"}} }

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	switch t := c.TLS; {
	case t.Mode != "auto" && t.Mode != "required" && t.Mode != "off":
		return errors.New("store_tls.mode must be auto, required or off")
	case (t.CertFile == "") != (t.KeyFile == ""):
		return errors.New("store_tls.cert_file and store_tls.key_file go together")
	case t.Mode == "off" && t.CAFile+t.CertFile != "":
		return errors.New("store_tls.mode is off, but a certificate is set")
	case t.ServerName != "" && t.CAFile == "":
		return errors.New("store_tls.server_name needs store_tls.ca_file")
	case c.URL == "":
		return nil
	}
	_, _, err := c.login()
	return err
}

// login never quotes the URL in an error, since it may hold a password after all.
func (c Config) login() (login account.Config, database string, err error) {
	const form = "store must be like mysql://USER@HOST:PORT/DATABASE"
	u, err := url.Parse(c.URL)
	if err != nil || u.Scheme != "mysql" || u.Hostname() == "" {
		return login, "", errors.New(form)
	}
	_, hasPassword := u.User.Password()
	port, database := cmp.Or(u.Port(), "3306"), strings.TrimPrefix(u.Path, "/")
	switch number, _ := strconv.Atoi(port); {
	case hasPassword:
		return login, "", errors.New("store must not hold a password: use " + PasswordVariable + " or store_password_file")
	case u.User.Username() == "":
		return login, "", errors.New(form + ", and names no user")
	case database == "" || strings.Contains(database, "/"):
		return login, "", errors.New(form + ", and names no database")
	case number < 1 || number > 65535:
		return login, "", errors.New(form + ", with a port from 1 to 65535")
	case u.RawQuery != "" || u.Fragment != "":
		return login, "", errors.New(form + ", with nothing after it; TLS is set under store_tls")
	}
	return account.Config{
		Address: net.JoinHostPort(u.Hostname(), port), User: u.User.Username(), Password: c.Password, Timeout: timeout,
		TLS: account.TLS{
			CAFile: c.TLS.CAFile, ServerName: c.TLS.ServerName, CertFile: c.TLS.CertFile, KeyFile: c.TLS.KeyFile,
			Required: c.TLS.Mode == "required", Disabled: c.TLS.Mode == "off",
		},
	}, database, nil
}
