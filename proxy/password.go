package proxy

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// MySQL's SHA-256 plugins send the password itself: in clear on a private
// channel, and under the server's RSA key on any other. When only one leg is
// private, the two ends expect different forms and the proxy must convert.

func newPasswordKey() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) }

// passwordDue reports whether message asks for the password itself, and with
// which packet a client asks for the key first.
func passwordDue(plugin string, message []byte) (keyRequest []byte, due bool) {
	switch plugin {
	case mysql.AUTH_CACHING_SHA2_PASSWORD:
		return []byte{2}, bytes.Equal(message, fullAuthRequest)
	case mysql.AUTH_SHA256_PASSWORD:
		return []byte{1}, !bytes.HasPrefix(message, []byte{mysql.MORE_DATE_HEADER})
	}
	return nil, false
}

// bridgePassword turns the client's reply into what the server expects.
func (c *connection) bridgePassword(reply, keyRequest []byte) ([]byte, error) {
	asksForKey := bytes.Equal(reply, keyRequest)
	switch {
	case len(c.nonce) == 0:
		return reply, nil
	case asksForKey && c.backend.private:
		return c.decryptPassword()
	case !asksForKey && len(reply) > 1 && c.client.private && !c.backend.private:
		return c.encryptPassword(reply, keyRequest)
	}
	return reply, nil
}

func (c *connection) decryptPassword() ([]byte, error) {
	key, err := c.server.passwordKey()
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	if err != nil {
		return nil, err
	}
	encoded := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})
	if err := c.client.write(append([]byte{mysql.MORE_DATE_HEADER}, encoded...)); err != nil {
		return nil, err
	}
	sealed, err := c.client.read()
	if err != nil {
		return nil, err
	}
	password, err := rsa.DecryptOAEP(sha1.New(), nil, key, sealed, nil)
	return c.mask(password), err
}

func (c *connection) encryptPassword(password, keyRequest []byte) ([]byte, error) {
	if err := c.backend.write(keyRequest); err != nil {
		return nil, err
	}
	message, err := c.backend.read()
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(bytes.TrimPrefix(message, []byte{mysql.MORE_DATE_HEADER}))
	if block == nil {
		// A server without a key refuses the login instead.
		return nil, errors.Join(errDenied, c.client.write(message))
	}
	parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
	key, isRSA := parsed.(*rsa.PublicKey)
	if !isRSA {
		return nil, errors.Join(errors.New("the server's key is not an RSA key"), err)
	}
	return rsa.EncryptOAEP(sha1.New(), rand.Reader, key, c.mask(password), nil)
}

func (c *connection) mask(password []byte) []byte {
	for i := range password {
		password[i] ^= c.nonce[i%len(c.nonce)]
	}
	return password
}
