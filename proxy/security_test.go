package proxy

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// Every certificate of the tests has this key, which is slow to make.
var testKey = sync.OnceValues(newPasswordKey)

type authority struct {
	certificate *x509.Certificate
	key         *rsa.PrivateKey
	path        string
	pool        *x509.CertPool
}

func writePEM(t *testing.T, kind string, der []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.pem")
	must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	return path
}

func certificateFor(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().AddDate(0, 0, -2), NotAfter: time.Now().AddDate(0, 0, 2),
	}
}

func newAuthority(t *testing.T) *authority {
	t.Helper()
	key, err := testKey()
	must(t, err)
	template := certificateFor(rand.Text())
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	a := &authority{key: key, path: writePEM(t, "CERTIFICATE", der), pool: x509.NewCertPool()}
	a.certificate, err = x509.ParseCertificate(der)
	must(t, err)
	a.pool.AddCert(a.certificate)
	return a
}

func (a *authority) issue(t *testing.T, name string) (certFile, keyFile string) {
	t.Helper()
	der, err := x509.CreateCertificate(rand.Reader, certificateFor(name), a.certificate, &a.key.PublicKey, a.key)
	must(t, err)
	return writePEM(t, "CERTIFICATE", der), writePEM(t, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(a.key))
}

func withTLS(config *tls.Config) func(*driver.Config) {
	return func(c *driver.Config) { c.TLS = config }
}

var anyCertificate = withTLS(&tls.Config{InsecureSkipVerify: true})

func as(user, password string) func(*driver.Config) {
	return func(c *driver.Config) { c.User, c.Passwd, c.DBName = user, password, "" }
}

func backendTLS(mode string) func(*Config) { return func(c *Config) { c.BackendTLS.Mode = mode } }

// longPassword wraps around the nonce that masks it.
const longPassword = "a password of more than twenty bytes"

func (p *private) plugins(t *testing.T) map[string]string {
	t.Helper()
	if p.Flavor == testdb.MariaDB {
		return map[string]string{"mysql_native_password": "VIA %s USING PASSWORD('%s')", "ed25519": "VIA %s USING PASSWORD('%s')"}
	}
	plugins := map[string]string{}
	for _, row := range testdb.Rows(t, p.Root, "SELECT plugin_name FROM information_schema.plugins WHERE plugin_status = 'ACTIVE' AND "+
		"plugin_name IN ('mysql_native_password', 'caching_sha2_password', 'sha256_password')") {
		plugins[row[0]] = "WITH %s BY '%s'"
	}
	// A server built with yaSSL has no key, and takes this plugin over TLS only.
	if len(testdb.Rows(t, p.Root, "SHOW STATUS LIKE 'Rsa_public_key'")) == 0 {
		delete(plugins, mysql.AUTH_SHA256_PASSWORD)
	}
	return plugins
}

func (p *private) testPlugins(t *testing.T) {
	relays := map[string]*relay{}
	for _, mode := range []string{tlsMirror, tlsRequired, tlsOff} {
		relays[mode] = startRelay(t, p.Addr, nil, backendTLS(mode))
	}
	for plugin, clause := range p.plugins(t) {
		testdb.Exec(t, p.Root, "CREATE USER "+plugin+" IDENTIFIED "+fmt.Sprintf(clause, plugin, longPassword))
		for mode, r := range relays {
			for clientTLS, leg := range map[bool]func(*driver.Config){false: withTLS(nil), true: anyCertificate} {
				name := fmt.Sprintf("%s, client TLS %t, backend TLS %s", plugin, clientTLS, mode)
				testdb.Exec(t, p.Root, "FLUSH PRIVILEGES") // It empties caching_sha2_password's cache.
				expect(t, name+", wrong password", errorCode(p.open(t, r.address, leg, as(plugin, "wrong")).Ping()), mysql.ER_ACCESS_DENIED_ERROR)
				cold := p.open(t, r.address, leg, as(plugin, longPassword))
				expect(t, name+", cold cache", errorCode(cold.Ping()), 0)
				expect(t, name+", warm cache", errorCode(p.open(t, r.address, leg, as(plugin, longPassword)).Ping()), 0)
				cipher := testdb.Rows(t, cold, "SHOW SESSION STATUS LIKE 'Ssl_cipher'")[0][1]
				expect(t, name+", the server sees TLS", cipher != "", mode == tlsRequired || mode == tlsMirror && clientTLS)
			}
		}
	}
}

