package gain

import (
	"context"
	"database/sql"
	"time"

	"github.com/planwright/planwright/internal/testkit/dbserver"
)

// accounts are the application's and the proxies' own.
type accounts struct {
	client, own dbserver.Login
	// busy reports whether the proxies are at work on the server.
	busy func(context.Context) (bool, error)
	// disconnect ends the application's statements.
	disconnect func() error
}

func (r *rig) createAccounts(ctx context.Context, place dbserver.Login) (accounts, error) {
	// MySQL asks for more than SELECT for a locking read.
	client, err := r.CreateAccount(ctx, r.root, place, "SELECT, SHOW VIEW, LOCK TABLES")
	if err != nil {
		return accounts{}, err
	}
	own, err := r.CreateAccount(ctx, r.root, place, "SELECT, SHOW VIEW")
	if err != nil {
		return accounts{}, err
	}
	return accounts{client: client.Login, own: own.Login, busy: own.Busy, disconnect: client.Disconnect}, nil
}

// gatewayAccounts is for a vtgate that lets everybody in, over one MySQL server.
// That knows no accounts of vtgate's, so any work there counts, and a statement
// that was given up on is waited for.
func gatewayAccounts(ctx context.Context, root *sql.DB, place dbserver.Login) accounts {
	var selects string
	busy := func(ctx context.Context) (bool, error) {
		status, err := dbserver.Ask(ctx, root, "SHOW GLOBAL STATUS WHERE Variable_name IN ('Com_select', 'Threads_running')")
		if err != nil {
			return false, err
		}
		before := selects
		selects = status.Rows[0][1].String
		// This statement and the event scheduler always run.
		return selects != before || status.Rows[1][1].String != "2", nil
	}
	disconnect := func() error {
		for {
			if working, err := busy(ctx); !working {
				return err
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return accounts{client: place, own: place, busy: busy, disconnect: disconnect}
}
