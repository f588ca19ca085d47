package cost

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/stats"
)

// The distributed profile's join algorithms.
const (
	hiveMerge  = "sort-merge bucket join"
	hiveBucket = "bucket map join"
	hiveMap    = "map join"
	hiveCommon = "common join"
	hiveSkew   = "skew join"
)

// hive is the profile of a distributed engine, by Hive's formulas.
type hive struct{ hivePrices }

// spread is how rows lie across the cluster.
type spread struct {
	// buckets is 0 for rows that a shuffle has dealt out by bucketKey.
	buckets            int
	bucketKey, sortKey []*column
}

// hiveSide is one input of a join.
type hiveSide struct {
	flow
	spread
	// keys run parallel in the two sides. A key is nil if it is an expression.
	keys []*column
}

// hiveJoin is a join, with its sides in the places that they take in the text.
type hiveJoin struct {
	stream, small hiveSide
	// swapped says that the table being joined is the one streamed.
	swapped bool
	// hotKeys are values of stream.keys[hotKey].
	hotKey  int
	hotKeys []stats.Frequency
	// algorithms come in the order in which they win a tie.
	algorithms []HiveAlgorithm
	chosen     int
}

func (h hive) cheapest(g *graph, left *path, next *node) way {
	w := way{run: h.read(next).Total()}
	if left != nil {
		join := h.join(g, left, next)
		w.method, w.run = join.algorithms[join.chosen].Name, w.run+join.algorithms[join.chosen].Total()
	}
	return w
}

// read prices the scan and the filter. A derived table's block is priced apart.
func (h hive) read(n *node) (cost HiveCost) {
	if n.table != nil {
		cost = h.scan(flow{rows: n.total, rowSize: n.width})
	}
	if len(n.filters) > 0 {
		cost = cost.then(h.filter(flow{rows: n.total}))
	}
	return cost
}

// hiveRowSize is the part of a table's row that the query reads, or all of it
// if the catalog lacks a column's width.
func hiveRowSize(n *node) float64 {
	if n.table == nil || n.table.Stats == nil || n.table.Stats.RowSize == 0 {
		return max(n.width, 1)
	}
	var used, all float64
	for i := range n.columns {
		c := &n.columns[i]
		if c.stats == nil || c.stats.Width == 0 && c.stats.NullShare < 1 {
			return n.table.Stats.RowSize
		}
		if all += c.stats.Width; c.used {
			used += c.stats.Width
		}
	}
	return max(n.table.Stats.RowSize*used/max(all, 1), 1)
}

func layoutOf(n *node) spread {
	if n.table == nil || n.table.Layout == nil {
		return spread{}
	}
	columns := func(names []string) (found []*column) {
		for _, name := range names {
			found = append(found, &n.columns[n.table.ColumnIndex(name)])
		}
		return found
	}
	layout := n.table.Layout
	return spread{layout.Buckets, columns(layout.BucketKey), columns(layout.SortKey)}
}

// spreadOf follows the streamed side, which stays in place in all joins but
// those that shuffle.
func spreadOf(g *graph, p *path) spread {
	switch {
	case p.way.method == hiveSkew:
		return spread{}
	case p.way.method == hiveCommon:
		keys, _ := joinKeys(g, p.before.tables, p.node)
		if slices.Contains(keys, nil) {
			return spread{}
		}
		return spread{bucketKey: keys, sortKey: keys}
	case p.before == nil || streams(p.before, p.node):
		return layoutOf(p.node)
	}
	return spreadOf(g, p.before)
}

// streams reports whether n is the larger side, and may be the streamed one.
// An outer join and a semijoin stream the side whose rows they keep.
func streams(left *path, n *node) bool {
	return n.outer == nil && n.semi == nil && n.after == 0 && n.rows*n.width > left.rows*left.width
}

func joinKeys(g *graph, before set, n *node) (earlier, own []*column) {
	for _, k := range n.keys {
		share, from := g.keyShare(k, before)
		if share == 0 || k.class == nil && k.needs == 0 {
			continue
		}
		if from == nil {
			from = g.columnOf(k.value)
		}
		earlier, own = append(earlier, from), append(own, k.column)
	}
	return earlier, own
}

func sameValues(a, b *column) bool {
	return a != nil && b != nil && (a == b || a.class != nil && a.class == b.class)
}