func (p *private) testBridgedChangeOfUser(t *testing.T) {
	if _, has := p.plugins(t)[mysql.AUTH_CACHING_SHA2_PASSWORD]; !has {
		t.Skip("the server has no caching_sha2_password")
	}
	r := startRelay(t, p.Addr, nil, func(c *Config) { c.Listen = socketPath(t) })
	other := p.NewAccount(t, "SELECT")
	must(t, p.open(t, p.Addr).Ping())
	c := connect(t, p.Via(r.address), 0)
	c.send(mysql.COM_CHANGE_USER, terminated(other.User), counted(""), terminated(""), []byte{45, 0}, terminated(mysql.AUTH_NATIVE_PASSWORD))
	_, nonce, _ := bytes.Cut(c.read(), []byte{0})
	c.write(mysql.CalcCachingSha2Password(nonce[:20], []byte(other.Password)))
	expect(t, "the server's request", string(c.read()), string(fullAuthRequest))
	c.write(terminated(other.Password))
	c.authenticate("")
	expect(t, "account", c.value("SELECT CURRENT_USER()"), other.User+"@%")
}

func (p *private) testRequireSSL(t *testing.T) {
	testdb.Exec(t, p.Root, "CREATE USER careful IDENTIFIED BY 'pw' REQUIRE SSL")
	r := startRelay(t, p.Addr, replace("SELECT name FROM items", "SELECT name FROM items WHERE 1"))
	expect(t, "without TLS", errorCode(p.open(t, r.address, as("careful", "pw")).Ping()), mysql.ER_ACCESS_DENIED_ERROR)
	expect(t, "with TLS", errorCode(p.open(t, r.address, as("careful", "pw"), anyCertificate).Ping()), 0)

	pool := p.open(t, r.address, anyCertificate)
	expect(t, "rows over TLS", len(testdb.Rows(t, pool, "SELECT name FROM items")), 5)
	expect(t, "after a long wait", len(testdb.Rows(t, pool, "SELECT SLEEP(0.3), REPEAT('x', 1000000)")[0][1]), 1000000)

	strict := startRelay(t, p.Addr, nil, func(c *Config) { c.TLS.Mode = tlsRequired })
	expect(t, "a plain client where TLS is required", errorCode(p.open(t, strict.address).Ping()), 3159)
	plain := startRelay(t, p.Addr, nil, func(c *Config) { c.TLS.Mode = tlsOff })
	expect(t, "TLS where it is off", p.open(t, plain.address, anyCertificate).Ping(), driver.ErrNoTLS)
}

func (p *private) testStockClient(t *testing.T) {
	r := startRelay(t, p.Addr, nil)
	host, port, _ := net.SplitHostPort(r.address)
	words := []string{"--no-defaults", "-h" + host, "-P" + port, "-u" + p.User, "-p" + p.Password, "-BNe", "SHOW SESSION STATUS LIKE 'Ssl_version'"}
	if p.Flavor == testdb.MariaDB {
		words = append(words, "--ssl", "--skip-ssl-verify-server-cert")
	}
	output, err := exec.CommandContext(t.Context(), testdb.Client(t, p.Flavor), words...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "TLSv1") {
		t.Errorf("%v: %s\n%s", err, output, r.logged.String())
	}
}

