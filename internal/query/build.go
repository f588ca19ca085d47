package query

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/planwright/planwright/internal/schema"
)

// NewSource returns a source without columns.
func (c *Context) NewSource(alias string) *Source {
	c.lastID++
	return &Source{ID: c.lastID, Alias: alias}
}

// NewTable returns a source that reads a table or view, and records that the
// statement rests on its definition.
func (c *Context) NewTable(alias string, table *schema.Table) *Source {
	source := c.NewSource(alias)
	source.Table = table
	columns := make([]Column, len(table.Columns))
	source.Columns = make([]*Column, len(columns))
	for i, def := range table.Columns {
		columns[i] = Column{Name: def.Name, Source: source, Def: def}
		source.Columns[i] = &columns[i]
	}
	if !slices.Contains(c.Tables, table) {
		c.Tables = append(c.Tables, table)
	}
	return source
}

// NewDerived returns a derived table over q. Its columns take the names of
// q's, made unique. The printer renames an alias that is taken.
func (c *Context) NewDerived(alias string, q Query) *Source {
	source := c.NewSource(alias)
	source.Query = q
	widener := source.Widener()
	for _, item := range FirstSelect(q).Items {
		widener.AddColumn(item.Name)
	}
	return source
}

// AddColumn appends a column, with a suffix to its name if that is taken. The
// caller adds the matching item to the source's query.
func (s *Source) AddColumn(name string) *Column { return s.Widener().AddColumn(name) }

// Widener adds many columns to a source, which nothing else may change meanwhile.
type Widener struct {
	source *Source
	// lastSuffix holds each name that is taken, folded, with the suffix up to which it is taken too.
	lastSuffix map[string]int
}

// Widener returns a Widener for the source as it is now.
func (s *Source) Widener() Widener {
	w := Widener{s, make(map[string]int, len(s.Columns))}
	for _, column := range s.Columns {
		w.lastSuffix[foldName(column.Name)] = 1
	}
	return w
}

// AddColumn is the source's AddColumn, in constant time.
func (w Widener) AddColumn(name string) *Column {
	const longestName, mostColumns = 60, 4096
	// No server fills a wider table.
	if len(w.source.Columns) >= mostColumns {
		panic(OverBudget{})
	}
	if name == "" || len(name) > longestName || strings.HasSuffix(name, " ") {
		name = "c"
	}
	folded, suffix := foldName(name), ""
	for w.lastSuffix[folded+suffix] > 0 {
		w.lastSuffix[folded]++
		suffix = "_" + strconv.Itoa(w.lastSuffix[folded])
	}
	w.lastSuffix[folded+suffix] = 1
	column := &Column{Name: name + suffix, Source: w.source}
	w.source.Columns = append(w.source.Columns, column)
	return column
}

// foldName takes the way through upper case for letters with two lower cases, such as sigma.
func foldName(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// Column returns the named column, or nil.
func (s *Source) Column(name string) *Column {
	for _, column := range s.Columns {
		if strings.EqualFold(column.Name, name) {
			return column
		}
	}
	return nil
}

// Ref returns a reference to a column.
func Ref(column *Column) *ColumnRef { return &ColumnRef{Column: column} }

// NewItem returns a select item, named after e if that is a column.
func NewItem(e Expr) *Item {
	if ref, ok := e.(*ColumnRef); ok {
		return &Item{Expr: e, Name: ref.Column.Name}
	}
	return &Item{Expr: e, Name: "c"}
}

// NewOp applies an operator.
func NewOp(operator Operator, args ...Expr) *Op { return &Op{Operator: operator, Args: args} }

// Int returns an integer constant.
func Int(n uint64) *Constant { return &Constant{Text: strconv.FormatUint(n, 10)} }

// Cast returns CAST(e AS target).
func Cast(e Expr, target string) *Call {
	return &Call{Name: "CAST", Args: []Expr{e}, Syntax: []string{"CAST(", " AS " + target + ")"}}
}

// AsOp returns e if it applies the operator, without NOT.
func AsOp(e Expr, operator Operator) (*Op, bool) {
	op, ok := e.(*Op)
	return op, ok && op.Operator == operator && !op.Negated
}

// AsColumn returns the column that e reads, or nil if e is anything else.
func AsColumn(e Expr) *Column {
	if ref, ok := e.(*ColumnRef); ok {
		return ref.Column
	}
	return nil
}

// Split returns the operands of a chain of And or of Or, or else e alone.
func Split(e Expr, operator Operator) []Expr {
	op, ok := AsOp(e, operator)
	if !ok {
		return []Expr{e}
	}
	terms := make([]Expr, 0, len(op.Args))
	for _, arg := range op.Args {
		if _, nested := AsOp(arg, operator); nested {
			terms = append(terms, Split(arg, operator)...)
		} else {
			terms = append(terms, arg)
		}
	}
	return terms
}

// Combine joins one or more terms with And or Or.
func Combine(operator Operator, terms []Expr) Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return &Op{Operator: operator, Args: slices.Clone(terms)}
}

// FirstSelect returns the block that names q's columns.
func FirstSelect(q Query) *Select {
	if set, ok := q.(*SetOp); ok {
		return FirstSelect(set.Branches[0])
	}
	block, _ := q.(*Select)
	return block
}

// Leaves returns the Selects that q's set operations combine, or q itself.
func Leaves(q Query) []*Select { return appendLeaves(make([]*Select, 0, usualLength), q) }

func appendLeaves(leaves []*Select, q Query) []*Select {
	set, ok := q.(*SetOp)
	if !ok {
		return append(leaves, FirstSelect(q))
	}
	for _, branch := range set.Branches {
		leaves = appendLeaves(leaves, branch)
	}
	return leaves
}

// RowOperands returns the members of a row, or else e alone.
func RowOperands(e Expr) []Expr {
	if row, ok := AsOp(e, Row); ok {
		return row.Args
	}
	return []Expr{e}
}
