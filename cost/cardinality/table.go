package cardinality

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/stats"
)

// Table is a node with the estimates that are not among its own fields.
type Table struct {
	*joingraph.Node
	Filters []*Filter
	// Tested runs parallel to Conditions, with the share of rows that each is
	// evaluated for. It is 0 for one that only follows from another.
	Tested []float64
	// Kept holds, for each condition, the share of rows that pass it.
	Kept  []float64
	Doubt Doubt
	// Whole fills a derived table or semijoin, and Probe does so for one key.
	// Either may be nil.
	Whole, Probe *Query

	graph *Graph
}

func sampleOf(n *joingraph.Node) *stats.Sample {
	if n.Base == nil || n.Base.Stats == nil {
		return nil
	}
	return n.Base.Stats.Sample
}

// UnknownRows stands in for the size of a table without statistics.
const UnknownRows = 1000

func (n *Table) describeTable() {
	t := n.Base
	n.Total = UnknownRows
	if t.Stats != nil {
		n.Total = max(t.Stats.Rows, 1)
	}
	for i, def := range t.Columns {
		c := &n.Columns[i]
		c.Size, c.Domain = sizeOf(def, c.Stats), max(n.Total/10, 1)
	}
	for _, index := range t.Indexes {
		first := index.Parts[0].Column
		if first < 0 {
			continue
		}
		c := &n.Columns[first]
		if c.Unique {
			c.Domain = n.Total
		} else if known := IndexCardinality(t, index, 1); known > 0 {
			c.Domain = known
		}
	}
	for i := range n.Columns {
		c := &n.Columns[i]
		if c.Stats != nil {
			c.Domain = max(c.Stats.Distinct, 1)
		}
		c.Distinct = c.Domain
	}
}

// IndexCardinality returns the distinct values of an index's first parts, or 0.
func IndexCardinality(table *stats.Table, index *schema.Index, parts int) float64 {
	if table.Stats == nil || len(table.Stats.Cardinality[index.Name]) < parts {
		return 0
	}
	return table.Stats.Cardinality[index.Name][parts-1]
}

func sizeOf(def *schema.Column, known *stats.ColumnStats) joingraph.Size {
	const number, blob, longestPadded = 6, 200, 512
	isBlob := strings.HasSuffix(def.Type, "text") || strings.HasSuffix(def.Type, "blob") || def.Type == "json"
	if !isBlob && !strings.HasSuffix(def.Type, "char") && !strings.HasSuffix(def.Type, "binary") {
		return joingraph.Size{Actual: number, Padded: number}
	}
	s := joingraph.Size{Actual: min(float64(def.Length)/2, blob), Padded: float64(def.Length), Text: true, Blob: isBlob || def.Length > longestPadded}
	if known != nil {
		s.Actual = known.Width + 2
	}
	if strings.HasPrefix(def.Collation, "utf8") {
		s.Padded *= 4
	}
	if s.Blob {
		s.Padded = s.Actual
	}
	return s
}

// applyFilters works out the rows that pass the node's conditions.
func (n *Table) applyFilters() {
	g := n.graph
	passing := 1.0
	n.Tested, n.Kept = make([]float64, len(n.Conditions)), make([]float64, len(n.Conditions))
	for i, c := range n.Conditions {
		f := reader{g, c.From, c.To}.read(c.Expr)
		if n.Kept[i] = f.Share.Share; c.From == c.To {
			g.findSubqueries(c.Expr)
			n.Tested[i], passing = passing, passing*f.Share.Share
		}
		if f.Kind == AllOf && !f.negated && f.Seeks > 0 {
			n.Filters = append(n.Filters, f.Terms...)
		} else {
			n.Filters = append(n.Filters, f)
		}
	}
	n.Filters = slices.DeleteFunc(mergeRanges(n.Filters, g.pass.values), (*Filter).redundant)
	if g.pass.options.Pessimistic {
		n.Filters = slices.DeleteFunc(n.Filters, func(f *Filter) bool { return f.Kind == guessed && f.Seeks == 0 })
	}
	n.trustExplainedRange()
	share := n.jointShare()
	n.Rows = max(n.Total*share.Share, min(n.Total, LeastRows))
	n.Doubt = n.Doubt.Plus(doubtOf(share, n.Total))
	for _, f := range n.Filters {
		g.pass.band(f, n.Node)
		f.narrowColumn()
	}
	for i := range n.Columns {
		if c := &n.Columns[i]; c.Used {
			n.Width += c.Size.Actual
		}
	}
}