func (p *private) testCertificates(t *testing.T) {
	stranger := newAuthority(t)
	for name, c := range map[string]struct {
		backend BackendTLSConfig
		want    uint16
	}{
		"the right authority": {BackendTLSConfig{Mode: tlsRequired, CAFile: p.authority.path}, 0},
		"another authority":   {BackendTLSConfig{Mode: tlsRequired, CAFile: stranger.path}, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE},
		"another name":        {BackendTLSConfig{Mode: tlsRequired, CAFile: p.authority.path, ServerName: "db.invalid"}, mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE},
	} {
		r := startRelay(t, p.Addr, nil, func(config *Config) { config.BackendTLS = c.backend })
		expect(t, name, errorCode(p.open(t, r.address).Ping()), c.want)
	}

	cert, key := p.authority.issue(t, "proxy")
	r := startRelay(t, p.Addr, nil, func(c *Config) { c.TLS.CertFile, c.TLS.KeyFile = cert, key })
	trusts := func(a *authority) bool {
		return p.open(t, r.address, withTLS(&tls.Config{RootCAs: a.pool, ServerName: "127.0.0.1"})).Ping() == nil
	}
	expect(t, "the configured certificate", trusts(p.authority), true)
	must(t, os.WriteFile(cert, []byte("half written"), 0o600))
	if err := r.Reload(r.Backend()); err == nil || !strings.Contains(err.Error(), "tls.cert_file") {
		t.Errorf("reloading a bad file: %v", err)
	}
	expect(t, "after a failed reload", trusts(p.authority), true)
	renewed, _ := stranger.issue(t, "proxy")
	must(t, os.Rename(renewed, cert))
	must(t, r.Reload(r.Backend()))
	expect(t, "the renewed certificate", trusts(stranger) && !trusts(p.authority), true)

	mutual := startRelay(t, p.Addr, nil, func(c *Config) { c.TLS.CAFile = p.authority.path })
	pair, err := tls.LoadX509KeyPair(p.authority.issue(t, "client"))
	must(t, err)
	must(t, p.open(t, mutual.address, withTLS(&tls.Config{InsecureSkipVerify: true, Certificates: []tls.Certificate{pair}})).Ping())
	expect(t, "a client with no certificate is let in", p.open(t, mutual.address, anyCertificate).Ping() == nil, false)
	expect(t, "a client with no TLS is let in", p.open(t, mutual.address).Ping() == nil, false)
}

// socketPath is short enough for a socket's address, as t.TempDir may not be.
func socketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "relay")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "sock")
}

func (p *private) testUnixSockets(t *testing.T) {
	stale := socketPath(t)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: stale})
	must(t, err)
	listener.SetUnlinkOnClose(false)
	must(t, listener.Close())
	for _, legs := range [][2]string{{stale, p.Addr}, {"127.0.0.1:0", p.server.Process.Socket}, {socketPath(t), p.server.Process.Socket}} {
		lends := legs[1] != p.Addr
		r := startRelay(t, legs[1], nil, func(c *Config) { c.Listen, c.LendIdentity = legs[0], lends })
		testdb.Exec(t, p.Root, "FLUSH PRIVILEGES")
		expect(t, fmt.Sprint(legs), testdb.Rows(t, p.open(t, r.address), "SELECT CURRENT_USER()")[0][0], p.User+"@%")
		expect(t, "the warning", strings.Contains(r.logged.String(), "lend_identity"), lends)
	}
}

func (p *private) testProxyProtocol(t *testing.T) {
	if p.Flavor != testdb.MariaDB {
		t.Skip("the server does not take the PROXY protocol")
	}
	p.setGlobal(t, "proxy_protocol_networks", "'127.0.0.1'")
	r := startRelay(t, p.Addr, nil, func(c *Config) { c.ProxyProtocol = true })
	c := connect(t, p.Via(r.address), 0)
	_, port, _ := net.SplitHostPort(c.conn.LocalAddr().String())
	host := c.value("SELECT host FROM information_schema.processlist WHERE id = CONNECTION_ID()")
	expect(t, "the server sees the client's port in "+host, strings.HasSuffix(host, ":"+port), true)
	must(t, r.probeBackend())
	own, err := account.Dial(t.Context(), account.Config{Address: p.Addr, User: p.User, Password: p.Password, ProxyProtocol: true}, "")
	must(t, err)
	own.Quit()
}

func TestEachUserGetsTheServersOwnRefusal(t *testing.T) {
	const sql = "SELECT name FROM items"
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, unvetted(sql, sql+" WHERE 1"))
		connect(t, db.Via(r.address), 0).run(sql)
		limited := *db
		limited.Login = db.NewAccount(t, "INSERT")
		must(t, testdb.Open(t, limited.Login).Ping())
		c := r.compare(t, &limited, 0, func(c *client) {
			for _, change := range []string{"GRANT SELECT ON items TO ", "REVOKE SELECT ON items FROM "} {
				c.query(sql)
				testdb.Exec(t, db.Root, change+limited.User)
			}
			c.query(sql)
		})
		expect(t, "outcomes", story(r.outcomes(c, sql)), "rewritten fallback:error rewritten fallback:error")
	})
}
