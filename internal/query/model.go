// Package query is the model of a bound SELECT, shaped like SQL's own blocks
// so that printing it needs no decisions. Package bind builds it, package
// facts reasons about it, and rules change it in place.
//
// A column is identified by its *Column, never by its name. The model is a
// tree: a node that is needed in two places is cloned.
package query

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
)

// Statement is a whole query and the environment that it was bound in.
type Statement struct {
	Root Query
	// Recursive holds the recursive CTEs. Nothing rewrites their bodies.
	Recursive []*Source
	// Settings are printed as MariaDB's SET STATEMENT ... FOR.
	Settings []string
	// Options and UserHints are the client's words that concern the whole
	// statement. They are printed on whichever SELECT comes first.
	Options   []string
	UserHints string
	*Context
}

// CalcFoundRows is the option that has the server count the rows of the
// outermost block as if it had no LIMIT, for FOUND_ROWS() to report.
const CalcFoundRows = "SQL_CALC_FOUND_ROWS"

// CountsFoundRows reports whether the statement has that option, so that its LIMIT ends no work early.
func (s *Statement) CountsFoundRows() bool { return slices.Contains(s.Options, CalcFoundRows) }

// Context is what a statement shares with its clones.
type Context struct {
	Server   engine.Server
	Literals *Literals
	// Collation is the connection's, which string literals take.
	Collation string
	// UTF8MB4Collation is MySQL's default_collation_for_utf8mb4, or empty for its usual value.
	UTF8MB4Collation string
	// SQLMode is the session's sql_mode.
	SQLMode string
	// DivPrecision is div_precision_increment.
	DivPrecision int
	// JoinsListFrom is the number of values from which MariaDB joins an IN list as a table, or 0.
	JoinsListFrom int
	// ShiftsClocks says that the session's time zone has daylight saving.
	ShiftsClocks bool
	// Tables are all tables and views that binding looked at.
	Tables []*schema.Table
	// Named are those of them that the client's own text names.
	Named []*schema.Table
	// Visibility decides which constraints hold for the rows that the statement
	// reads. DistrustedKey says that one which may not would have proved something.
	Visibility    session.Visibility
	DistrustedKey bool
	// UserHinted says that the client wrote a hint that names tables or
	// steers the plan.
	UserHinted bool
	// OpaqueView says that a view could not be bound, so it may hide anything:
	// a stored function, RAND(), an order.
	OpaqueView bool
	// UnusedCTE says that a CTE was dropped, with whatever grants it needed.
	UnusedCTE bool
	// LiteralNames are the column names that were made from literals.
	LiteralNames []string
	steps        int
	lastID       int
}

// Query is a *Select or a *SetOp.
type Query interface {
	// Width is the number of result columns.
	Width() int
	// Ending returns the ORDER BY and LIMIT, for reading or changing.
	Ending() *Tail
}

// Tail is a query's ORDER BY and LIMIT. A Select's keys are expressions over
// its sources, with aliases and positions resolved; a SetOp's are *Position.
type Tail struct {
	OrderBy []Order
	// Limit is nil if there is none, and so is Offset.
	Limit, Offset *Literal
}

// Ending implements Query.
func (t *Tail) Ending() *Tail { return t }

// Order is one sort key.
type Order struct {
	Expr Expr
	Desc bool
}

// Select is one query block. Where, Having and Join.On are lists of conjuncts.
type Select struct {
	Distinct bool
	Items    []*Item
	From     Relation // nil without FROM
	Where    []Expr
	GroupBy  []Expr
	Rollup   bool
	Having   []Expr
	Tail

	// Options are the client's other modifiers, such as SQL_NO_CACHE.
	Options []string
	// UserHints is the content of the client's /*+ */ comment.
	UserHints    string
	StraightJoin bool
	Hints        []Hint
}

// Width implements Query.
func (s *Select) Width() int { return len(s.Items) }

