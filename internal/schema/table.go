// Package schema describes tables and views. A rewrite's correctness rests on
// these definitions alone, and never on statistics.
package schema

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/sqltext"
)

// Table is a base table or a view. It never changes once others can see it.
type Table struct {
	Schema      string       `json:"schema"`
	Name        string       `json:"name"`
	Engine      string       `json:"engine,omitempty"`
	Columns     []*Column    `json:"columns"`
	Indexes     []*Index     `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	View        *View        `json:"view,omitempty"`
	// Versioned marks MariaDB's system-versioned tables, whose keys include
	// a hidden column.
	Versioned bool `json:"versioned,omitempty"`
	// Placement is nil except under Vitess.
	Placement *Placement `json:"placement,omitempty"`
	// Definition is a hash of everything above: equal across restarts, and
	// different after any DDL that matters to a query.
	Definition uint64 `json:"-"`
}

// Column is a column's definition.
type Column struct {
	Name string `json:"name"`
	// Type is information_schema's DATA_TYPE in lower case, such as varchar.
	Type string `json:"type"`
	// Collation is empty for all but character types.
	Collation string `json:"collation,omitempty"`
	// Length is a string's length in characters, or a number's precision.
	Length int64 `json:"length,omitempty"`
	// Scale is the number of decimals, or of a time's fractional digits.
	Scale         int  `json:"scale,omitempty"`
	Nullable      bool `json:"nullable,omitempty"`
	Unsigned      bool `json:"unsigned,omitempty"`
	Zerofill      bool `json:"zerofill,omitempty"`
	AutoIncrement bool `json:"auto_increment,omitempty"`
	Generated     bool `json:"generated,omitempty"`
	// Expression is what a generated column is computed from, as information_schema spells it. A virtual one is computed when it is read.
	Expression string `json:"expression,omitempty"`
	Virtual    bool   `json:"virtual,omitempty"`
	// Invisible columns are not part of SELECT *.
	Invisible bool `json:"invisible,omitempty"`
}

// MayRead reports whether a generated column may be computed from the named one.
func (c *Column) MayRead(name string) bool {
	// A catalog file of format 1 has no expression. MySQL's escapes a name's quotes and control characters, and encodes other letters than ASCII's twice.
	isGarbled := func(r rune) bool { return r < ' ' || r > '~' || r == '\'' || r == '\\' }
	if !strings.Contains(c.Expression, "`") || strings.ContainsFunc(name, isGarbled) {
		return c.Generated
	}
	return strings.Contains(strings.ToLower(c.Expression), strings.ToLower(sqltext.QuoteName(name)))
}

// Index is an index, or the primary key, which is named PRIMARY.
type Index struct {
	Name   string      `json:"name"`
	Parts  []IndexPart `json:"parts"`
	Unique bool        `json:"unique,omitempty"`
	// Kind is information_schema's INDEX_TYPE: BTREE, HASH, FULLTEXT or SPATIAL.
	Kind string `json:"kind,omitempty"`
	// Invisible indexes still enforce uniqueness, but no plan uses them.
	Invisible bool `json:"invisible,omitempty"`
}

// IndexPart is one column of an index.
type IndexPart struct {
	// Column is a position in Table.Columns, or -1 for an expression or a
	// column that the account cannot see.
	Column int `json:"column"`
	// Prefix is the number of characters indexed, or 0 for the whole value.
	Prefix     int  `json:"prefix,omitempty"`
	Descending bool `json:"descending,omitempty"`
}

// ForeignKey is a declared reference. It does not prove that the parent row
// exists, since foreign_key_checks can be switched off.
type ForeignKey struct {
	Columns       []int    `json:"columns"`
	ParentSchema  string   `json:"parent_schema"`
	ParentTable   string   `json:"parent_table"`
	ParentColumns []string `json:"parent_columns"`
}

// View is a view's definition.
type View struct {
	// SQL is the defining query as the server prints it, with every name
	// qualified. It is empty if the account may not see it, or if it cannot be
	// had faithfully in UTF-8.
	SQL string `json:"sql,omitempty"`
	// ColumnList is the names in parentheses that MySQL prints before the query, if any.
	ColumnList string `json:"-"`
	// Collation is the collation_connection that its literals take.
	Collation string `json:"collation,omitempty"`
	// Materialized is true for ALGORITHM=TEMPTABLE.
	Materialized bool `json:"materialized,omitempty"`
	// Invoker is true for SQL SECURITY INVOKER.
	Invoker bool `json:"invoker,omitempty"`
}

// ColumnIndex returns the position of the named column, or -1.
func (t *Table) ColumnIndex(name string) int {
	for i, column := range t.Columns {
		if strings.EqualFold(column.Name, name) {
			return i
		}
	}
	return -1
}

// ExactColumnIndex is ColumnIndex for a name that the server gave. It prefers the
// same spelling, since Go folds more letters together than the servers do.
func (t *Table) ExactColumnIndex(name string) int {
	if at := slices.IndexFunc(t.Columns, func(column *Column) bool { return column.Name == name }); at >= 0 {
		return at
	}
	return t.ColumnIndex(name)
}

// ImplicitPeriod returns the columns that MariaDB adds to a system-versioned
// table which declares none. No listing shows them, but a query can name them.
func ImplicitPeriod() []*Column {
	return []*Column{
		{Name: "row_start", Type: "timestamp", Scale: 6, Generated: true, Invisible: true},
		{Name: "row_end", Type: "timestamp", Scale: 6, Generated: true, Invisible: true},
	}
}

// ClusteredIndex returns the index in whose order InnoDB stores the rows: the
// primary key, or else the first unique key over whole NOT NULL columns. It
// returns nil if there is neither.
func (t *Table) ClusteredIndex() *Index {
	var first *Index
	for _, index := range t.Indexes {
		if index.Name == "PRIMARY" {
			return index
		}
		if first == nil && index.Unique && t.wholeAndNotNull(index) {
			first = index
		}
	}
	return first
}

func (t *Table) wholeAndNotNull(index *Index) bool {
	for _, part := range index.Parts {
		if part.Column < 0 || part.Prefix > 0 || t.Columns[part.Column].Nullable {
			return false
		}
	}
	return true
}

// Hash returns the value that Definition should have.
func (t *Table) Hash() uint64 {
	hash := fnv.New64a()
	// A hash takes every write, and a definition holds nothing that JSON cannot.
	_ = json.NewEncoder(hash).Encode(t)
	return hash.Sum64()
}
