package catalog

import (
	"reflect"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// reading returns a function that reads a table as an account with the given privileges.
func reading(t *testing.T, db *testdb.DB, privileges string) func(name string) *schema.Table {
	t.Helper()
	login := db.NewAccount(t, privileges)
	reader, err := Connect(t.Context(), account.Config{Address: login.Addr, User: login.User, Password: login.Password})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reader.Account.Quit)
	return func(name string) *schema.Table {
		tables, err := reader.Definitions(db.Database, []string{name})
		if err != nil {
			t.Fatal(err)
		}
		return tables[schema.Name{Schema: db.Database, Table: name}.Key(reader.Server)]
	}
}

func TestDefinitions(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		const odd = "it's a `\\ table"
		db.Exec(t, "CREATE TABLE parent (a INT, b INT, PRIMARY KEY (a, b))",
			`CREATE TABLE child (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, a INT, b INT NOT NULL,
				name VARCHAR(40) COLLATE utf8mb4_bin NOT NULL, price DECIMAL(9,2) ZEROFILL, kind ENUM('unsigned'),
				at DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3), twice INT AS (b * 2) VIRTUAL,
				UNIQUE KEY by_name (name(10), b), KEY by_parent (a, b), FOREIGN KEY (a, b) REFERENCES parent (a, b))`,
			"CREATE TABLE "+account.QuoteName(odd)+" (`é` INT)",
			"CREATE SQL SECURITY INVOKER VIEW names AS SELECT name FROM child")
		read := reading(t, db, "SELECT, SHOW VIEW")
		if name := read(odd).Columns[0].Name; name != "é" {
			t.Errorf("the odd table has the column %q", name)
		}
		child := read("child")
		twice := "(`b` * 2)"
		if db.Flavor == testdb.MariaDB {
			twice = "`b` * 2"
		}
		want := []*schema.Column{
			{Name: "id", Type: "bigint", Length: 20, Unsigned: true, AutoIncrement: true},
			{Name: "a", Type: "int", Length: 10, Nullable: true},
			{Name: "b", Type: "int", Length: 10},
			{Name: "name", Type: "varchar", Collation: "utf8mb4_bin", Length: 40},
			{Name: "price", Type: "decimal", Length: 9, Scale: 2, Nullable: true, Unsigned: true, Zerofill: true},
			{Name: "kind", Type: "enum", Collation: child.Columns[5].Collation, Length: 8, Nullable: true},
			{Name: "at", Type: "datetime", Scale: 3, Nullable: true},
			{Name: "twice", Type: "int", Length: 10, Nullable: true, Generated: true, Expression: twice, Virtual: true},
		}
		for i, column := range child.Columns {
			if *column != *want[i] {
				t.Errorf("got %+v, want %+v", column, want[i])
			}
		}
		indexes := []*schema.Index{
			{Name: "PRIMARY", Unique: true, Kind: "BTREE", Parts: []schema.IndexPart{{Column: 0}}},
			{Name: "by_name", Unique: true, Kind: "BTREE", Parts: []schema.IndexPart{{Column: 3, Prefix: 10}, {Column: 2}}},
			{Name: "by_parent", Kind: "BTREE", Parts: []schema.IndexPart{{Column: 1}, {Column: 2}}},
		}
		keys := []schema.ForeignKey{{Columns: []int{1, 2}, ParentSchema: db.Database, ParentTable: "parent", ParentColumns: []string{"a", "b"}}}
		if !reflect.DeepEqual(child.Indexes, indexes) || !reflect.DeepEqual(child.ForeignKeys, keys) || child.Engine != "InnoDB" {
			t.Errorf("child is %+v", child)
		}
		if view := read("names").View; !view.Invoker || !strings.Contains(view.SQL, "`child`") || view.Collation == "" {
			t.Errorf("the view is %+v", view)
		}
		if again := reading(t, db, "SELECT, SHOW VIEW")("child"); again.Definition != child.Definition {
			t.Error("two readings of one table differ in Definition")
		}
	})
}

func TestInvisibleParts(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("nothing is invisible before MySQL 8")
		}
		definition := "CREATE TABLE t (a INT NOT NULL, b INT INVISIBLE, KEY k (a DESC) INVISIBLE, UNIQUE KEY u (a, (a + 1)))"
		if db.Flavor == "mariadb" {
			definition = "CREATE TABLE t (a INT NOT NULL, b INT INVISIBLE, KEY k (a DESC) IGNORED, UNIQUE KEY u (a)) WITH SYSTEM VERSIONING"
		}
		db.Exec(t, definition)
		table := reading(t, db, "SELECT, SHOW VIEW")("t")
		if k := table.Indexes[0]; !table.Columns[1].Invisible || !k.Invisible || !k.Parts[0].Descending {
			t.Errorf("got %+v and %+v", table.Columns[1], k)
		}
		if u := table.Indexes[1]; table.Versioned != (db.Flavor == "mariadb") || !table.Versioned && u.Parts[1].Column != -1 {
			t.Errorf("got %+v with %+v", table, u)
		}
	})
}

func TestViewTextIsFaithful(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE t (a VARCHAR(9))", "INSERT INTO t VALUES ('x')",
			"CREATE VIEW `v AS w` (p, q, r) AS SELECT _latin1'a' p, _binary'b' q, 'é😀\\\\n''' r FROM t",
			"CREATE VIEW checked AS SELECT a FROM t WHERE a <> 'y' WITH CHECK OPTION")
		read := reading(t, db, "SELECT, SHOW VIEW")
		for name, items := range map[string]string{"v AS w": "COLLATION(p), COLLATION(q), HEX(r)", "checked": "a"} {
			want := testdb.Rows(t, db.SQL, "SELECT "+items+" FROM `"+name+"`")
			text := read(name).View.SQL
			if got := testdb.Rows(t, db.SQL, "SELECT "+items+" FROM ("+text+") d"); !reflect.DeepEqual(got, want) {
				t.Errorf("%s gives %v, and its view %v", text, got, want)
			}
		}
		if view := reading(t, db, "SELECT")("checked"); view == nil || view.View.SQL != "" {
			t.Errorf("without SHOW VIEW: %+v", view)
		}
	})
}
