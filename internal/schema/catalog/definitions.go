package catalog

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unique"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

// Reader reads definitions over one connection.
type Reader struct {
	*backend.Conn
	// columnGrants holds those of the account's grants that list columns, in
	// lower case. It is nil until first needed.
	columnGrants []string
}

// Connect returns a Reader whose connection ends with ctx.
func Connect(ctx context.Context, login account.Config) (*Reader, error) {
	conn, err := backend.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	return &Reader{Conn: conn}, nil
}

var systemSchemas = []string{"information_schema", "mysql", "performance_schema", "sys"}

// IsSystem reports whether a schema is one of the server's own, which the catalog leaves out.
func IsSystem(schema string) bool { return slices.Contains(systemSchemas, strings.ToLower(schema)) }

// List returns every table and view that the account sees. Asking for names
// alone keeps the server from opening the tables.
func (b *Reader) List() ([]schema.Name, error) {
	if b.Server.Has(engine.Shards) {
		return b.listKeyspaces()
	}
	var names []schema.Name
	err := b.Each("SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA NOT IN ('"+
		strings.Join(systemSchemas, "','")+"')", func(r backend.Row) {
		names = append(names, schema.Name{Schema: shared(r[0]), Table: r.Text(1)})
	})
	return names, err
}

// shared returns a string that many definitions repeat.
func shared(text []byte) string { return unique.Make(string(text)).Value() }

// batch reads the definitions of some tables of one schema.
type batch struct {
	*Reader
	schema string
	names  []string
	tables map[schema.Name]*schema.Table
}

// Definitions returns, by key, each of the named tables that exists. One that
// cannot be read in full is nil.
func (b *Reader) Definitions(database string, names []string) (map[schema.Name]*schema.Table, error) {
	read := &batch{Reader: b, schema: database, names: names, tables: map[schema.Name]*schema.Table{}}
	for _, step := range []func() error{read.kinds, read.columns, read.indexes, read.foreignKeys, read.placements, read.views, read.dropPartial} {
		if err := step(); err != nil {
			return nil, err
		}
		if len(read.tables) == 0 {
			break
		}
	}
	for key, table := range read.tables {
		if table == nil || len(table.Columns) == 0 {
			read.tables[key] = nil
			continue
		}
		// The servers' order of indexes is not always the same.
		slices.SortStableFunc(table.Indexes, func(a, b *schema.Index) int { return cmp.Compare(indexOrder(a), indexOrder(b)) })
		table.Definition = table.Hash()
	}
	return read.tables, nil
}

func indexOrder(index *schema.Index) string {
	if index.Name == "PRIMARY" {
		return ""
	}
	return index.Name
}

// from visits the rows that an information_schema table has for the batch.
func (b *batch) from(source, columns, rest string, visit func(*schema.Table, backend.Row)) error {
	sql := "SELECT TABLE_NAME, " + columns + " FROM information_schema." + source + backend.Among("TABLE_SCHEMA", b.schema, b.names) + rest
	return b.Each(sql, func(r backend.Row) {
		if table := b.tables[schema.Name{Schema: b.schema, Table: r.Text(0)}.Key(b.Server)]; table != nil {
			visit(table, r[1:])
		}
	})
}

func (b *batch) kinds() error {
	sql := "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, ENGINE FROM information_schema.TABLES" + backend.Among("TABLE_SCHEMA", b.schema, b.names)
	return b.Each(sql, func(r backend.Row) {
		table := &schema.Table{Schema: shared(r[0]), Name: r.Text(1), Engine: shared(r[3])}
		if b.Server.Has(engine.Shards) {
			table.Schema = b.schema // The shard answers with the name of its own database.
		}
		key := table.QualifiedName().Key(b.Server)
		switch r.Text(2) {
		case "BASE TABLE":
		case "SYSTEM VERSIONED":
			table.Versioned = true
		case "VIEW":
			table.View = new(schema.View)
		default:
			table = nil
		}
		b.tables[key] = table
	})
}

func (b *batch) columns() error {
	const columns = "COLUMN_NAME, DATA_TYPE, COLLATION_NAME, COALESCE(CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION)," +
		" COALESCE(NUMERIC_SCALE, DATETIME_PRECISION), IS_NULLABLE, COLUMN_TYPE, EXTRA, GENERATION_EXPRESSION"
	hasPeriod := map[*schema.Table]bool{}
	err := b.from("COLUMNS", columns, " ORDER BY ORDINAL_POSITION", func(table *schema.Table, r backend.Row) {
		hasPeriod[table] = hasPeriod[table] || r.Text(8) == "ROW START"
		// An ENUM's members may spell anything.
		attributes := r.Text(6)[strings.LastIndexByte(r.Text(6), ')')+1:]
		extra := strings.ToUpper(r.Text(7))
		table.Columns = append(table.Columns, &schema.Column{
			Name:          shared(r[0]),
			Type:          strings.ToLower(shared(r[1])),
			Collation:     shared(r[2]),
			Length:        int64(r.Number(3)),
			Scale:         int(r.Number(4)),
			Nullable:      r.Text(5) == "YES",
			Unsigned:      strings.Contains(attributes, "unsigned"),
			Zerofill:      strings.Contains(attributes, "zerofill"),
			AutoIncrement: strings.Contains(extra, "AUTO_INCREMENT"),
			Generated:     strings.Contains(extra, " GENERATED") || strings.Contains(extra, "ROW START") || strings.Contains(extra, "ROW END"),
			Expression:    shared(r[8]),
			Virtual:       strings.Contains(extra, "VIRTUAL GENERATED"),
			Invisible:     strings.Contains(extra, "INVISIBLE"),
		})
	})
	for table, declared := range hasPeriod {
		if table.Versioned && !declared {
			table.Columns = append(table.Columns, schema.ImplicitPeriod()...)
		}
	}
	return err
}

