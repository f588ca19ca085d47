package cardinality

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// The shares of conditions that statistics cannot tell.
const (
	guessEqual  = 0.05
	GuessRange  = 1.0 / 3
	GuessOther  = 0.5
	GuessSearch = 0.01
)

// reader turns a block's conditions into filters.
type reader struct {
	*Graph
	// from, if set, is read as to: a condition holds for all equal columns.
	from, to *joingraph.Column
}

func (r reader) column(e query.Expr) *joingraph.Column {
	c := r.Own(e)
	if c != nil && c == r.from {
		return r.to
	}
	return c
}

func (r reader) read(e query.Expr) *Filter {
	var f *Filter
	switch e := r.Resolve(e).(type) {
	case *query.Op:
		f = r.readOp(e)
		if e.Negated {
			f.negate()
		}
	case *query.Subquery:
		f = &Filter{fixed: r.Subquery(e).share}
	case *query.ColumnRef:
		f = r.comparison(query.Ne, e, query.Int(0))
	case *query.Constant:
		f = &Filter{fixed: certain(1)}
		if e.Text == "FALSE" || e.Text == "0" || e.Text == "NULL" {
			f.fixed = certain(0)
		}
	default:
		f = &Filter{fixed: guess(GuessOther)}
	}
	if facts.ReadsFullTextIndex(e) {
		f = &Filter{fixed: guess(GuessSearch)}
	}
	f.Share = f.estimate(r.pass.values)
	return f
}

func (f *Filter) negate() {
	f.negated, f.Point, f.key = !f.negated, false, "!"+f.key
	if f.Kind == like || f.Kind == AllOf || f.Kind == AnyOf {
		f.Seeks = 0
	}
}

