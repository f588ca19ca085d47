package account

import (
	"context"
	"errors"
	"sync/atomic"
)

var errMoved = errors.New("the backend has changed")

// Route is an address that can change while the proxy runs.
type Route struct{ current atomic.Pointer[stop] }

// stop is a Route's address for a while. ctx ends when the route moves on.
type stop struct {
	address string
	ctx     context.Context
	leave   context.CancelFunc
}

// NewRoute returns a route that leads to address.
func NewRoute(address string) *Route {
	r := new(Route)
	r.MoveTo(address)
	return r
}

// Address returns where the route leads now.
func (r *Route) Address() string { return r.current.Load().address }

// MoveTo closes every connection that was made by the route, and sends new ones to address.
func (r *Route) MoveTo(address string) {
	next := &stop{address: address}
	next.ctx, next.leave = context.WithCancel(context.Background())
	if last := r.current.Swap(next); last != nil {
		last.leave()
	}
}

// Renew is MoveTo for an address that has come to lead to another server.
func (r *Route) Renew() {
	last := r.current.Load()
	next := &stop{address: last.address}
	next.ctx, next.leave = context.WithCancel(context.Background())
	if r.current.CompareAndSwap(last, next) {
		last.leave()
	}
}

// At returns the same login for another server, such as a replica.
func (c Config) At(address string) Config {
	c.Address, c.Route = address, nil
	return c
}

// settle fixes the address, and returns a context that ends when the route leaves it.
func (c Config) settle() (Config, context.Context) {
	if c.Route == nil {
		return c, context.Background()
	}
	now := c.Route.current.Load()
	return c.At(now.address), now.ctx
}

// closeWith has the connection closed when ctx ends. Guarded work is first stopped on the server.
func (c *Conn) closeWith(ctx context.Context) {
	release, ready := c.release, make(chan struct{})
	defer close(ready)
	stop := context.AfterFunc(ctx, func() {
		<-ready
		c.guarding.Lock()
		defer c.guarding.Unlock()
		c.Close()
	})
	c.stay, c.release = ctx, func() bool {
		stop()
		return release()
	}
}
