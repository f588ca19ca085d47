package sqlstore

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// selfSigned returns the files of a certificate for store.test, which is its own authority, and of its key.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "store.test"}, DNSNames: []string{"store.test"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	dir := t.TempDir()
	write := func(kind string) func([]byte, error) string {
		return func(der []byte, err error) string {
			path := filepath.Join(dir, strings.Fields(kind)[0])
			if err = errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600)); err != nil {
				t.Fatal(err)
			}
			return path
		}
	}
	return write("CERTIFICATE")(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)), write("PRIVATE KEY")(x509.MarshalPKCS8PrivateKey(key))
}

func TestTheStoresServerIsVerified(t *testing.T) {
	cert, key := selfSigned(t)
	stranger, _ := selfSigned(t)
	secure := testdb.Private(t, testdb.MariaDB, "--ssl-ca="+cert, "--ssl-cert="+cert, "--ssl-key="+key).NewDB(t)
	plain, choosy := testdb.Private(t, testdb.MariaDB, "--skip-ssl").NewDB(t), secure.NewAccount(t, "ALL")
	for user, demand := range map[string]string{secure.User: "SSL", choosy.User: "X509"} {
		for _, host := range testdb.Rows(t, secure.Root, "SELECT host FROM mysql.user WHERE user = '"+user+"'") {
			testdb.Exec(t, secure.Root, fmt.Sprintf("ALTER USER %s@'%s' REQUIRE %s", user, host[0], demand))
		}
	}
	verified := TLSConfig{CAFile: cert, ServerName: "store.test"}
	for name, c := range map[string]struct {
		store   *Store
		tls     TLSConfig
		refusal string
	}{
		"by default":                {storeOf(t, secure.Login), TLSConfig{}, ""},
		"off":                       {storeOf(t, secure.Login), TLSConfig{Mode: "off"}, "Access denied"},
		"verified":                  {storeOf(t, secure.Login), verified, ""},
		"another name":              {storeOf(t, secure.Login), TLSConfig{CAFile: cert}, "x509"},
		"another authority":         {storeOf(t, secure.Login), TLSConfig{CAFile: stranger, ServerName: "store.test"}, "unknown authority"},
		"a missing authority":       {storeOf(t, secure.Login), TLSConfig{CAFile: cert + ".gone"}, "no such file"},
		"verified, but not offered": {storeOf(t, plain.Login), verified, "TLS"},
		"required, but not offered": {storeOf(t, plain.Login), TLSConfig{Mode: "required"}, "TLS"},
		"no client certificate":     {storeOf(t, choosy), verified, "Access denied"},
		"a client certificate":      {storeOf(t, choosy), TLSConfig{CertFile: cert, KeyFile: key}, ""},
	} {
		c.store.config.TLS = c.tls
		if _, err := c.store.Read(registry.Cursor{}); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
