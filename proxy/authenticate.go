package proxy

import (
	"bytes"
	"errors"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/wire"
)

const (
	mostLoginSteps = 64
	nextFactor     = 0x02
	// abandonedUser shows in the server's log for a login that a client left.
	abandonedUser = "planwright_abandoned_login"
)

var (
	fastAuthSuccess = []byte{mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH}
	fullAuthRequest = []byte{mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FULL_AUTH}
)

// authenticate relays the exchange that follows a login or a change of user,
// up to the server's verdict. The plugins decide whose turn it is, so a wait
// for the client ends when the server speaks.
func (c *connection) authenticate(plugin string) error {
	defer func() {
		c.client.socket.limit(0)
		c.backend.socket.limit(0)
		c.client.socket.watch, c.backend.socket.watch = watchHangup, watchHangup
	}()
	c.client.socket.watch, c.backend.socket.watch = watchSpeech, watchNothing
	for range mostLoginSteps {
		c.limitLoginStep()
		message, err := c.backend.read()
		if err == nil {
			err = c.client.write(message)
		}
		switch {
		case len(message) == 0 && err != nil:
			return err
		case bytes.HasPrefix(message, []byte{mysql.OK_HEADER}):
			c.session.status = wire.Packet{Head: message, Length: len(message)}.Status()
			return err
		case bytes.HasPrefix(message, []byte{mysql.ERR_HEADER}):
			return errDenied
		case bytes.HasPrefix(message, []byte{mysql.EOF_HEADER}), bytes.HasPrefix(message, []byte{nextFactor}) && plugin != dialogPlugin:
			plugin, c.nonce = wire.ParseAuthSwitch(message)
		case plugin == mysql.AUTH_CACHING_SHA2_PASSWORD && bytes.Equal(message, fastAuthSuccess):
			continue
		}
		if err == nil {
			err = c.relayReply(plugin, message)
		}
		if err != nil && !errors.Is(err, errPeerSpoke) {
			c.abandonAuthentication(plugin)
			return err
		}
	}
	return wire.ErrMalformed
}

// dialogPlugin is MariaDB's PAM client, whose prompts can start with 0x02.
const dialogPlugin = "dialog"

func (c *connection) limitLoginStep() {
	c.client.socket.limit(c.server.config.HandshakeTimeout)
	c.backend.socket.limit(c.server.config.HandshakeTimeout)
}

func (c *connection) relayReply(plugin string, message []byte) error {
	if len(c.backend.Buffered()) > 0 {
		return errPeerSpoke
	}
	c.limitLoginStep()
	reply, err := c.client.read()
	if keyRequest, due := passwordDue(plugin, message); err == nil && due {
		reply, err = c.bridgePassword(reply, keyRequest)
	}
	if err != nil {
		return err
	}
	return c.backend.write(reply)
}

// abandonLogin ends a handshake that the client did not take up. A server
// counts a broken handshake towards max_connect_errors, and would soon block
// the proxy's host for every client. A refused login it does not count.
func (c *connection) abandonLogin() {
	c.finishLogin(wire.EmptyLogin(abandonedUser, c.greeting))
}

func (c *connection) abandonAuthentication(plugin string) { c.finishLogin(wrongPassword(plugin)) }

func (c *connection) finishLogin(reply []byte) {
	const mostSteps = 4
	c.server.counts.abandoned.Add(1)
	c.backend.socket.limit(c.server.config.HandshakeTimeout)
	for range mostSteps {
		if c.backend.write(reply) != nil {
			return
		}
		message, err := c.backend.read()
		if err != nil || len(message) == 0 || message[0] == mysql.ERR_HEADER {
			return
		}
		if message[0] == mysql.OK_HEADER { // An anonymous account has matched.
			_ = c.backend.command([]byte{mysql.COM_QUIT})
			return
		}
		plugin, _ := wire.ParseAuthSwitch(message)
		reply = wrongPassword(plugin)
	}
}

// wrongPassword returns a reply that the plugin takes for well formed.
func wrongPassword(plugin string) []byte {
	const signatureLength = 64
	switch plugin {
	case mysql.AUTH_MARIADB_ED25519:
		return make([]byte, signatureLength)
	case mysql.AUTH_SHA256_PASSWORD:
		return []byte{0}
	}
	return nil
}
