package joingraph

import (
	"math/bits"
	"slices"

	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/stats"
)

// Set is a set of a graph's nodes.
type Set uint64

// Has reports whether other is a subset.
func (s Set) Has(other Set) bool { return s&other == other }

// Count returns the number of nodes.
func (s Set) Count() int { return bits.OnesCount64(uint64(s)) }

// Node is one table of a join: a base table, a materialised derived table, or
// the distinct keys of a semijoin's subquery.
type Node struct {
	Graph *Graph
	// Index is its position in the graph's Nodes, and Bit the set of it alone.
	Index int
	Bit   Set
	// Source is nil for a semijoin, and Base nil for all but a base table.
	Source *query.Source
	Base   *stats.Table
	Semi   *Semijoin
	// Owner is the block whose FROM names it. After a merge that is not the
	// graph's block. Frozen says that its text must not change.
	Owner  *query.Select
	Frozen bool
	// After holds the nodes that must come before it.
	After Set
	// outer is the outer join that completes it with NULLs.
	outer *outerJoin

	Columns    []Column
	Conditions []Condition
	Keys       []*Key
	Indexes    []*Index
	// ProbeKeys are the columns that are given when its body runs for one key.
	ProbeKeys []*Column
	// Explained is its row of EXPLAIN, or nil.
	Explained *explain.Row

	// Total is the estimated rows before its filters, and Rows after them.
	// Width is the bytes that the query reads of a row.
	Total, Rows, Width float64
}

// IsOuter reports whether an outer join completes the node with NULLs.
func (n *Node) IsOuter() bool { return n.outer != nil }

// Name is the node's name for people.
func (n *Node) Name() string {
	if n.Semi != nil {
		return "<subquery>"
	}
	return n.Source.Alias
}

// Condition is a conjunct that concerns one node. If From is set, it was
// written on that column, and holds for To because the two are equal.
type Condition struct {
	Expr     query.Expr
	From, To *Column
	// inOn marks one from an outer join's ON.
	inOn bool
}

// Column is a column of a node, or of a result.
type Column struct {
	Node     *Node
	Position int
	Source   *query.Column
	Class    *Class
	// Name, Def and Stats are those of the base column that it comes from.
	Name                  string
	Def                   *schema.Column
	Stats                 *stats.ColumnStats
	Textual, Unique, Used bool
	// Origin is that column in its own block. It is nil on a base table's node.
	Origin *Column

	// The rest is estimated. Domain is the distinct values before any filter.
	// The filters on the column itself keep KeyShare of the rows, and Distinct
	// values at most. Constant says that they leave one value.
	Domain, Distinct, KeyShare float64
	Constant                   bool
	Size                       Size
	// Narrowed says that a semijoin has already picked its values.
	Narrowed bool
	// Applied holds the keys of the filters that the values have passed.
	Applied []string
}

// Size is the bytes of a row or column: as they are, and padded to the
// declared length. A blob keeps a padded temporary table out of memory.
type Size struct {
	Actual, Padded float64
	Text, Blob     bool
}

// Plus adds a column or a row.
func (s Size) Plus(other Size) Size {
	return Size{s.Actual + other.Actual, s.Padded + other.Padded, s.Text || other.Text, s.Blob || other.Blob}
}

func (n *Node) describeColumns() {
	for i, def := range n.Base.Columns {
		c := &n.Columns[i]
		c.Def, c.Stats, c.Textual = def, n.Base.Stats.Column(i), def.Collation != ""
	}
	for _, index := range n.Base.Indexes {
		if first := index.Parts[0].Column; first >= 0 && index.Unique && len(index.Parts) == 1 {
			n.Columns[first].Unique = true
		}
	}
}

// Index is a B-tree index of a node.
type Index struct {
	Def *schema.Index
	// Parts ends with the clustered key's columns, which InnoDB appends.
	Parts []*Column
	// Ordered is how many of the parts hold whole values.
	Ordered int
	// Covering says that it holds all columns that the block reads.
	Clustered, Covering bool
	// Suffices says that few rows, if any, are fetched from the table.
	Suffices bool
}

func (n *Node) findIndexes() {
	clustered := n.Base.ClusteredIndex()
	if n.Base.Engine != "" && n.Base.Engine != "InnoDB" {
		clustered = nil
	}
	used := 0
	for i := range n.Columns {
		if n.Columns[i].Used {
			used++
		}
	}
	for _, def := range n.Base.Indexes {
		if !def.Invisible && def.Parts[0].Column >= 0 && def.Kind != "FULLTEXT" && def.Kind != "SPATIAL" {
			n.Indexes = append(n.Indexes, n.newIndex(def, clustered, used))
		}
	}
}

func (n *Node) newIndex(def, clustered *schema.Index, unread int) *Index {
	x := &Index{Def: def, Clustered: def == clustered, Ordered: -1}
	const usualParts = 8
	parts := append(make([]schema.IndexPart, 0, usualParts), def.Parts...)
	if clustered != nil && def != clustered {
		parts = append(parts, clustered.Parts...)
	}
	short := 0
	x.Parts = make([]*Column, 0, len(parts))
	for _, part := range parts {
		if part.Column < 0 {
			break
		}
		c := &n.Columns[part.Column]
		if slices.Contains(x.Parts, c) {
			continue
		}
		if part.Prefix > 0 && x.Ordered < 0 {
			x.Ordered = len(x.Parts)
		} else if part.Prefix == 0 && c.Used {
			unread--
		}
		if c.Used && c.Stats != nil && 2*c.Stats.Width < float64(part.Prefix) && n.Graph.Can.ReadsShortValuesFromPrefix {
			short++
		}
		x.Parts = append(x.Parts, c)
	}
	if x.Ordered < 0 {
		x.Ordered = len(x.Parts)
	}
	x.Covering, x.Suffices = x.Clustered || unread == 0, x.Clustered || unread == short
	return x
}
