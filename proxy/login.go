package proxy

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

var errDenied = errors.New("the server refused the login")

// dial connects to the server, or tells the client why not.
func (c *connection) dial() bool {
	conn, err := c.server.dialFor(c.client.socket, c.target.address)
	if refusal, refused := errors.AsType[*session.ServerError](err); refused {
		c.server.complain("refusing a client that would gain by the proxy's address", "reason", refusal.Message)
		c.client.socket.limit(partingTime)
		_ = c.client.writeError(refusal)
		return false
	}
	if err == nil {
		err = c.server.openBackend(&c.backend, conn, c.client.socket.RemoteAddr(), c.client.socket.LocalAddr())
	}
	if err != nil {
		c.reportUnreachable(err)
		return false
	}
	c.client.Sink, c.backend.Sink = &c.backend, &c.client
	c.client.socket.peer, c.backend.socket.peer = c.backend.socket, c.client.socket
	return true
}

// openBackend makes conn the leg for a client that connected from one address to another.
func (s *Server) openBackend(backend *leg, conn net.Conn, from, to net.Addr) error {
	err := backend.open(conn, 0)
	if err == nil && s.config.ProxyProtocol {
		_, err = conn.Write(wire.ProxyHeader(from, to))
	}
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	return nil
}

// reportUnreachable uses a server's error code, because some drivers take a
// client's code, such as 2003, for a malformed packet.
func (c *connection) reportUnreachable(cause error) {
	c.server.counts.backendFailures.Add(1)
	c.server.complain("cannot reach the server", "backend", c.target.address, "error", cause)
	e := &session.ServerError{
		Code:    mysql.ER_CONNECT_TO_FOREIGN_DATA_SOURCE,
		Message: "Planwright cannot reach the database server; its log has the cause",
	}
	if c.client.sequence > 0 {
		e.State = "HY000"
	}
	c.client.socket.limit(partingTime)
	_ = c.client.writeError(e)
}

// login relays the greeting and the authentication, and reports whether the
// client is logged in.
func (c *connection) login() bool {
	if err := c.readGreeting(); err != nil {
		if !errors.Is(err, errDenied) {
			c.reportUnreachable(err)
		}
		return false
	}
	login, err := c.greetClient()
	if err != nil {
		c.turnAway(err)
		c.abandonLogin()
		return false
	}
	if err := c.sendLogin(login); err != nil {
		c.reportUnreachable(err)
		return false
	}
	c.capabilities = login.Capabilities
	c.session.reset(login.Database, true)
	return c.authenticate(login.Plugin) == nil
}

func (c *connection) readGreeting() error {
	c.backend.socket.limit(c.server.config.ConnectTimeout)
	payload, err := c.backend.read()
	if err != nil {
		return fmt.Errorf("waiting for its greeting: %w", err)
	}
	if len(payload) > 0 && payload[0] == mysql.ERR_HEADER {
		return errors.Join(errDenied, c.client.write(payload))
	}
	if c.greeting, err = wire.ParseGreeting(payload); err != nil {
		return fmt.Errorf("its greeting is not MySQL's: %w", err)
	}
	c.nonce = c.greeting.Nonce
	c.session.identify(c.greeting.Version)
	return nil
}

func (c *connection) greetClient() (wire.Login, error) {
	config := &c.server.config.TLS
	required := config.Mode == tlsRequired || config.CAFile != ""
	offer := required || config.Mode == tlsAuto && (config.CertFile != "" || c.greeting.Capabilities.Has(wire.SSL))
	socket := c.client.socket
	socket.limit(c.server.config.HandshakeTimeout)
	socket.watch, socket.mayStop = watchHangup, c.stopCheck
	defer func() { socket.mayStop = nil }()
	if err := c.client.write(c.greeting.Payload(offer)); err != nil {
		return wire.Login{}, err
	}
	login, err := c.readLogin()
	if err == nil && login.AsksForTLS && offer {
		if err = c.client.startTLS(tls.Server, c.tlsConfigs().client); err != nil {
			c.server.complain("a client's TLS handshake failed", "client", socket.RemoteAddr().String(), "error", err)
			return login, err
		}
		login, err = c.readLogin()
	}
	switch {
	case err != nil:
		return login, err
	case login.AsksForTLS:
		return login, wire.ErrMalformed
	case required && !c.client.private:
		const secureTransportRequired = 3159
		return login, &session.ServerError{Code: secureTransportRequired, State: "HY000", Message: "Planwright accepts only connections that use TLS"}
	}
	return login, nil
}

func (c *connection) readLogin() (wire.Login, error) {
	payload, err := c.client.read()
	if err != nil {
		return wire.Login{}, err
	}
	return wire.ParseLogin(payload, c.greeting)
}

// turnAway tells a client what was wrong with its login, if it may be listening.
func (c *connection) turnAway(cause error) {
	refusal, refused := errors.AsType[*session.ServerError](cause)
	if errors.Is(cause, wire.ErrMalformed) || errors.Is(cause, wire.ErrTooLong) {
		refusal, refused = &session.ServerError{Code: mysql.ER_HANDSHAKE_ERROR, State: "08S01", Message: "Bad handshake"}, true
	}
	if refused {
		_ = c.client.writeError(refusal)
	}
	_ = c.client.socket.Close()
}

func (c *connection) sendLogin(login wire.Login) error {
	config := &c.server.config.BackendTLS
	_, clientTLS := c.client.conn.(*tls.Conn)
	useTLS := config.Mode == tlsRequired || config.Mode == tlsMirror && clientTLS
	if useTLS && !c.greeting.Capabilities.Has(wire.SSL) {
		if config.Mode == tlsRequired || config.CAFile != "" {
			c.abandonLogin()
			return errors.New("it does not offer TLS, which backend_tls demands")
		}
		useTLS = false
	}
	c.backend.socket.limit(c.server.config.HandshakeTimeout)
	if useTLS {
		if err := c.backend.write(login.TLSRequest()); err != nil {
			return err
		}
		if err := c.backend.startTLS(tls.Client, c.tlsConfigs().backend); err != nil {
			return fmt.Errorf("TLS: %w", err)
		}
	}
	return c.backend.write(login.Payload(useTLS))
}

func (c *connection) changeUser(payload []byte) error {
	database, plugin := wire.ParseChangeUser(payload)
	if err := c.forward(); err != nil {
		return err
	}
	c.client.sequence = 1
	err := c.authenticate(plugin)
	// MariaDB keeps the connection after a refusal, but resets it all the same.
	c.forgetStatements()
	c.session.reset(database, err == nil)
	if errors.Is(err, errDenied) {
		return nil
	}
	return err
}
