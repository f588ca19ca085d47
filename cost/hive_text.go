package cost

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

var starRocksHints = map[string]string{hiveMerge: "COLOCATE", hiveBucket: "BUCKET", hiveMap: "BROADCAST", hiveCommon: "SHUFFLE"}

var plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?$`)

// hint returns what goes in brackets after JOIN. StarRocks can only broadcast a
// join that has no equality, and refuses other hints for it.
func (j *hiveJoin) hint(aliases map[*query.Source]string) string {
	name := j.algorithms[j.chosen].Name
	if len(j.stream.keys) == 0 && name != hiveMap {
		return ""
	}
	if name != hiveSkew {
		return starRocksHints[name]
	}
	key, values := j.stream.keys[j.hotKey], make([]string, len(j.hotKeys))
	for i, hot := range j.hotKeys {
		if values[i] = string(hot.Value); key.textual || strings.Contains(key.def.Type, "char") || !plainNumber.MatchString(values[i]) {
			values[i] = "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(values[i]) + "'"
		}
	}
	return "skew|" + sqltext.QuoteName(aliases[key.node.source]) + "." + sqltext.QuoteName(key.source.Name) + "(" + strings.Join(values, ",") + ")"
}

// columnOf returns the block's column that e is, or nil. Unlike own, it holds
// after the block has been planned again in another way.
func (g *graph) columnOf(e query.Expr) *column {
	if ref := query.AsColumn(e); ref != nil {
		if n := g.nodeFor(ref.Source); n != nil {
			return &n.columns[ref.Index()]
		}
	}
	return nil
}

func (g *graph) nodeFor(source *query.Source) *node {
	if i := slices.IndexFunc(g.nodes, func(n *node) bool { return n.source == source }); i >= 0 {
		return g.nodes[i]
	}
	return nil
}

// hiveFrom rebuilds a block's FROM in a chosen order. Any hint turns off
// StarRocks's own reordering, so the text must carry the order, and have the
// small side of each join on the right.
type hiveFrom struct {
	*graph
	// pending holds the conditions of WHERE and of inner joins that have no
	// place yet, and on those of each outer join.
	pending []query.Expr
	on      map[*node][]query.Expr
	from    query.Relation
}

// newHiveFrom returns nil, and why, for a block whose text cannot carry an order.
func newHiveFrom(g *graph) (*hiveFrom, string) {
	if g.st.UserHinted {
		return nil, "the statement has hints of its own"
	}
	f := &hiveFrom{graph: g, on: map[*node][]query.Expr{}}
	for _, join := range query.Joins(g.block.From) {
		source, single := join.Right.(*query.Source)
		switch {
		case join.Outer && !single:
			return nil, "an outer join has several tables on its right"
		case join.Outer && g.nodeFor(source).outer != nil:
			f.on[g.nodeFor(source)] = join.On
		case join.Outer && len(g.request.pushed) > 0:
			return nil, "an outer join is made inner by the enclosing block"
		default:
			f.pending = append(f.pending, join.On...)
		}
	}
	f.pending = append(f.pending, g.block.Where...)
	return f, ""
}

// add joins a step's table, and reports whether the join has an equality.
func (f *hiveFrom) add(step *path, swapped bool) (join *query.Join, keyed bool) {
	n := step.node
	if f.from == nil {
		f.from = n.source
		return nil, false
	}
	join = &query.Join{Left: f.from, Right: n.source, Outer: n.outer != nil, On: f.on[n]}
	if f.from = join; join.Outer {
		return join, true
	}
	if swapped {
		join.Left, join.Right = join.Right, join.Left
	}
	f.pending = slices.DeleteFunc(f.pending, func(e query.Expr) bool {
		needs, local := f.needs(e)
		placed := local && needs != n.bit && needs.has(n.bit) && step.tables.has(needs)
		if placed {
			join.On = append(join.On, e)
		}
		return placed
	})
	earlier, own := joinKeys(f.graph, step.before.tables, n)
	for i, key := range own {
		switch {
		case key.class == nil || slices.ContainsFunc(join.On, func(e query.Expr) bool { return f.equatesTo(e, key) }):
			keyed = true
		case comparesAlike(key.class):
			// The two are equal by way of a table that comes later.
			join.On, keyed = append(join.On, query.NewOp(query.Eq, query.Ref(earlier[i].source), query.Ref(key.source))), true
		}
	}
	return join, keyed || len(own) == 0
}

// needs returns the nodes that e reads, and whether it reads nothing else.
func (f *hiveFrom) needs(e query.Expr) (nodes set, local bool) {
	local = !query.Has[*query.Subquery](e)
	for _, column := range query.Columns(e) {
		if n := f.nodeFor(column.Source); n != nil {
			nodes |= n.bit
		} else {
			local = false
		}
	}
	return nodes, local
}

func (f *hiveFrom) equatesTo(e query.Expr, key *column) bool {
	op, ok := query.AsOp(e, query.Eq)
	return ok && slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return f.columnOf(arg) == key }) &&
		sameValues(f.columnOf(op.Args[0]), f.columnOf(op.Args[1]))
}

// comparesAlike reports whether equality is transitive among a class's columns.
func comparesAlike(c *class) bool {
	kind := func(member *column) string {
		if strings.HasSuffix(member.def.Type, "int") {
			return "int"
		}
		return member.def.Type + member.def.Collation
	}
	return !slices.ContainsFunc(c.members, func(member *column) bool { return member.def == nil }) &&
		!slices.ContainsFunc(c.members, func(member *column) bool { return kind(member) != kind(c.members[0]) })
}

func (f *hiveFrom) install() { f.block.From, f.block.Where = f.from, f.pending }
