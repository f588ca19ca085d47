package gauge

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"slices"

	"github.com/planwright/planwright/internal/dbserver"
)

// Site is a new database with an account, on a running or a private server.
type Site struct {
	dbserver.Login
	Root    *sql.DB
	Version string

	closers []func() error
}

// Open uses the server at addr, or else starts one of the given release.
// Close must be called even after an error.
func (s *Site) Open(ctx context.Context, addr string, release dbserver.Release, flags ...string) (err error) {
	if addr == "" {
		if addr, err = s.startServer(ctx, release, flags); err != nil {
			return err
		}
	}
	place := dbserver.Login{Addr: addr, Database: dbserver.UniqueName()}
	if s.Root, err = dbserver.CreateDatabase(ctx, addr, place.Database); err != nil {
		return err
	}
	s.OnClose(s.Root.Close)
	s.OnClose(func() error {
		_, err := s.Root.ExecContext(context.WithoutCancel(ctx), "DROP DATABASE "+place.Database)
		return err
	})
	account, err := dbserver.CreateAccount(ctx, s.Root, place, "ALL")
	if err != nil {
		return err
	}
	s.OnClose(account.Drop)
	s.Login = account.Login
	return s.Root.QueryRowContext(ctx, "SELECT VERSION()").Scan(&s.Version)
}

func (s *Site) startServer(ctx context.Context, release dbserver.Release, flags []string) (string, error) {
	install, err := dbserver.Find(ctx, release)
	if err != nil {
		return "", err
	}
	server, err := install.Start(ctx, flags...)
	if err != nil {
		return "", err
	}
	s.OnClose(server.Close)
	return server.Addr, nil
}

// OnClose adds to what Close does, which is done in reverse order.
func (s *Site) OnClose(closer func() error) { s.closers = append(s.closers, closer) }

// Close removes all that was set up.
func (s *Site) Close() {
	for _, closer := range slices.Backward(s.closers) {
		if err := closer(); err != nil {
			fmt.Fprintln(os.Stderr, "cleaning up:", err)
		}
	}
}