// trustExplainedRange takes the server's count of a range that the model can only
// guess at, since the server has the value and has looked in the index.
func (n *Table) trustExplainedRange() {
	if n.Explained == nil || n.Base == nil || n.Explained.Access != explain.Range || len(n.Filters) != 1 {
		return
	}
	if f := n.Filters[0]; f.Kind == guessed && f.Seeks > 0 && !f.Point {
		f.Share = about(n.Explained.Rows / n.Total)
	}
}

// LeastRows keeps an estimate of no rows from making all that follows free.
const LeastRows = 0.05

// redundant reports whether a derived table has applied the filter inside.
func (f *Filter) redundant() bool {
	return f.Column != nil && f.Kind != guessed && len(f.Column.Applied) > 0 &&
		!slices.ContainsFunc(f.parts(), func(key string) bool { return !slices.Contains(f.Column.Applied, key) })
}

// parts names a filter's bounds singly, since they may be applied singly.
func (f *Filter) parts() []string {
	if f.Kind == Between && !f.negated {
		return slices.DeleteFunc([]string{">" + f.low.key, "<" + f.high.key}, func(part string) bool { return len(part) == 1 })
	}
	return []string{strings.Replace(f.key, f.Column.Name, "", 1)}
}

func (f *Filter) narrowColumn() {
	c := f.Column
	if c == nil || f.Kind == compared {
		return
	}
	c.KeyShare *= max(f.Share.Share, 1e-9)
	c.Applied = append(c.Applied, f.parts()...)
	if f.Point {
		c.Distinct, c.Constant = min(c.Distinct, f.Seeks), c.Constant || f.Seeks == 1
	} else {
		c.Distinct = max(c.Distinct*f.Share.Share, 1)
	}
}

// estimateBody estimates what fills a node that is no base table.
func (n *Table) estimateBody() {
	p := n.graph.pass
	switch {
	case n.Semi != nil:
		n.Whole, n.Probe = n.graph.bothWays(n.Semi, n.Node)
		n.Conditions = nil
		for i := range n.Columns {
			n.ProbeKeys = append(n.ProbeKeys, &n.Columns[i])
		}
	case n.Source.Query == nil:
		p.builder.Lacks("the definition of " + n.Source.Alias)
		n.Whole = placeholder(len(n.Columns))
	default:
		n.estimateDerived()
	}
	n.Total, n.Doubt = n.Whole.Rows, n.Whole.Doubt
	if n.Semi != nil {
		n.Total = n.Whole.Distinct
		if len(n.Semi.Correlated)+n.Semi.Tested > len(n.Semi.Outer) {
			n.Total *= GuessOther
			n.Doubt = n.Doubt.Plus(doubtOf(guess(GuessOther), UnknownRows))
		}
	}
	for i := range n.Columns {
		c, own := n.Whole.Columns[i], &n.Columns[i]
		c.Node, c.Position, c.Source, c.Class, c.Used = n.Node, i, own.Source, own.Class, own.Used
		c.Unique = c.Unique || n.Semi != nil && len(n.Columns) == 1
		c.Applied = slices.Clip(c.Applied)
		*own = c
	}
	n.MatchBody(n.Whole.FirstRow)
}

func (n *Table) estimateDerived() {
	p, first := n.graph.pass, n.SharedWith()
	if filled := p.shared[first]; filled != nil {
		n.Whole = &Query{Rows: filled.Rows, Distinct: filled.Distinct, Doubt: filled.Doubt, Columns: filled.Columns, FirstRow: filled.FirstRow}
		return
	}
	whole, probe := n.DerivedRequests()
	if n.Whole = p.query(n.Source.Query, whole); first != nil {
		p.shared[first] = n.Whole
	}
	if probe != nil {
		n.Probe = p.query(n.Source.Query, *probe)
	}
}
