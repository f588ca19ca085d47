package advice

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

type parts = []schema.IndexPart

// fewestRows is the size below which a table is not worth an index.
const fewestRows = 50

// candidates returns the indexes that a text could use, and notes the columns that one must start with.
func (e *example) candidates(st *query.Statement) (found []*index) {
	e.catalog.suppose(nil)
	for _, g := range e.rows.Estimate(st, cardinality.Options{}).Graphs {
		for _, n := range g.Tables {
			if n.Base == nil || n.Base.Stats == nil || n.Total < fewestRows || !g.All.Has(n.Bit) || g.Constants.Has(n.Bit) {
				continue
			}
			if isConfined(n.Source) {
				e.confined = true
				continue
			}
			t := e.catalog.tables[n.Base.QualifiedName()]
			t.readLimits(e.conn)
			for _, key := range keysOf(g, n, st.Server) {
				for _, part := range key[:min(len(key), 1)] {
					e.leads[lead{t, part.Column}] = true
				}
				found = include(found, t.newIndex(key))
			}
			// A write needs the rows themselves.
			if n.Base.QualifiedName().Key(st.Server) != e.write.table.Key(st.Server) {
				read := readOf(n, t)
				found = include(found, coveringKeys(g, n, t, read, st.Server)...)
				if !slices.ContainsFunc(e.reads[t], func(known parts) bool { return slices.Equal(known, read) }) {
					e.reads[t] = append(e.reads[t], read)
				}
			}
		}
	}
	return found
}

// isConfined reports whether the client's hint names the only indexes that may be used.
func isConfined(source *query.Source) bool {
	hints := strings.ToUpper(source.UserIndexHints)
	return strings.Contains(hints, "FORCE ") || strings.Contains(hints, "USE ")
}

// include adds to a set.
func include(set []*index, more ...*index) []*index {
	for _, x := range more {
		if x != nil && !slices.Contains(set, x) {
			set = append(slices.Clip(set), x)
		}
	}
	return set
}

// restrictions are the columns that filters narrow, each list with the most selective first.
type restrictions struct {
	equal, listed, ranged parts
	// alternatives are the terms of each OR.
	alternatives [][]*cardinality.Filter
}

func restrictionsOf(filters []*cardinality.Filter) (r restrictions) {
	filters = slices.Clone(filters)
	slices.SortStableFunc(filters, func(a, b *cardinality.Filter) int { return cmp.Compare(a.Share.Share, b.Share.Share) })
	for _, f := range filters {
		switch {
		case f.Seeks == 0:
		case f.Kind == cardinality.AnyOf:
			r.alternatives = append(r.alternatives, f.Terms)
		case f.Column == nil:
		case !f.Point:
			r.ranged = append(r.ranged, partOf(f.Column))
		case f.Seeks == 1:
			r.equal = append(r.equal, partOf(f.Column))
		default:
			r.listed = append(r.listed, partOf(f.Column))
		}
	}
	return r
}

func partOf(c *joingraph.Column) schema.IndexPart { return schema.IndexPart{Column: c.Position} }

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// narrowest is the key that leaves the fewest entries to read: no part after a range narrows further.
func (r restrictions) narrowest() parts { return slices.Concat(r.equal, r.listed, first(r.ranged, 1)) }

// keysOf lists the keys that serve a table's filters, joins and order.
func keysOf(g *cardinality.Graph, n *cardinality.Table, server engine.Server) []parts {
	r := restrictionsOf(n.Filters)
	keys := []parts{first(r.equal, 2), r.equal, slices.Concat(r.equal, r.listed), r.narrowest(), slices.Concat(r.equal, r.listed, r.ranged)}
	for _, part := range slices.Concat(first(r.equal, 3), first(r.listed, 2), first(r.ranged, 2)) {
		keys = append(keys, parts{part}, slices.Concat(r.equal, parts{part}))
	}
	keys = append(keys, r.termKeys(r.equal, 2)...)
	for _, order := range ordersOf(g, n, server) {
		keys = append(keys, order, slices.Concat(first(r.equal, 1), order), slices.Concat(r.equal, order), slices.Concat(r.equal, order, r.listed, r.ranged))
	}
	for _, join := range joinsOf(n) {
		keys = append(keys, join, slices.Concat(join, r.equal), slices.Concat(r.equal, join), slices.Concat(join, r.narrowest()))
	}
	return keys
}

// termKeys lists a key for each term of each OR, for a union of ranges or an index merge.
func (r restrictions) termKeys(before parts, depth int) (keys []parts) {
	const mostTerms = 6
	for _, terms := range r.alternatives {
		for _, term := range first(terms, mostTerms) {
			conjuncts := []*cardinality.Filter{term}
			if term.Kind == cardinality.AllOf {
				conjuncts = term.Terms
			}
			inner := restrictionsOf(conjuncts)
			keys = append(keys, inner.narrowest(), slices.Concat(before, inner.narrowest()))
			if depth > 1 {
				keys = append(keys, inner.termKeys(slices.Concat(before, inner.equal), depth-1)...)
			}
		}
	}
	return keys
}

