package dispatch

import (
	"context"
	"time"

	"github.com/planwright/planwright/internal/account/backend"
)

// noteOtherServer reports, once for each connection, a client that is not on the
// catalog's server. Either it was left behind by a failover, or the catalog was.
func (a *adviser) noteOtherServer() {
	if !a.strayed {
		a.strayed = true
		backend.Poke(a.strays)
	}
}

// followBackend moves the proxy's own connections once the backend's address
// leads to another server. Asking the server who it is covers a name, a
// floating address and a balancer alike.
func (d *Dispatcher) followBackend(ctx context.Context) {
	const pause = time.Second
	for route := d.options.Login.Route; route != nil; backend.Sleep(ctx, pause, nil) {
		select {
		case <-ctx.Done():
			return
		case <-d.strays:
		}
		switch server, err := d.newServer(ctx); {
		case err != nil && ctx.Err() == nil:
			d.warn("a client is on another server, and the proxy's account cannot follow", err)
			backend.Poke(d.strays)
		case server != "":
			d.options.Logger.Info("the backend's address leads to another server now", "backend", route.Address(), "server", server)
			route.Renew()
		}
	}
}

// newServer returns the server that new connections reach, unless it is the
// catalog's. Several must agree, or a balancer that takes turns would keep the catalog moving.
func (d *Dispatcher) newServer(ctx context.Context) (server string, err error) {
	const agreeing = 3
	for i := range agreeing {
		state, err := d.defaultState(ctx)
		if snapshot := d.provider.Snapshot(); err != nil || snapshot == nil || state.IsOn(snapshot.ServerName()) || i > 0 && state.Server != server {
			return "", err
		}
		server = state.Server
	}
	return server, nil
}