// Item is one result column of a Select.
type Item struct {
	Expr Expr
	// Name is what the server calls the column, frozen at binding. In a
	// derived table the Source's Columns have the say.
	Name string
	// Star marks an item that the client wrote as part of a *.
	Star bool
	// Unaliased marks a bare literal without an alias, which names itself.
	Unaliased bool
}

// Hint is an optimizer hint, printed as Name(Sources, ... Args).
type Hint struct {
	Name    string
	Sources []*Source
	Args    string
}

// SetOperator is an operator between queries, spelled as in SQL.
type SetOperator string

// The set operators.
const (
	UnionAll     SetOperator = "UNION ALL"
	Union        SetOperator = "UNION"
	Intersect    SetOperator = "INTERSECT"
	IntersectAll SetOperator = "INTERSECT ALL"
	Except       SetOperator = "EXCEPT"
	ExceptAll    SetOperator = "EXCEPT ALL"
)

// SetOp applies one operator to two or more queries, from left to right.
type SetOp struct {
	Operator SetOperator
	Branches []Query
	// Enclosed marks a branch that the client put in parentheses. MariaDB
	// settles its types, and so how its values print, before it adds the rest.
	Enclosed bool
	Tail
}

// Width implements Query.
func (s *SetOp) Width() int { return s.Branches[0].Width() }

// Relation is a *Source or a *Join.
type Relation interface{ relation() }

// Source is one table of a FROM clause:
//
//	base table      Table
//	derived table   Query
//	CTE             Query, a copy for each reference, and CTE
//	view            Table, and Query too if its definition could be bound
//	recursive CTE   neither; CTE names an entry of Statement.Recursive
//	JSON_TABLE      neither; Function, and Lateral
type Source struct {
	ID    int
	Alias string
	// Columns match Table.Columns, or Query's result columns, by position.
	Columns  []*Column
	Table    *schema.Table
	Query    Query
	Function Expr
	// Qualified says that the table is printed with its schema.
	Qualified bool
	// CTE is shared by the references to one CTE. Those whose bodies are still
	// alike are printed as one CTE again, which MySQL materialises once.
	CTE     *CTE
	Lateral bool
	// UserClauses is the client's PARTITION list, and UserIndexHints its index hints.
	UserClauses, UserIndexHints string
	// IndexHints is an index hint that the cost model added.
	IndexHints string
	// Hashed marks a derived table that a hint made for vtgate to hash. Its LIMIT drops no row.
	Hashed bool
	// viewPrint is the Fingerprint of a view's body as it was bound.
	viewPrint string
}

// CTE identifies a common table expression.
type CTE struct{ Name string }

// Column is a column of one Source.
type Column struct {
	Name   string
	Source *Source
	// Def is set for a base table's or a view's column.
	Def *schema.Column
}

// Index returns the column's position in its Source.
func (c *Column) Index() int {
	for i, column := range c.Source.Columns {
		if column == c {
			return i
		}
	}
	return -1
}

// Join is an inner join, or with Outer a LEFT JOIN. The binder turns RIGHT
// JOIN around, and USING and NATURAL into On.
type Join struct {
	Left, Right Relation
	Outer       bool
	On          []Expr
	// Straight is the STRAIGHT_JOIN operator.
	Straight bool
	// Hint is printed in brackets after JOIN, as StarRocks takes it.
	Hint string
}

func (*Source) relation() {}
func (*Join) relation()   {}

// IsBase reports whether the source is a base table.
func (s *Source) IsBase() bool { return s.Table != nil && s.Table.View == nil }

// IsView reports whether the source is a view, with its body bound or not.
func (s *Source) IsView() bool { return s.Table != nil && s.Table.View != nil }

// AttachView gives a view its body. For as long as nothing changes the body,
// the view is printed by name.
func (s *Source) AttachView(body Query) {
	s.Query, s.viewPrint = body, Fingerprint(body)
}

// Inlined reports whether the source is printed as a query, not by name.
func (s *Source) Inlined() bool {
	return s.Query != nil && (s.Table == nil || Fingerprint(s.Query) != s.viewPrint)
}