func (h hive) join(g *graph, left *path, n *node) *hiveJoin {
	j := &hiveJoin{
		stream:  hiveSide{flow: flow{rows: left.rows, rowSize: left.width}, spread: spreadOf(g, left)},
		small:   hiveSide{flow: flow{rows: n.rows, rowSize: n.width}, spread: layoutOf(n)},
		swapped: streams(left, n),
	}
	if j.stream.keys, j.small.keys = joinKeys(g, left.tables, n); j.swapped {
		j.stream, j.small = j.small, j.stream
	}
	j.stream.noteOrder()
	j.small.noteOrder()
	hotInSmall, hotInStream := j.findHotKeys()
	small, stream, buckets := j.small.flow, j.stream.flow, j.bucketObstacle()
	j.algorithms = []HiveAlgorithm{
		feasibleUnless(hiveMerge, h.mergeJoin(small, stream), buckets,
			obstacle(!j.sortedAlike(), "the sides are not both sorted on the key")),
		feasibleUnless(hiveBucket, h.mapJoin(small, stream), buckets,
			obstacle(!h.fits(small.part(1/float64(max(j.small.buckets, 1)))), "a bucket of the small side does not fit in memory")),
		feasibleUnless(hiveMap, h.mapJoin(small, stream), obstacle(!h.fits(small), "the small side does not fit in memory")),
		feasibleUnless(hiveCommon, h.commonJoin(small, stream)),
		feasibleUnless(hiveSkew, h.skewJoin(small, stream, hotInSmall, hotInStream),
			obstacle(len(j.hotKeys) == 0, "the streamed side has no known hot keys"),
			obstacle(!h.fits(small.part(hotInSmall)), "the small side's rows with hot keys do not fit in memory")),
	}
	j.chosen = slices.IndexFunc(j.algorithms, func(a HiveAlgorithm) bool { return a.Obstacle == "" })
	for i, algorithm := range j.algorithms {
		if algorithm.Obstacle == "" && algorithm.less(j.algorithms[j.chosen].HiveCost) {
			j.chosen = i
		}
	}
	j.algorithms[j.chosen].Chosen = true
	return j
}

func obstacle(applies bool, reason string) string {
	if applies {
		return reason
	}
	return ""
}

func feasibleUnless(name string, cost HiveCost, obstacles ...string) HiveAlgorithm {
	for _, reason := range obstacles {
		if reason != "" {
			return HiveAlgorithm{Name: name, Obstacle: reason}
		}
	}
	return HiveAlgorithm{Name: name, HiveCost: cost}
}

// noteOrder sees whether the sort key begins with the join's keys, in any order.
func (s *hiveSide) noteOrder() {
	s.sorted = len(s.keys) > 0 && len(s.sortKey) >= len(s.keys) && !slices.ContainsFunc(s.keys, func(key *column) bool {
		return !slices.ContainsFunc(s.sortKey[:len(s.keys)], func(c *column) bool { return sameValues(c, key) })
	})
}

// equates reports whether the join sets two lists of columns equal, in order.
func (j *hiveJoin) equates(ofStream, ofSmall []*column) bool {
	return len(ofStream) > 0 && slices.EqualFunc(ofStream, ofSmall, func(a, b *column) bool {
		for i := range j.stream.keys {
			if sameValues(a, j.stream.keys[i]) && sameValues(b, j.small.keys[i]) {
				return true
			}
		}
		return false
	})
}

func (j *hiveJoin) sortedAlike() bool {
	n := len(j.stream.keys)
	return j.stream.sorted && j.small.sorted && j.equates(j.stream.sortKey[:n], j.small.sortKey[:n])
}

func (j *hiveJoin) bucketObstacle() string {
	fewer, more := min(j.stream.buckets, j.small.buckets), max(j.stream.buckets, j.small.buckets)
	if fewer == 0 || !j.equates(j.stream.bucketKey, j.small.bucketKey) {
		return "the sides are not both bucketed on the key"
	}
	return obstacle(more%fewer != 0, "neither bucket count is a multiple of the other")
}

// findHotKeys picks the key with the most rows under hot values, and returns
// the share of each side that has them.
func (j *hiveJoin) findHotKeys() (inSmall, inStream float64) {
	for i, key := range j.stream.keys {
		values, share := hiveHotKeys(key), 0.0
		for _, value := range values {
			share += value.Share
		}
		if share > inStream {
			j.hotKey, j.hotKeys, inStream = i, values, min(share, 1)
		}
	}
	for _, value := range j.hotKeys {
		inSmall += shareOfValue(j.small.keys[j.hotKey], value.Value, j.small.rows)
	}
	return min(inSmall, 1), inStream
}

// hiveHotKeys takes the catalog's list, or else the column's statistics. After
// a filter on the column itself, neither says what is left.
func hiveHotKeys(c *column) []stats.Frequency {
	if c == nil || c.node.table == nil || c.keyShare < 1 {
		return nil
	}
	if layout := c.node.table.Layout; layout != nil {
		for name, values := range layout.HotKeys {
			if strings.EqualFold(name, c.def.Name) {
				return values
			}
		}
	}
	return hotKeys(c.stats)
}

func shareOfValue(c *column, value stats.Value, rows float64) float64 {
	if c == nil {
		return 1 / max(rows, 1)
	}
	for _, hot := range hiveHotKeys(c) {
		if hot.Value == value {
			return hot.Share
		}
	}
	if c.stats != nil && c.node.table != nil {
		return c.stats.Equal([]byte(value)).Share
	}
	return 1 / max(c.domain, 1)
}
