package testdb

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/dbserver"
)

// DB is a fresh database, and an account that has every right on it and sees
// no other. Both are dropped when the test ends.
type DB struct {
	dbserver.Login
	Flavor Flavor
	// SQL is a pool of the account's connections, and Root one of root's.
	// Both have the database selected.
	SQL, Root *sql.DB
}

// NewDB creates a database and its account.
func (s Server) NewDB(tb testing.TB) *DB {
	tb.Helper()
	name := uniqueName()
	rootLogin := dbserver.Login{Addr: s.Addr, User: "root"}
	root := Open(tb, rootLogin)
	Exec(tb, root, "CREATE DATABASE "+name+" CHARACTER SET utf8mb4")
	tb.Cleanup(func() { drop(tb, root, "DROP DATABASE IF EXISTS "+name) })
	rootLogin.Database = name
	db := &DB{Login: rootLogin, Flavor: s.Flavor, Root: Open(tb, rootLogin)}
	db.Login = db.NewAccount(tb, "ALL")
	db.SQL = Open(tb, db.Login)
	return db
}

// NewAccount creates one more account, 'name'@'%', with privileges such as
// "SELECT, SHOW VIEW" on the database.
func (db *DB) NewAccount(tb testing.TB, privileges string) dbserver.Login {
	tb.Helper()
	login := dbserver.Login{Addr: db.Addr, User: uniqueName(), Password: rand.Text(), Database: db.Database}
	root := Open(tb, dbserver.Login{Addr: db.Addr, User: "root"})
	Exec(tb, root,
		fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", login.User, login.Password),
		fmt.Sprintf("GRANT %s ON %s.* TO %s", privileges, db.Database, login.User))
	tb.Cleanup(func() {
		disconnect(root, login.User)
		drop(tb, root, "DROP USER IF EXISTS "+login.User)
	})
	return login
}

// Exec runs statements as the account, in order, on one connection.
func (db *DB) Exec(tb testing.TB, statements ...string) {
	tb.Helper()
	Exec(tb, db.SQL, statements...)
}

// LoadShop loads the shop at its smallest scale.
func (db *DB) LoadShop(tb testing.TB) {
	tb.Helper()
	check(tb, workload.LoadShop(context.Background(), db.SQL, workload.SmallScale, nil))
}

// LoadTraps loads the tables that workload.Traps need.
func (db *DB) LoadTraps(tb testing.TB) {
	tb.Helper()
	check(tb, workload.LoadTraps(context.Background(), db.SQL))
}

// AtLeast reports whether the server's version is major.minor or later.
func (db *DB) AtLeast(tb testing.TB, major, minor int) bool {
	tb.Helper()
	version := make([]int, 2)
	_, err := fmt.Sscanf(Rows(tb, db.Root, "SELECT VERSION()")[0][0], "%d.%d", &version[0], &version[1])
	check(tb, err)
	return slices.Compare(version, []int{major, minor}) >= 0
}

// Open returns a pool that is closed when the test ends. To go through a
// proxy, pass db.Via(proxyAddr).
func Open(tb testing.TB, login dbserver.Login) *sql.DB {
	tb.Helper()
	pool, err := login.Open()
	check(tb, err)
	tb.Cleanup(func() { _ = pool.Close() })
	return pool
}

// Exec runs statements in order, on one connection.
func Exec(tb testing.TB, pool *sql.DB, statements ...string) {
	tb.Helper()
	conn, err := pool.Conn(context.Background())
	check(tb, err)
	defer conn.Close()
	for _, statement := range statements {
		if _, err := conn.ExecContext(context.Background(), statement); err != nil {
			tb.Fatalf("%.200s: %v", statement, err)
		}
	}
}

// Rows returns a query's answer as text, with "NULL" for NULL.
func Rows(tb testing.TB, pool *sql.DB, query string) [][]string {
	tb.Helper()
	answer, err := dbserver.Ask(context.Background(), pool, query)
	if err != nil {
		tb.Fatalf("%.200s: %v", query, err)
	}
	rows := make([][]string, len(answer.Rows))
	for i, row := range answer.Rows {
		for _, value := range row {
			if !value.Valid {
				value.String = "NULL"
			}
			rows[i] = append(rows[i], value.String)
		}
	}
	return rows
}

// uniqueName has no underscore, which GRANT would read as a wildcard.
func uniqueName() string { return "pw" + strings.ToLower(rand.Text()[:12]) }

// disconnect ends an account's sessions, whose locks would hold up DROP DATABASE.
func disconnect(root *sql.DB, user string) {
	ctx := context.Background()
	sessions, _ := dbserver.Ask(ctx, root, "SELECT id FROM information_schema.processlist WHERE user = '"+user+"'")
	for _, session := range sessions.Rows {
		_, _ = root.ExecContext(ctx, "KILL "+session[0].String) // It may have just ended.
	}
}

// drop does not fail the test, which may have stopped its private server.
func drop(tb testing.TB, root *sql.DB, statement string) {
	tb.Helper()
	if _, err := root.ExecContext(context.Background(), statement); err != nil {
		tb.Logf("%s: %v", statement, err)
	}
}
