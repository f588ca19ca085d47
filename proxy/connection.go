package proxy

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"io"
	"net"
	"sync/atomic"
)

type twinBudget struct {
	limit int64
	held  atomic.Int64
}

type socket struct{ net.Conn }

func (s socket) wake() { _ = s.Close() }

type connection struct {
	server *Server
	client struct{ socket socket }
}

func newPasswordKey() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) }

func newConnection(s *Server, client net.Conn) (*connection, error) {
	c := &connection{server: s}
	c.client.socket.Conn = client
	return c, nil
}

func (c *connection) refuse() { c.client.socket.wake() }

func (c *connection) run() {
	client, address := c.client.socket, c.server.config.Backend
	defer client.wake()
	backend, err := net.Dial(networkOf(address), address)
	if err != nil {
		return
	}
	defer context.AfterFunc(c.server.stopped, client.wake)()
	go func() {
		_, _ = io.Copy(backend, client)
		_ = backend.Close()
	}()
	_, _ = io.Copy(client, backend)
}
