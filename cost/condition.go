package cost

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// The shares of conditions that statistics cannot judge.
const (
	guessEqual = 0.05
	guessRange = 1.0 / 3
	guessOther = 0.5
)

// reader turns a block's conditions into filters.
type reader struct {
	*graph
	// from, if set, is read as to: a condition holds for all equal columns.
	from, to *column
}

func (r reader) column(e query.Expr) *column {
	c := r.own(e)
	if c != nil && c == r.from {
		return r.to
	}
	return c
}

func (r reader) read(e query.Expr) *filter {
	var f *filter
	switch e := r.resolve(e).(type) {
	case *query.Op:
		f = r.readOp(e)
		if e.Negated {
			f.negate()
		}
	case *query.Subquery:
		f = &filter{fixed: r.subquery(e).share}
	case *query.ColumnRef:
		f = r.comparison(query.Ne, e, query.Int(0))
	case *query.Constant:
		f = &filter{fixed: certain(1)}
		if e.Text == "FALSE" || e.Text == "0" || e.Text == "NULL" {
			f.fixed = certain(0)
		}
	default:
		f = &filter{fixed: guess(guessOther)}
	}
	f.share = f.estimate(r.values)
	return f
}

func (f *filter) negate() {
	f.negated, f.point, f.key = !f.negated, false, "!"+f.key
	if f.kind == like || f.kind == allOf || f.kind == anyOf {
		f.seeks = 0
	}
}

func (r reader) readOp(op *query.Op) *filter {
	switch op.Operator {
	case query.And:
		return junction(allOf, mergeRanges(r.readAll(op.Args), r.values))
	case query.Or:
		return junction(anyOf, r.readAll(op.Args))
	case query.Not, query.IsFalse:
		f := r.read(op.Args[0])
		f.negate()
		return f
	case query.IsTrue:
		f := junction(allOf, r.readAll(op.Args))
		f.seeks = 0
		return f
	case query.IsNull:
		return r.onColumn(op.Args[0], &filter{kind: null, point: true, seeks: 1, fixed: guess(guessEqual)})
	case query.In:
		return r.in(op.Args[0], op.Args[1:])
	case query.Between:
		low, high := r.comparison(query.Ge, op.Args[0], op.Args[1]), r.comparison(query.Le, op.Args[0], op.Args[2])
		return junction(allOf, mergeRanges([]*filter{low, high}, r.values))
	case query.Like:
		return r.like(op.Args[0], r.operand(op.Args[1]))
	default:
		if op.Operator.IsComparison() {
			return r.comparison(op.Operator, op.Args[0], op.Args[1])
		}
		return &filter{fixed: guess(guessRange)}
	}
}

func (r reader) readAll(list []query.Expr) []*filter {
	filters := make([]*filter, len(list))
	for i, e := range list {
		filters[i] = r.read(e)
	}
	return filters
}

func junction(kind filterKind, terms []*filter) *filter {
	if len(terms) == 1 {
		return terms[0]
	}
	var key strings.Builder
	key.WriteString(strconv.Itoa(int(kind)))
	for _, term := range terms {
		key.WriteString("(" + term.key + ")")
	}
	return &filter{kind: kind, terms: terms, key: key.String(), seeks: 1}
}