func (b *batch) indexes() error {
	invisible := "0"
	if b.Server.AtLeast(engine.MySQL, 80000) {
		invisible = "IS_VISIBLE = 'NO'"
	} else if b.Server.AtLeast(engine.MariaDB, 100600) {
		invisible = "IGNORED = 'YES'"
	}
	// MyISAM's DISABLE KEYS shows only in the comment.
	columns := "INDEX_NAME, NON_UNIQUE, INDEX_TYPE, " + invisible + " OR COMMENT = 'disabled', SEQ_IN_INDEX, COLUMN_NAME, SUB_PART, COLLATION"
	return b.from("STATISTICS", columns, "", func(table *schema.Table, r backend.Row) {
		at := slices.IndexFunc(table.Indexes, func(index *schema.Index) bool { return index.Name == string(r[0]) })
		if at < 0 {
			at = len(table.Indexes)
			table.Indexes = append(table.Indexes, &schema.Index{Name: shared(r[0]), Unique: r.Number(1) == 0, Kind: shared(r[2]), Invisible: r.Number(3) != 0})
		}
		index, place := table.Indexes[at], max(int(r.Number(4)), 1)
		for len(index.Parts) < place {
			index.Parts = append(index.Parts, schema.IndexPart{Column: -1})
		}
		index.Parts[place-1] = schema.IndexPart{Column: table.ExactColumnIndex(r.Text(5)), Prefix: int(r.Number(6)), Descending: r.Text(7) == "D"}
	})
}

func (b *batch) foreignKeys() error {
	const columns = "ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME"
	const rest = " AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION"
	err := b.from("KEY_COLUMN_USAGE", columns, rest, func(table *schema.Table, r backend.Row) {
		if r.Number(0) == 1 || len(table.ForeignKeys) == 0 {
			table.ForeignKeys = append(table.ForeignKeys, schema.ForeignKey{ParentSchema: shared(r[2]), ParentTable: shared(r[3])})
		}
		key := &table.ForeignKeys[len(table.ForeignKeys)-1]
		key.Columns = append(key.Columns, table.ExactColumnIndex(r.Text(1)))
		key.ParentColumns = append(key.ParentColumns, shared(r[4]))
	})
	for _, table := range b.tables {
		if table != nil {
			table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return slices.Contains(key.Columns, -1) })
		}
	}
	return err
}

// views does not use information_schema, whose copy of a definition lacks
// character set introducers and has question marks for some characters.
func (b *batch) views() error {
	for _, table := range b.tables {
		if table == nil || table.View == nil {
			continue
		}
		err := b.Each("SHOW CREATE VIEW "+table.QualifiedName().Quoted(), func(r backend.Row) {
			table.View = schema.ParseView(r.Text(1), r.Text(2), shared(r[3]))
		})
		if err != nil && (!backend.Refused(err) || backend.Busy(err)) {
			return err
		}
	}
	return nil
}

// dropPartial leaves out the tables of which the account sees only some
// columns: * and NATURAL JOIN would mean less here than they do to a client.
func (b *batch) dropPartial() error {
	if err := b.readColumnGrants(); err != nil {
		return err
	}
	for key, table := range b.tables {
		if table == nil || !b.mayBePartial(table.Name) {
			continue
		}
		if _, err := b.Account.Describe([]byte("SELECT * FROM " + table.QualifiedName().Quoted())); backend.Refused(err) {
			b.tables[key] = nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readColumnGrants asks SHOW GRANTS, since information_schema leaves out what
// the account has through a role.
func (b *Reader) readColumnGrants() error {
	if b.columnGrants != nil || b.Server.Has(engine.PooledSessions) { // vtgate grants whole tables.
		return nil
	}
	grants := []string{}
	err := b.Each("SHOW GRANTS", func(r backend.Row) {
		if privileges, _, _ := strings.Cut(r.Text(0), " ON "); strings.Contains(privileges, "(") {
			grants = append(grants, strings.ToLower(r.Text(0)))
		}
	})
	// Under skip-grant-tables there are no grants to show.
	if err != nil && !backend.NotUnderstood(err) {
		return err
	}
	b.columnGrants = grants
	return nil
}

func (b *Reader) mayBePartial(table string) bool {
	return slices.ContainsFunc(b.columnGrants, func(grant string) bool {
		return strings.Contains(grant, strings.ToLower(account.QuoteName(table)))
	})
}
