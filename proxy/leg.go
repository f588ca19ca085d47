package proxy

import (
	"bytes"
	"crypto/tls"
	"net"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

// mostLoginBytes holds a login with the 64 KB of attributes that servers allow.
const mostLoginBytes = 128 << 10

// leg is the conversation with the client, or with the server. What its Reader
// passes goes to the other leg.
type leg struct {
	*wire.Reader
	socket *socket
	// conn is the socket, or TLS over it.
	conn net.Conn
	// private marks TLS or a Unix socket, over which passwords go in clear.
	private bool
	// sequence numbers the next packet that write sends.
	sequence byte
	framed   []byte
}

func (l *leg) open(conn net.Conn, restingBytes int) (err error) {
	if l.socket, err = newSocket(conn); err != nil {
		return err
	}
	_, l.private = conn.(*net.UnixConn)
	l.conn = l.socket
	l.Reader = wire.NewReader(l.conn, nil, restingBytes)
	return nil
}

// Write sends bytes that are framed already.
func (l *leg) Write(p []byte) (int, error) { return l.conn.Write(p) }

// read returns a copy of the next packet of a login.
func (l *leg) read() ([]byte, error) {
	packet, err := l.Peek()
	if err != nil {
		return nil, err
	}
	payload, err := l.Take(mostLoginBytes)
	if err == nil {
		l.sequence = packet.Sequence + 1
	}
	return bytes.Clone(payload), err
}

func (l *leg) write(payload []byte) error {
	l.framed, l.sequence = wire.AppendPacket(l.framed[:0], l.sequence, payload)
	_, err := l.conn.Write(l.framed)
	l.framed = reusable(l.framed)
	return err
}

// command starts a new exchange.
func (l *leg) command(payload []byte) error {
	l.sequence = 0
	return l.write(payload)
}

func (l *leg) writeError(e *session.ServerError) error { return l.write(wire.AppendError(nil, e)) }

func (l *leg) startTLS(side func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) error {
	secured := side(&replayed{Conn: l.socket, early: l.Detach()}, config)
	if err := secured.Handshake(); err != nil {
		return err
	}
	l.conn, l.Source, l.private = secured, secured, true
	return nil
}

// replayed gives back the start of a TLS handshake that was read along with
// the packet before it.
type replayed struct {
	net.Conn
	early []byte
}

func (r *replayed) Read(p []byte) (int, error) {
	if len(r.early) == 0 {
		return r.Conn.Read(p)
	}
	n := copy(p, r.early)
	r.early = r.early[n:]
	return n, nil
}

// reusable empties a scratch buffer, and lets go of one that a long statement
// has grown, so that idle connections stay small.
func reusable(buffer []byte) []byte {
	const mostKept = 4 << 10
	if cap(buffer) > mostKept {
		return nil
	}
	return buffer[:0]
}
