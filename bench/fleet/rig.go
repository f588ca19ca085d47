// Package fleet runs several proxies on one shared store, on loopback: to
// measure what that costs, and to kill them and the store under traffic.
package fleet

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
)

// rig is what the proxies of one fleet have in common.
type rig struct {
	binary string
	// client is the application's account, and own the proxies'.
	client, own, store dbserver.Login
	flags, env         []string
}

// member is a proxy, with a pool of clients' connections through it.
type member struct {
	*proxyproc.Process
	pool *sql.DB
}

func (r *rig) start(ctx context.Context, scope *harness.Scope, connections int) (m member, err error) {
	flags := append([]string{"--store", fmt.Sprintf("mysql://%s@%s/%s", r.store.User, r.store.Addr, r.store.Database)}, r.flags...)
	if m.Process, err = scope.StartProxy(ctx, r.binary, r.own, flags, append([]string{"PLANWRIGHT_STORE_PASSWORD=" + r.store.Password}, r.env...)); err != nil {
		return m, err
	}
	m.pool, err = scope.Connect(r.client.Via(m.Addr), connections)
	return m, err
}

func get[T any](ctx context.Context, m member, route string) (answer T, err error) {
	body, err := m.Get(ctx, route)
	if err != nil {
		return answer, err
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}
