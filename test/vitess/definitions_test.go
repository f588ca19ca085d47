package vitess_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/verify"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/test/difftest/answer"
)

// idleClient has no temporary table. The check of shards asks it nothing else.
type idleClient struct{ session.Client }

func (idleClient) StepAside()    {}
func (idleClient) MayHide() bool { return false }

// edit changes the last row of each answer whose query holds a text. A nil result leaves no rows.
type edit struct {
	name, query string
	row         func(last []string) []string
}

func replacing(from, to string) func([]string) []string {
	return func(row []string) []string {
		for i := range row {
			row[i] = strings.Replace(row[i], from, to, 1)
		}
		return row
	}
}

func becoming(row ...string) func([]string) []string { return func([]string) []string { return row } }

func running(sql string) func([]string) []string {
	return becoming("9", "dba", "localhost", "vt_shop_80-", "Query", "3", "Waiting for table metadata lock", sql)
}

func (e edit) apply(r *recording) (undo func()) {
	before := r.answers
	r.answers = maps.Clone(before)
	for query, rows := range before {
		if !strings.Contains(query, e.query) || len(rows) == 0 {
			continue
		}
		if r.answers[query] = nil; e.row != nil {
			r.answers[query] = append(slices.Clone(rows[:len(rows)-1]), e.row(slices.Clone(rows[len(rows)-1])))
		}
	}
	return func() { r.answers = before }
}

// checkRecorded returns a way to begin a new check on two tables, of which one passes at first.
func checkRecorded(t *testing.T) (*recording, func() (confirm func() bool, err error)) {
	r := recorded(t)
	reliance := verify.Reliance{Server: r.Server(), Tables: []*schema.Table{r.Definition("shop", "orders"), r.Definition("shop", "nation")}}
	begin := func() (func() bool, error) { return verify.New(reliance, state, r).Begin(idleClient{}) }
	confirm, err := begin()
	if must(t, err); !confirm() {
		t.Fatal("the check fails although nothing has changed")
	}
	r.live = nil
	return r, begin
}

func TestAChangeBeforeTheStatementIsFound(t *testing.T) {
	r, begin := checkRecorded(t)
	for _, c := range []struct {
		edit
		want error
	}{
		{edit{"one shard loses a key", "SHOW CREATE TABLE orders", replacing("PRIMARY KEY", "KEY `plain`")}, verify.ErrChanged},
		{edit{"one shard has another type", "SHOW CREATE TABLE nation", replacing("varchar(25)", "varchar(30)")}, verify.ErrChanged},
		{edit{"another sharding key", "SHOW VSCHEMA VINDEXES ON shop.orders", replacing("id", "clerk_id")}, verify.ErrChanged},
		{edit{"DDL waits", "PROCESSLIST", running("/* migration */ alter table `Orders` drop primary key")}, verify.ErrUnverified},
		{edit{"DDL in a versioned comment", "PROCESSLIST", running("/*!80000 RENAME TABLE nation TO old */")}, verify.ErrUnverified},
		{edit{"the database is being dropped", "PROCESSLIST", running("DROP DATABASE `vt_shop_80-`")}, verify.ErrUnverified},
		{edit{"DDL on another table", "PROCESSLIST", running("ALTER TABLE customer ADD x INT")}, nil},
		{edit{"a query with DDL's words", "PROCESSLIST", running("SELECT 'drop' FROM orders")}, nil},
		{edit{"the tablets lack PROCESS", "INNODB_CMP", nil}, verify.ErrUnverified},
	} {
		undo := c.apply(r)
		if _, err := begin(); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, not %v", c.name, err, c.want)
		}
		undo()
	}
}

