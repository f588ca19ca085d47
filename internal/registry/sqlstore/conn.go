package sqlstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
)

const (
	format = 1
	// timeout bounds a login and each statement.
	timeout = 3 * time.Second
)

// The head comes last, so a store that has one has the other tables.
var tables = []string{
	`planwright_items (name VARBINARY(80) NOT NULL PRIMARY KEY, revision BIGINT UNSIGNED NOT NULL, content MEDIUMBLOB, UNIQUE KEY (revision))`,
	`planwright_members (id VARBINARY(32) NOT NULL PRIMARY KEY, expires BIGINT NOT NULL, content BLOB NOT NULL, KEY (expires))`,
	`planwright_head (id INT NOT NULL PRIMARY KEY, format INT NOT NULL, store VARBINARY(32) NOT NULL, revision BIGINT UNSIGNED NOT NULL)`,
}

// A writer that has frozen or been cut off holds the head's lock, until the
// server ends its idle session. One that lives sends a statement twice a second.
var sessionSetup = []string{
	"SET SESSION wait_timeout = 3, innodb_lock_wait_timeout = 2, lock_wait_timeout = 2, time_zone = '+00:00', " +
		"sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', sql_select_limit = 18446744073709551615, sql_safe_updates = 0, sql_big_selects = 1",
	"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
}

// micros is the server's clock, in microseconds of Unix time.
const micros = "CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)"

// use runs work on the connection. After any error that is closed, which rolls a transaction back.
func (s *Store) use(work func() error) error {
	var err error
	if s.conn == nil {
		err = s.connect()
	}
	if err == nil {
		err = work()
	}
	if err == nil {
		return nil
	}
	if codeOf(err) != 0 {
		_ = s.Close()
	} else if s.conn != nil {
		_ = s.conn.Close()
		s.conn = nil
	}
	return fmt.Errorf("%s: %w", s.config.URL, err)
}

// useAgain is for work that may be done twice. It tries once more if a connection
// that was open has been closed by the server, which is no sign that that is down.
func (s *Store) useAgain(work func() error) error {
	wasOpen, start := s.conn != nil, time.Now()
	err := s.use(work)
	if err != nil && wasOpen && time.Since(start) < timeout/3 {
		return s.use(work)
	}
	return err
}

func (s *Store) connect() error {
	login, database, err := s.config.login()
	if err != nil {
		return err
	}
	if s.conn, err = account.Dial(context.Background(), login, database); err != nil {
		return err
	}
	if err := s.exec(sessionSetup...); err != nil {
		return err
	}
	// Only a store without a head is made, so an account that finds one needs no right to create.
	if _, err := s.readHead("TRUE", ""); !errors.Is(err, errNoHead) && !engine.IsUnknownName(codeOf(err)) {
		return err
	}
	for _, table := range tables {
		if err := s.exec("CREATE TABLE IF NOT EXISTS " + table + " ENGINE=InnoDB"); err != nil {
			return fmt.Errorf("make its tables: %w", err)
		}
	}
	// INSERT ... SELECT would lock the items before the head, and deadlock with a proxy that has just made it and writes.
	var revision uint64
	if err := s.conn.Each("SELECT COALESCE(MAX(revision), 0) FROM planwright_items", func(row [][]byte) { revision = number(row[0]) }); err != nil {
		return err
	}
	return s.exec(fmt.Sprintf("INSERT INTO planwright_head VALUES (1, %d, X'%x', %d) ON DUPLICATE KEY UPDATE id = 1", format, rand.Text(), revision))
}

func (s *Store) exec(statements ...string) error {
	for _, statement := range statements {
		if err := s.conn.Exec(statement); err != nil {
			return err
		}
	}
	return nil
}

func codeOf(err error) uint16 {
	if refusal, refused := errors.AsType[*session.ServerError](err); refused {
		return refusal.Code
	}
	return 0
}

func number(text []byte) uint64 {
	n, _ := strconv.ParseUint(string(text), 10, 64) // The columns are integers.
	return n
}

// Close implements registry.Store.
func (s *Store) Close() error {
	if s.conn != nil {
		s.conn.Quit()
		s.conn = nil
	}
	return nil
}