func (r reader) readOp(op *query.Op) *Filter {
	switch op.Operator {
	case query.And:
		return junction(AllOf, mergeRanges(r.readAll(op.Args), r.pass.values))
	case query.Or:
		return junction(AnyOf, r.readAll(op.Args))
	case query.Not, query.IsFalse:
		f := r.read(op.Args[0])
		f.negate()
		return f
	case query.IsTrue:
		f := junction(AllOf, r.readAll(op.Args))
		f.Seeks = 0
		return f
	case query.IsNull:
		return r.onColumn(op.Args[0], &Filter{Kind: null, Point: true, Seeks: 1, fixed: guess(guessEqual)})
	case query.In:
		return r.in(op.Args[0], op.Args[1:])
	case query.Between:
		low, high := r.comparison(query.Ge, op.Args[0], op.Args[1]), r.comparison(query.Le, op.Args[0], op.Args[2])
		return junction(AllOf, mergeRanges([]*Filter{low, high}, r.pass.values))
	case query.Like:
		pattern := r.operand(op.Args[1])
		if len(op.Args) > 2 {
			// The statistics know no escape character but the backslash.
			escape := r.operand(op.Args[2]).of(r.pass.values)
			pattern.inexact = pattern.inexact || string(escape) != `\` && bytes.ContainsAny(pattern.of(r.pass.values), string(escape)+`\`)
		}
		return r.like(op.Args[0], pattern)
	default:
		if op.Operator.IsComparison() {
			return r.comparison(op.Operator, op.Args[0], op.Args[1])
		}
		return &Filter{fixed: guess(GuessRange)}
	}
}

func (r reader) readAll(list []query.Expr) []*Filter {
	filters := make([]*Filter, len(list))
	for i, e := range list {
		filters[i] = r.read(e)
	}
	return filters
}

func junction(kind FilterKind, terms []*Filter) *Filter {
	if len(terms) == 1 {
		return terms[0]
	}
	var key strings.Builder
	key.WriteString(strconv.Itoa(int(kind)))
	for _, term := range terms {
		key.WriteString("(" + term.key + ")")
	}
	return &Filter{Kind: kind, Terms: terms, key: key.String(), Seeks: 1}
}

// mergeRanges joins a column's lower and upper bound into one range, since
// their shares must not be multiplied, and drops repeats.
func mergeRanges(filters []*Filter, values sqltext.Values) []*Filter {
	if len(filters) < 2 {
		return filters
	}
	merged, has := make([]*Filter, 0, len(filters)), map[string]bool{}
	for _, f := range filters {
		if f.Kind != guessed && has[f.key] {
			continue
		}
		i := -1
		if f.Kind == Between {
			i = slices.IndexFunc(merged, f.completes)
		}
		if i < 0 {
			merged, has[f.key] = append(merged, f), true
			continue
		}
		low, high := *f, merged[i]
		if !f.low.known() {
			low, high = *high, f
		}
		low.high, low.highInclusive, low.key, low.Seeks = high.high, high.highInclusive, low.key+high.key, min(low.Seeks, high.Seeks)
		low.Share = low.estimate(values)
		delete(has, merged[i].key)
		merged[i], has[low.key] = &low, true
	}
	return dropImplied(merged)
}

// dropImplied keeps the narrower of two ranges or lists on one column, which
// are more often the same condition twice than independent.
func dropImplied(filters []*Filter) []*Filter {
	kept := filters[:0]
	for _, f := range filters {
		i := -1
		if (f.Kind == Between || f.Kind == oneOf) && !f.negated {
			i = slices.IndexFunc(kept, func(g *Filter) bool { return g.Kind == f.Kind && g.Column == f.Column && !g.negated })
		}
		if i < 0 {
			kept = append(kept, f)
		} else if f.Share.Share < kept[i].Share.Share || f.Seeks > 0 && kept[i].Seeks == 0 {
			kept[i] = f
		}
	}
	return kept
}

func (f *Filter) completes(g *Filter) bool {
	return f.Kind == Between && g.Kind == Between && f.Column == g.Column && !f.negated && !g.negated &&
		f.low.known() != g.low.known() && f.high.known() != g.high.known()
}

// onColumn completes a filter on e. It falls back on f.fixed where e is no
// column with statistics.
func (r reader) onColumn(e query.Expr, f *Filter) *Filter {
	c := r.column(e)
	if call, ok := r.Resolve(e).(*query.Call); ok && keepsValue(call.Name) && len(call.Args) > 0 {
		c, f.Seeks, f.Point = r.column(call.Args[0]), 0, false
		f.inexact = c != nil && r.changesComparison(call, c)
	}
	if c == nil {
		return &Filter{fixed: f.fixed}
	}
	f.Column, f.stats = c, c.Stats
	var key strings.Builder
	const perValue = 8
	key.Grow(len(c.Name) + perValue*(2+len(f.values)))
	for _, part := range []string{c.Name, strconv.Itoa(int(f.Kind)), "[", f.low.key, ",", f.high.key, "]"} {
		key.WriteString(part)
	}
	unknown := f.Kind == Between && !f.low.known() && !f.high.known()
	for _, value := range f.values {
		key.WriteString(" " + value.key)
		unknown, f.inexact = unknown || !value.known(), f.inexact || value.inexact
		if value.numeric && c.Textual {
			// The texts are read as numbers, and many are then 0.
			f.Seeks, f.Point, f.inexact = 0, false, true
		}
	}
	if f.inexact {
		key.WriteString(" inexact")
	}
	if f.key = key.String(); c.Stats == nil || unknown {
		f.Kind, f.stats = guessed, nil
	}
	return f
}

// keepsValue lists functions that mostly leave a compared column as it is.
func keepsValue(name string) bool {
	return slices.Contains([]string{"LOWER", "UPPER", "TRIM", "CAST", "COLLATE", "COALESCE", "IFNULL"}, name)
}

// changesComparison reports whether one of those may make many of a column's
// values compare otherwise than they do by themselves.
func (r reader) changesComparison(call *query.Call, c *joingraph.Column) bool {
	ignoresCase := c.Def != nil && strings.HasSuffix(c.Def.Collation, "_ci")
	switch call.Name {
	case "LOWER", "UPPER":
		return c.Textual && !ignoresCase
	case "CAST":
		// AS CHAR gives a text the connection's collation.
		toText := strings.HasSuffix(call.Syntax[len(call.Syntax)-1], "CHAR)")
		return c.Textual && (!toText || ignoresCase != strings.HasSuffix(r.pass.context.Collation, "_ci"))
	case "COALESCE", "IFNULL":
		const few = 0.01
		return c.Stats == nil || c.Stats.NullShare > few
	}
	return c.Textual
}

func (r reader) in(tested query.Expr, list []query.Expr) *Filter {
	if _, ok := query.AsOp(r.Resolve(tested), query.Row); ok || r.column(tested) == nil {
		terms := make([]*Filter, len(list))
		for i, e := range list {
			terms[i] = r.comparison(query.Eq, tested, e)
			terms[i].Share = terms[i].estimate(r.pass.values)
		}
		return junction(AnyOf, terms)
	}
	return r.equal(tested, list)
}

func (r reader) equal(tested query.Expr, list []query.Expr) *Filter {
	count := float64(len(list))
	f := &Filter{Kind: oneOf, Point: true, Seeks: count, fixed: guess(min(guessEqual*count, GuessOther))}
	f.values = make([]operand, len(list))
	for i, e := range list {
		if f.values[i] = r.operand(e); !f.values[i].known() && r.Reads(e) != 0 {
			f.Seeks, f.Point = 0, false
		}
	}
	if c := r.column(tested); c != nil {
		f.fixed = about(count / c.Domain)
		if outer := r.AnyColumn(list[0]); outer != nil && len(list) == 1 {
			f.fixed = certain(min(r.pass.fanOut(outer, c), 1))
		}
	}
	return r.onColumn(tested, f)
}

func (r reader) like(tested query.Expr, pattern operand) *Filter {
	f := &Filter{Kind: like, values: []operand{pattern}, fixed: guess(guessEqual)}
	if text := pattern.of(r.pass.values); len(text) > 0 && !bytes.ContainsAny(text[:1], "%_") {
		f.Seeks = 1
	}
	return r.onColumn(tested, f)
}
