package cardinality

import (
	"cmp"
	"math"
	"slices"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// Output is what a block does with the rows of its join.
type Output struct {
	// Rows come from the join, Groups from grouping, Kept from HAVING and
	// Distinct from DISTINCT.
	Rows, Groups, Kept, Distinct float64
	// Wanted is the most rows that are read, offset included.
	Offset, Wanted float64
	// GroupBy and OrderBy leave constants out.
	GroupBy    []query.Expr
	OrderBy    []query.Order
	Aggregates []*query.Aggregate
	Windows    []*query.Window
	Grouped    bool
	Dedupes    bool
	Columns    []joingraph.Column
	// Size is that of a row in a temporary table.
	Size  joingraph.Size
	Doubt Doubt
}

// NumberSize is the size of a computed number.
var NumberSize = joingraph.Size{Actual: 8, Padded: 8}

func computed(values float64, s joingraph.Size) joingraph.Column {
	return joingraph.Column{Domain: values, Distinct: values, KeyShare: 1, Size: s}
}

func (g *Graph) describeOutput() {
	block, s := g.Block, &g.Output
	s.Rows, s.Doubt = g.Rows(g.All), g.Doubt(g.All)
	s.Offset = g.pass.count(block.Offset, 0)
	s.Wanted = min(g.pass.count(block.Limit, math.Inf(1)), g.Request.Wanted) + s.Offset
	s.Aggregates, s.Windows = query.Collect[*query.Aggregate](block), query.Collect[*query.Window](block)
	s.GroupBy = slices.DeleteFunc(slices.Clone(block.GroupBy), g.isConstant)
	if g.Request.Role != explain.InExpression || block.Limit != nil {
		s.OrderBy = slices.DeleteFunc(slices.Clone(block.OrderBy), func(key query.Order) bool { return g.isConstant(key.Expr) })
	}
	s.Grouped = len(block.GroupBy) > 0 || len(s.Aggregates) > 0
	outputs := g.Outputs()
	s.Dedupes = block.Distinct && g.Request.Role != explain.InExpression && !g.HasUniqueKey(outputs)
	if len(s.Aggregates) == 0 && g.HasUniqueKey(s.GroupBy) {
		s.Grouped, s.GroupBy = false, nil
	}
	g.countRows(outputs)
	for _, e := range s.GroupBy {
		g.findSubqueries(e)
	}
	for _, aggregate := range s.Aggregates {
		g.findSubqueries(aggregate)
	}
	for _, e := range outputs {
		g.findSubqueries(e)
	}
	s.Columns = make([]joingraph.Column, len(outputs))
	for i, e := range outputs {
		s.Columns[i] = g.describe(e)
		s.Size = s.Size.Plus(s.Columns[i].Size)
	}
	for _, key := range s.OrderBy {
		if !slices.ContainsFunc(outputs, func(e query.Expr) bool { return query.Identical(e, key.Expr) }) {
			s.Size = s.Size.Plus(g.sizeOf(key.Expr))
		}
	}
}

func (g *Graph) isConstant(e query.Expr) bool {
	c := g.Own(e)
	if c == nil {
		return g.operand(e).known()
	}
	return c.Constant && !c.Node.IsOuter() && c.Node.Base != nil || g.Constants.Has(c.Node.Bit) ||
		c.Class != nil && slices.ContainsFunc(c.Class.Members, func(other *joingraph.Column) bool { return g.Constants.Has(other.Node.Bit) })
}

// HasUniqueKey is true where the servers drop a DISTINCT or GROUP BY themselves.
func (g *Graph) HasUniqueKey(exprs []query.Expr) bool {
	return g.Looped() == 1 && slices.ContainsFunc(exprs, func(e query.Expr) bool {
		c := g.Own(e)
		return c != nil && c.Unique && c.Node.Base != nil && !c.Def.Nullable && !g.Constants.Has(c.Node.Bit)
	})
}

func (g *Graph) countRows(outputs []query.Expr) {
	s := &g.Output
	switch s.Groups = s.Rows; {
	case len(g.Block.GroupBy) > 0:
		s.Groups = g.Distinct(g.Block.GroupBy, s.Rows)
	case s.Grouped:
		s.Groups = 1
	}
	s.Kept = s.Groups
	for _, e := range g.Having {
		f := reader{Graph: g}.read(e)
		g.bandTerms(f)
		g.findSubqueries(e)
		s.Kept, s.Doubt = s.Kept*f.Share.Share, s.Doubt.Plus(doubtOf(f.Share, s.Groups))
	}
	if s.Distinct = s.Kept; !s.Grouped || len(s.Aggregates) == 0 || s.Dedupes {
		s.Distinct = g.Distinct(outputs, s.Kept)
	}
}

func (g *Graph) describe(e query.Expr) joingraph.Column {
	s := &g.Output
	source := g.Own(e)
	if source == nil {
		return computed(g.computedValues(e, s.Kept), g.sizeOf(e))
	}
	c := *source
	c.Distinct, c.Origin = valuesLeft(source), cmp.Or(source.Origin, source)
	c.Narrowed = c.Narrowed || c.Class != nil && slices.ContainsFunc(c.Class.Members, func(other *joingraph.Column) bool { return other.Node.Semi != nil })
	switch {
	case len(s.GroupBy) == 1:
		c.Unique = g.Own(s.GroupBy[0]) == source
	case g.Block.Distinct && len(g.Block.Items) == 1:
		c.Unique = true
	default:
		c.Unique = c.Unique && g.All.Count() == 1
	}
	return c
}

func (g *Graph) sizeOf(e query.Expr) joingraph.Size {
	const sum, charBytes = 20, 4
	if c := g.AnyColumn(e); c != nil {
		return c.Size
	}
	switch e := g.Resolve(e).(type) {
	case *query.Aggregate:
		if e.Name == "SUM" || e.Name == "AVG" {
			return joingraph.Size{Actual: sum, Padded: sum}
		}
		if e.Name == "GROUP_CONCAT" {
			return joingraph.Size{Actual: 5 * sum, Padded: 5 * sum, Blob: true}
		}
	case *query.Literal:
		length := float64(len(g.pass.values[e.Slot].Raw))
		return joingraph.Size{Actual: length, Padded: length * charBytes, Text: g.pass.values[e.Slot].Class == sqltext.String}
	case *query.Call:
		widest := NumberSize
		for _, arg := range e.Args {
			if s := g.sizeOf(arg); s.Padded > widest.Padded {
				widest = s
			}
		}
		return widest
	}
	return NumberSize
}

// SizeOfAll returns the size of a row of the expressions.
func (g *Graph) SizeOfAll(exprs []query.Expr) joingraph.Size {
	var total joingraph.Size
	for _, e := range exprs {
		total = total.Plus(g.sizeOf(e))
	}
	return total
}

// ResultRows is the rows before OFFSET and LIMIT.
func (s *Output) ResultRows() float64 {
	if s.Dedupes {
		return s.Distinct
	}
	return s.Kept
}

// WantedOrder returns the order of the join's rows that would spare a temporary table
// or a sort, and whether it then also serves ORDER BY.
func (g *Graph) WantedOrder() (keys []query.Order, servesOrderBy bool) {
	s := &g.Output
	groupBy := s.GroupBy
	if !s.Grouped && s.Dedupes && len(s.OrderBy) == 0 {
		groupBy = g.Outputs()
	}
	if len(s.Windows) > 0 || s.Grouped && len(groupBy) == 0 {
		return nil, false
	}
	if len(groupBy) == 0 {
		if s.Dedupes && g.Can.GroupsForDistinct && g.Looped() > 1 {
			return nil, false
		}
		return s.OrderBy, true
	}
	servesOrderBy = len(s.OrderBy) <= len(groupBy)
	for i, e := range groupBy {
		key := query.Order{Expr: e}
		if i < len(s.OrderBy) {
			servesOrderBy = servesOrderBy && query.Identical(g.Resolve(e), g.Resolve(s.OrderBy[i].Expr))
			key.Desc = s.OrderBy[0].Desc
		} else if i > 0 {
			key.Desc = keys[0].Desc
		}
		keys = append(keys, key)
	}
	return keys, servesOrderBy
}