// joinsOf lists the columns by which a table can be looked up: from each other table, and from all.
func joinsOf(n *cardinality.Table) (joins []parts) {
	keys := slices.Clone(n.Keys)
	slices.SortStableFunc(keys, func(a, b *joingraph.Key) int { return cmp.Compare(b.Column.Domain, a.Column.Domain) })
	var all parts
	for _, other := range n.Graph.Nodes {
		var join parts
		for _, k := range keys {
			if other != n.Node && (k.Needs.Has(other.Bit) || k.Class != nil && k.Class.Nodes.Has(other.Bit)) {
				join = append(join, partOf(k.Column))
			}
		}
		if len(join) > 0 {
			joins = append(joins, join)
		}
	}
	for _, k := range keys {
		all = append(all, partOf(k.Column))
	}
	if len(joins) > 1 && len(all) <= 3 {
		joins = append(joins, all)
	}
	return joins
}

// ordersOf lists the orders of a table's rows that spare a sort, a temporary table or most of an aggregate's work.
func ordersOf(g *cardinality.Graph, n *cardinality.Table, server engine.Server) (orders []parts) {
	own := func(e query.Expr) *joingraph.Column {
		if c := g.Own(e); c != nil {
			if at := slices.IndexFunc(c.Peers(), func(peer *joingraph.Column) bool { return peer.Node == n.Node }); at >= 0 {
				return c.Peers()[at]
			}
		}
		return nil
	}
	var order parts
	goal, _ := g.WantedOrder()
	for _, key := range goal {
		c, reversed := own(key.Expr), key.Desc != goal[0].Desc
		if c == nil || reversed && !server.Has(engine.DescendingIndexes) {
			order = nil
			break
		}
		order = append(order, schema.IndexPart{Column: c.Position, Descending: reversed})
	}
	if order != nil && walksInVain(g, n, order) {
		return nil
	} else if order != nil {
		orders = append(orders, order)
	}
	for _, aggregate := range first(g.Output.Aggregates, 2) {
		if (aggregate.Name == "MIN" || aggregate.Name == "MAX" || aggregate.Distinct) && own(aggregate.Args[0]) != nil {
			orders = append(orders, slices.Concat(order, parts{partOf(own(aggregate.Args[0]))}))
		}
	}
	return orders
}

// walksInVain reports whether an index in this order would be read to its end, for the few rows that other columns select.
func walksInVain(g *cardinality.Graph, n *cardinality.Table, order parts) bool {
	const few = 0.05
	return math.IsInf(g.Output.Wanted, 1) && n.Rows < n.Total*few && n.Columns[order[0].Column].KeyShare == 1 && len(restrictionsOf(n.Filters).equal) == 0
}

// readOf lists the columns that a block reads of a table, but for those that every index holds.
func readOf(n *cardinality.Table, t *table) (read parts) {
	for i := range n.Columns {
		if c := &n.Columns[i]; c.Used && !slices.Contains(t.implicitParts(), partOf(c)) {
			read = append(read, partOf(c))
		}
	}
	return read
}

// coveringKeys lists the best keys again with every column that the block reads, which spares it the rows.
func coveringKeys(g *cardinality.Graph, n *cardinality.Table, t *table, read parts, server engine.Server) (found []*index) {
	r := restrictionsOf(n.Filters)
	keys := []parts{r.narrowest()}
	for _, order := range ordersOf(g, n, server) {
		keys = append(keys, slices.Concat(r.equal, order))
	}
	for _, join := range joinsOf(n) {
		keys = append(keys, slices.Concat(join, r.narrowest()))
	}
	for _, key := range keys {
		found = include(found, t.covering(key, read))
	}
	return found
}

// covering returns the index that starts with a key and holds the columns whole, or nil.
func (t *table) covering(key, columns parts) *index {
	if len(key) == 0 || len(columns) > mostParts {
		return nil
	}
	x := t.newIndex(slices.Concat(key, columns))
	// An index on every column would be a second copy of the table, which only a narrow one can afford.
	const narrowParts, narrowBytes = 3, 48
	if x == nil || len(x.Parts)+len(t.implicitParts()) >= len(t.Columns) && (len(x.Parts) > narrowParts || x.entryBytes() > narrowBytes) {
		return nil
	}
	for _, column := range columns {
		if !slices.ContainsFunc(x.Parts, func(has schema.IndexPart) bool { return has.Column == column.Column && has.Prefix == 0 }) {
			return nil
		}
	}
	return x
}
