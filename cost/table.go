package cost

import (
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// table is a node with the prices of reading it.
type table struct {
	*cardinality.Table
	block   *blockPlanner
	indexes []*index
	// test is the cost of its filters for a row, and descent that of finding an
	// entry in one of its indexes.
	test, descent float64
	// misses is the share of its pages that must come from disk.
	misses float64
	// whole is the plan of a derived table or semijoin, and probe its plan for
	// one key. Either may be nil.
	whole, probe *result
	// scan and alone are its cheapest accesses without and with an index range.
	scan, alone access
}

// index is an index with the prices of reading it.
type index struct {
	*joingraph.Index
	// keyed says that a constant or a join gives a value for its first part.
	keyed bool
	// fetch is the cost of reading the row behind an entry, 0 if it covers.
	fetch float64
	// passing is the share of entries that the filters on its columns keep.
	passing float64
	// filtered is the part of it that the filters leave to read.
	filtered indexRange
}

func (b *blockPlanner) newTable(estimated *cardinality.Table) *table {
	n := &table{Table: estimated, block: b, whole: b.pass.plan(estimated.Whole), probe: b.pass.plan(estimated.Probe)}
	for i, share := range n.Tested {
		if share > 0 {
			n.test += share * b.price(n.Conditions[i].Expr).each
		}
	}
	if n.Base == nil {
		return n
	}
	n.misses = n.missShare()
	n.descent, n.scan = b.unit.descend(n.Total), n.readTable()
	for _, def := range n.Indexes {
		x := n.newIndex(def)
		if a := n.readIndex(x, wholeIndex); x.Covering && !x.Clustered && a.cost() < n.scan.run {
			n.scan = a
		}
		n.indexes = append(n.indexes, x)
	}
	n.alone = n.scan
	for _, x := range n.indexes {
		if x.filtered.narrows() {
			n.alone = cheaper(n.alone, n.readIndex(x, x.filtered))
		}
	}
	n.alone = cheaper(n.alone, n.mergeIndexes())
	// The servers take a full-text index whatever else they could read.
	if slices.ContainsFunc(n.Conditions, func(c joingraph.Condition) bool { return facts.ReadsFullTextIndex(c.Expr) }) {
		n.scan = access{method: textSearch, setup: n.descent, run: n.Total * cardinality.GuessSearch * (n.descent + n.rowCost() + n.test)}
		n.alone = n.scan
	}
	return n
}

func (n *table) newIndex(def *joingraph.Index) *index {
	x := &index{Index: def, passing: 1, filtered: rangeOf(n.Filters, def.Parts)}
	for _, part := range x.Parts {
		x.passing *= part.KeyShare
	}
	// For so many ranges the servers take averages in place of counts.
	const diveLimit = 200
	counts := x.filtered.narrows() && x.filtered.ranges < diveLimit
	if row := n.Explained; counts && row != nil && row.Counted && strings.EqualFold(row.Key, x.Def.Name) {
		x.filtered.share = min(nearCount(x.filtered.share*n.Total, row)/n.Total, 1)
	}
	if !x.Suffices {
		x.fetch = n.descent*scatter(x.Parts[0]) + n.fetchWait(x.Parts[0])
	}
	x.keyed = x.Parts[0].Constant || slices.ContainsFunc(n.Keys, func(k *joingraph.Key) bool { return k.Column == x.Parts[0] })
	return x
}

// keptAfter returns the share of the rows that an edge tests which the table's
// later conditions keep. One that the index can decide is tested first anyway.
func (n *table) keptAfter(e *joingraph.Edge, a access) float64 {
	if len(e.LaterFilters) == 0 || n.Base == nil || a.merged != nil || a.method == hashJoin || a.method == textSearch {
		return 1
	}
	kept, read := 1.0, n.Total
	var parts []*joingraph.Column
	if a.index != nil {
		parts, read = a.index.Parts, n.Total*a.index.passing
	}
	needsRow := func(column *query.Column) bool {
		return column.Source == n.Source && !slices.ContainsFunc(parts, func(part *joingraph.Column) bool { return part.Source == column })
	}
	for i, c := range n.Conditions {
		if c.From == c.To && slices.Contains(e.LaterFilters, c.Expr) && slices.ContainsFunc(query.Columns(c.Expr), needsRow) {
			kept *= n.Kept[i]
		}
	}
	return min(max(kept, n.Rows/read), 1)
}

// byConstants reports whether equalities with constants are all that narrows the index. In a
// join the servers look those up anew for each row, and never hash the rows that they find.
func (x *index) byConstants() bool {
	rest := slices.IndexFunc(x.Parts, func(part *joingraph.Column) bool { return !part.Constant })
	return rest < 0 || rest > 0 && x.Parts[rest].KeyShare == 1
}

// nearCount brings an estimate of index entries close to the server's count.
// The server has looked into the index, which is right to a factor of about 2.
func nearCount(entries float64, row *explain.Row) float64 {
	const slack = 2.5
	if row.Rows == 0 {
		return entries
	}
	return min(max(entries, row.Rows/slack), row.Rows*slack)
}

func (n *table) bestKey(c *joingraph.Column, before joingraph.Set) (share float64, from *joingraph.Column) {
	return n.block.BestKey(n.Node, c, before)
}

// scatter is what fetching a row takes, in descents of the clustered index:
// less where neighbouring entries lead to the same page.
func scatter(c *joingraph.Column) float64 {
	const random, adjacent, fewValues = 1.15, 0.62, 50
	closeness := 1 / (1 + c.Domain/fewValues)
	if c.Stats != nil && c.Domain > fewValues {
		closeness = max(closeness, c.Stats.Correlation*c.Stats.Correlation)
	}
	return random + (adjacent-random)*closeness
}

// rangeOf works out the ranges that a list of conjuncts makes in an index.
func rangeOf(filters []*cardinality.Filter, parts []*joingraph.Column) indexRange {
	r := wholeIndex
	for _, part := range parts {
		var best *cardinality.Filter
		for _, f := range filters {
			if f.Column == part && f.Seeks > 0 && (best == nil || f.Share.Share < best.Share.Share) {
				best = f
			}
		}
		if best == nil {
			break
		}
		if r = (indexRange{r.share * best.Share.Share, max(r.ranges, 1) * best.Seeks}); !best.Point {
			break
		}
	}
	for _, f := range filters {
		if f.Kind != cardinality.AnyOf || f.Seeks == 0 {
			continue
		}
		if union := unionRange(f.Terms, filters, parts); union.narrows() && union.share < r.share {
			r = union
		}
	}
	return r
}

// unionRange narrows each term of an OR by the conjuncts beside the OR too.
func unionRange(terms, beside []*cardinality.Filter, parts []*joingraph.Column) indexRange {
	var union indexRange
	beside = slices.DeleteFunc(slices.Clone(beside), func(f *cardinality.Filter) bool { return !slices.Contains(parts, f.Column) })
	for _, term := range terms {
		r := rangeOf(slices.Concat(conjuncts(term), beside), parts)
		if !r.narrows() {
			return wholeIndex
		}
		union = indexRange{min(union.share+r.share, 1), union.ranges + r.ranges}
	}
	return union
}

func conjuncts(f *cardinality.Filter) []*cardinality.Filter {
	if f.Kind == cardinality.AllOf && f.Seeks > 0 {
		return f.Terms
	}
	return []*cardinality.Filter{f}
}

// rowCost is for one row of the table, which takes the more pages the wider it is.
func (n *table) rowCost() float64 {
	const unreadShare = 0.08
	unit := n.block.unit
	stored := n.Width
	if n.Base.Stats != nil {
		stored = n.Base.Stats.RowSize
	}
	return unit.row + unit.rowByte*(n.Width+min(stored, 4096)*unreadShare) + n.scanWait()
}

func (n *table) entryCost(x *index) float64 {
	if x.Def.Name == "PRIMARY" {
		return n.rowCost()
	}
	return n.block.unit.row + n.block.unit.rowByte*n.Width
}

func (n *table) readTable() access {
	return access{method: tableScan, run: n.Total * (n.rowCost() + n.test)}
}

func (n *table) readIndex(x *index, r indexRange) access {
	a := access{method: indexScan, index: x}
	entries, fetched := n.Total*r.share, n.Total
	a.entries = entries
	if r.narrows() {
		a.method, fetched = rangeScan, min(entries, n.Total*x.passing)
	}
	a.setup = n.descent
	a.run = max(r.ranges-1, 0)*a.setup + entries*(n.entryCost(x)+n.test) + fetched*x.fetch
	return a
}

// mergeIndexes reads a range for each term of an OR, and unites the row ids.
func (n *table) mergeIndexes() access {
	best := impossibleAccess
	for _, f := range n.Filters {
		if f.Kind != cardinality.AnyOf || f.Seeks == 0 || len(f.Terms) > cardinality.FewRows {
			continue
		}
		a := access{method: indexMerge}
		for _, term := range f.Terms {
			least, read, chosen := math.Inf(1), 0.0, (*index)(nil)
			for _, x := range n.indexes {
				if r := rangeOf(conjuncts(term), x.Parts); r.narrows() {
					seek, entries := n.descent, n.Total*r.share
					if cost := r.ranges*seek + entries*(2*n.rowCost()+n.test+seek*scatter(x.Parts[0])+n.fetchWait(x.Parts[0])); cost < least {
						least, read, chosen = cost, entries, x
					}
				}
			}
			if !slices.Contains(a.merged, chosen) {
				a.merged = append(a.merged, chosen)
			}
			a.run, a.entries = a.run+least, a.entries+read
		}
		best = cheaper(best, a)
	}
	return best
}

// lookUp prices one look-up in an index for each row of left.
func (n *table) lookUp(x *index, left *path) access {
	b := n.block
	share, known, used, joined := 1.0, 1.0, 0, 0
	var from *joingraph.Column
	for _, part := range x.Parts {
		found, supplier := n.bestKey(part, left.Tables)
		if found == 0 && !part.Constant {
			break
		}
		if used, known = used+1, known*part.KeyShare; found > 0 {
			share, joined, from = share*found, joined+1, supplier
		}
	}
	if used == 0 {
		return impossibleAccess
	}
	entries, lookups := n.Total*share*known, left.Rows
	changes, inOrder := changesOf(left, from)
	if distinct := cardinality.IndexCardinality(n.Base, x.Def, used); joined > 1 && distinct > 0 {
		entries = max(entries, n.Total/distinct)
	}
	if x.Def.Unique && used >= len(x.Def.Parts) {
		if entries = min(entries, 1); joined == 1 {
			lookups = changes
		}
	}
	each := n.descent + entries*(n.entryCost(x)+n.test+x.fetch*x.passing/known)
	run := lookups*each + (left.Rows-lookups)*b.unit.compare
	if x.Clustered && joined > 0 {
		run += n.lookUpWait(lookups, from, inOrder)
	}
	return access{method: lookup, index: x, joined: joined > 0, run: run}
}

// changesOf returns how often a column's value differs from the last row's,
// since the servers do not repeat a look-up of a unique key, and whether the
// values come in order.
func changesOf(p *path, c *joingraph.Column) (changes float64, inOrder bool) {
	if c == nil {
		return p.Rows, false
	}
	step := p
	for step.Node != c.Node {
		step = step.Before
	}
	a, changes := &step.Access, min(p.Rows, step.Rows)
	leads := a.index != nil && a.index.Parts[0] == c || a.method == tableScan && c.Stats != nil && c.Stats.Correlation > 0.99
	if leads && a.method != lookup {
		return min(changes, c.Distinct), true
	}
	return changes, false
}