// mergeRanges joins a column's lower and upper bound, which are anything but
// independent, and drops repeats.
func mergeRanges(filters []*filter, values sqltext.Values) []*filter {
	if len(filters) < 2 {
		return filters
	}
	merged, has := make([]*filter, 0, len(filters)), map[string]bool{}
	for _, f := range filters {
		if f.kind != guessed && has[f.key] {
			continue
		}
		i := -1
		if f.kind == between {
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
		low.high, low.highInclusive, low.key, low.seeks = high.high, high.highInclusive, low.key+high.key, min(low.seeks, high.seeks)
		low.share = low.estimate(values)
		delete(has, merged[i].key)
		merged[i], has[low.key] = &low, true
	}
	return dropImplied(merged)
}

// dropImplied keeps the narrower of two ranges or lists on one column, which
// are more often the same condition twice than independent.
func dropImplied(filters []*filter) []*filter {
	kept := filters[:0]
	for _, f := range filters {
		i := -1
		if (f.kind == between || f.kind == oneOf) && !f.negated {
			i = slices.IndexFunc(kept, func(g *filter) bool { return g.kind == f.kind && g.column == f.column && !g.negated })
		}
		if i < 0 {
			kept = append(kept, f)
		} else if f.share.Share < kept[i].share.Share || f.seeks > 0 && kept[i].seeks == 0 {
			kept[i] = f
		}
	}
	return kept
}

func (f *filter) completes(g *filter) bool {
	return f.kind == between && g.kind == between && f.column == g.column && !f.negated && !g.negated &&
		f.low.known() != g.low.known() && f.high.known() != g.high.known()
}

// onColumn completes a filter on e. It falls back on f.fixed where e is no
// column with statistics.
func (r reader) onColumn(e query.Expr, f *filter) *filter {
	c := r.column(e)
	if call, ok := r.resolve(e).(*query.Call); ok && keepsValue(call.Name) && len(call.Args) > 0 {
		c, f.seeks, f.point = r.column(call.Args[0]), 0, false
	}
	if c == nil {
		return &filter{fixed: f.fixed}
	}
	f.column, f.stats = c, c.stats
	var key strings.Builder
	const perValue = 8
	key.Grow(len(c.name) + perValue*(2+len(f.values)))
	for _, part := range []string{c.name, strconv.Itoa(int(f.kind)), "[", f.low.key, ",", f.high.key, "]"} {
		key.WriteString(part)
	}
	unknown := f.kind == between && !f.low.known() && !f.high.known()
	for _, value := range f.values {
		key.WriteString(" " + value.key)
		unknown = unknown || !value.known()
		if value.numeric && c.textual {
			f.seeks, f.point = 0, false
		}
	}
	if f.key = key.String(); c.stats == nil || unknown {
		f.kind, f.stats = guessed, nil
	}
	return f
}

// keepsValue lists functions that mostly leave a compared column as it is.
func keepsValue(name string) bool {
	return slices.Contains([]string{"LOWER", "UPPER", "TRIM", "CAST", "COLLATE", "COALESCE", "IFNULL"}, name)
}

func (r reader) in(tested query.Expr, list []query.Expr) *filter {
	if _, ok := query.AsOp(r.resolve(tested), query.Row); ok || r.column(tested) == nil {
		terms := make([]*filter, len(list))
		for i, e := range list {
			terms[i] = r.comparison(query.Eq, tested, e)
			terms[i].share = terms[i].estimate(r.values)
		}
		return junction(anyOf, terms)
	}
	return r.equal(tested, list)
}

func (r reader) equal(tested query.Expr, list []query.Expr) *filter {
	count := float64(len(list))
	f := &filter{kind: oneOf, point: true, seeks: count, fixed: guess(min(guessEqual*count, guessOther))}
	f.values = make([]operand, len(list))
	for i, e := range list {
		if f.values[i] = r.operand(e); !f.values[i].known() && r.reads(e) != 0 {
			f.seeks, f.point = 0, false
		}
	}
	if c := r.column(tested); c != nil {
		f.fixed = about(count / c.domain)
		if outer := r.anyColumn(list[0]); outer != nil && len(list) == 1 {
			f.fixed = certain(min(r.fanOut(outer, c), 1))
		}
	}
	return r.onColumn(tested, f)
}

func (r reader) like(tested query.Expr, pattern operand) *filter {
	f := &filter{kind: like, values: []operand{pattern}, fixed: guess(guessEqual)}
	if text := pattern.of(r.values); len(text) > 0 && !bytes.ContainsAny(text[:1], "%_") {
		f.seeks = 1
	}
	return r.onColumn(tested, f)
}
