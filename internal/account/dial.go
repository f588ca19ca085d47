// Package account opens the proxy's own connections to the server: those that
// read the catalog, sample tables, and explain or compare statements.
package account

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

// Dial logs in, with database as the default unless it is empty. The connection
// is closed when ctx ends.
func Dial(ctx context.Context, config Config, database string) (*Conn, error) {
	if config.User == "" {
		return nil, errors.New("no account is set: give --user")
	}
	if config.Timeout <= 0 {
		config.Timeout = defaultTimeout
	}
	config, stay := config.settle()
	conn, err := dial(ctx, config, database)
	if config.ProxyProtocol && mayRefuseHeader(err) {
		// A replica need not be set up like the server that clients are relayed to.
		plain := config
		plain.ProxyProtocol = false
		if without, failure := dial(ctx, plain, database); failure == nil {
			conn, err = without, nil
		}
	}
	if err == nil {
		if err = conn.setUp(); err != nil {
			conn.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("log in to %s as %s: %w", config.Address, config.User, err)
	}
	conn.closeWith(stay)
	return conn, nil
}

// mayRefuseHeader reports whether a login failed as it does on a server that takes no PROXY header.
func mayRefuseHeader(err error) bool {
	if refusal, refused := errors.AsType[*session.ServerError](err); refused {
		return slices.Contains([]uint16{mysql.ER_HOST_NOT_PRIVILEGED, mysql.ER_NET_PACKETS_OUT_OF_ORDER, mysql.ER_HANDSHAKE_ERROR}, refusal.Code)
	}
	failure, onSocket := errors.AsType[*net.OpError](err)
	return err != nil && (!onSocket || failure.Op != "dial" && !failure.Timeout())
}

func dial(ctx context.Context, config Config, database string) (_ *Conn, err error) {
	network, address := config.endpoint()
	tlsConfig, err := config.TLS.config(address)
	if err != nil {
		return nil, err
	}
	socket, err := (&net.Dialer{Timeout: config.Timeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn := &Conn{socket: socket, timeout: config.Timeout, database: database, config: config, lifetime: ctx}
	conn.release = context.AfterFunc(ctx, func() { socket.Close() })
	defer func() {
		if recover() != nil { // The library indexes a greeting without checking its length.
			err = errors.New("the server's greeting is malformed")
		}
		if err != nil {
			conn.release()
			socket.Close()
		}
	}()
	if err := socket.SetDeadline(time.Now().Add(config.Timeout)); err != nil {
		return nil, err
	}
	if config.ProxyProtocol {
		if _, err := socket.Write(wire.ProxyHeader(socket.LocalAddr(), socket.RemoteAddr())); err != nil {
			return nil, err
		}
	}
	greeted := &peekingConn{Conn: socket, reader: bufio.NewReader(socket)}
	greeting, err := greeted.peekGreeting()
	if err != nil {
		return nil, fmt.Errorf("read the greeting: %w", err)
	}
	tlsConfig.MinVersion = engine.FromVersion(greeting.Version).OldestTLS()
	if config.TLS.Disabled || !config.TLS.required() && (!greeting.Capabilities.Has(wire.SSL) || network == "unix") {
		tlsConfig = nil
	}
	conn.client, err = client.ConnectWithDialer(ctx, network, address, config.User, config.Password, database,
		func(context.Context, string, string) (net.Conn, error) { return greeted, nil }, options(tlsConfig))
	if err != nil {
		return nil, serverError(err)
	}
	return conn, socket.SetDeadline(time.Time{})
}

func options(tlsConfig *tls.Config) client.Option {
	return func(c *client.Conn) error {
		c.SetTLSConfig(tlsConfig)
		c.SetAttributes(map[string]string{"program_name": "planwright"})
		// Without these, every server frames queries and results alike.
		c.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
		c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
		// The library's default collation is one that only MySQL 8 knows.
		return c.SetCollation("utf8mb4_general_ci")
	}
}

// Refusal turns the library's form of a server's error into the project's. It
// copies the texts, which the library leaves pointing into its packet buffer.
func Refusal(answer *mysql.MyError) *session.ServerError {
	return &session.ServerError{Code: answer.Code, State: strings.Clone(answer.State), Message: strings.Clone(answer.Message)}
}

func serverError(err error) error {
	if answer, ok := errors.AsType[*mysql.MyError](err); ok {
		return Refusal(answer)
	}
	if err != nil { // Logged as they are, the library's errors print a stack.
		return fmt.Errorf("%w", err)
	}
	return nil
}

// peekingConn lets the greeting be seen before the library reads it, which
// must be told beforehand whether to use TLS.
type peekingConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *peekingConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// peekGreeting returns an empty greeting for a refusal, which the library then reports.
func (c *peekingConn) peekGreeting() (wire.Greeting, error) {
	const headerSize = 4
	header, err := c.reader.Peek(headerSize)
	if err != nil {
		return wire.Greeting{}, err
	}
	size := int(binary.LittleEndian.Uint32(header) & 0xFFFFFF)
	if size == 0 || headerSize+size > c.reader.Size() {
		return wire.Greeting{}, errors.New("this is not a MySQL server")
	}
	packet, err := c.reader.Peek(headerSize + size)
	if err != nil {
		return wire.Greeting{}, err
	}
	greeting, _ := wire.ParseGreeting(packet[headerSize:])
	return greeting, nil
}