func TestAChangeDuringTheStatementIsFound(t *testing.T) {
	r, begin := checkRecorded(t)
	for _, e := range []edit{
		{"another sharding key", "SHOW VSCHEMA VINDEXES ON shop.orders", replacing("id", "clerk_id")},
		{"a routing rule", "FROM shop.orders", replacing(`"shop"`, `"moved"`)},
		{"a shard has another server", "SHOW GLOBAL STATUS", becoming("Uptime", "1")},
		{"no counters", "SHOW GLOBAL STATUS", nil},
	} {
		confirm, err := begin()
		must(t, err)
		undo := e.apply(r)
		if confirm() {
			t.Errorf("%s was missed", e.name)
		}
		undo()
	}
	confirm, err := begin()
	must(t, err)
	for query, rows := range r.answers {
		if strings.Contains(query, "SHOW GLOBAL STATUS") {
			defer func() { r.answers[query] = rows }()
			r.answers[query] = append(slices.Clone(rows), []string{"Com_alter_table", "2"})
		}
	}
	if confirm() {
		t.Error("DDL that was undone was missed")
	}
}

// The shards have counted such a statement already, and could run it and its undoing before the next look.
func TestDDLThatAlreadyWaitsIsFound(t *testing.T) {
	loader := load(t)
	begin := func(table string) (confirm func() bool, err error) {
		snapshot := loader.Snapshot()
		reliance := verify.Reliance{Server: snapshot.Server(), Tables: []*schema.Table{snapshot.Definition("shop", table)}}
		return verify.New(reliance, state, loader).Begin(idleClient{})
	}
	earlier, err := begin("supplier")
	must(t, err)
	login, table := dbserver.Login{Addr: *shards, User: "root"}, shop.Database(1)+".supplier"
	reader, migration, ended := dial(t, login), dial(t, login), make(chan error)
	must(t, reader.Exec("BEGIN", "SELECT 1 FROM "+table+" LIMIT 1"))
	go func() { ended <- migration.Exec("ALTER TABLE " + table + " COMMENT ''") }()
	awaitState(t, reader, "Waiting for table metadata lock")
	if _, err := begin("supplier"); !errors.Is(err, verify.ErrUnverified) {
		t.Errorf("the check of the table gave %v", err)
	}
	if confirm, err := begin("orders"); err != nil || !confirm() {
		t.Errorf("the check of another table failed: %v", err)
	}
	must(t, errors.Join(reader.Exec("COMMIT"), <-ended))
	if earlier() {
		t.Error("a statement that ran across the DDL was confirmed")
	}
}

func TestTheProxysOwnStatementsGiveWayToDDL(t *testing.T) {
	login := through(t, shop)
	own, err := account.Dial(t.Context(), account.Config{Address: login.Addr, User: login.User}, login.Database)
	must(t, err)
	defer own.Close()
	ended := make(chan error)
	go func() {
		ended <- own.Guard(t.Context(), func() error {
			_, err := own.Stream(account.Statement{SQL: []byte("SELECT SLEEP(20) FROM product WHERE id = 1")}, time.Minute, discarding{})
			return err
		})
	}()
	shard := dial(t, dbserver.Login{Addr: *shards, User: "root"})
	awaitState(t, shard, "User sleep")
	// This would fail if the statement were left to end by itself.
	must(t, shard.Exec("SET lock_wait_timeout = 10", "ALTER TABLE "+shop.Database(1)+".product COMMENT ''"))
	if err := <-ended; !errors.Is(err, account.ErrGaveWay) {
		t.Errorf("the work ended with %v", err)
	}
	if limit, err := own.Value("SELECT @@query_timeout"); err != nil || limit == "60000" {
		t.Errorf("the connection is left with a time limit of %q: %v", limit, err)
	}
}

type discarding struct{}

func (discarding) Begin([]session.Column, bool) {}
func (discarding) Row([]byte)                   {}

func awaitState(t *testing.T, shard *answer.Client, state string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		got, err := shard.Query("SELECT 1 FROM performance_schema.processlist WHERE state = '" + state + "'")
		if must(t, err); len(got.Rows) > 0 {
			return
		}
	}
	t.Fatalf("no statement is in the state %q", state)
}
