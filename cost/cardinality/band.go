package cardinality

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/stats"
)

// magnitude numbers the bands: each spans a factor of 4, and all up to floor
// are one.
func magnitude(rows, floor float64) int {
	if rows <= floor {
		return 0
	}
	return 1 + int(math.Log2(rows/floor)/2)
}

// FewRows is the number of a table's rows below which differences do not
// count, unless they are a large part of the table.
const FewRows = 16

// band keeps the plan to calls in which the filter passes about as many rows.
func (p *pass) band(f *Filter, n *joingraph.Node) {
	if !f.varies() {
		return
	}
	if f.Kind == oneOf && !f.negated && f.Column.Unique && n.Base != nil {
		p.bandHotRows(f, n)
		return
	}
	floor, key := min(2*FewRows/n.Total, 1.0/FewRows), f.key
	if p.options.Coarse {
		floor, key = max(floor, HarmlessShare), "coarse "+key
	}
	if p.banded[key] {
		return
	}
	p.banded[key] = true
	// A shape's decisions share the results of bands by key, and a derived
	// table's floor differs from one decision to the next. Any floor follows a proxy's own count of rows.
	key += "; above " + strconv.FormatFloat(floor, 'g', -1, 64)
	if f.Kind == oneOf && !slices.ContainsFunc(f.values, func(o operand) bool { return !o.fixed }) {
		// Such a list, as of hot keys, need not be looked up on every call.
		band := magnitude(f.estimate(p.values).Share, floor)
		p.literals.Band(key, func(sqltext.Values) int { return band })
		return
	}
	detached := f.detached()
	// A pattern that starts with a wildcard has no index range.
	checksPrefix := f.Kind == like
	p.literals.Band(key, func(values sqltext.Values) int {
		band := magnitude(detached.estimate(values).Share, floor)
		if checksPrefix && bytes.IndexAny(detached.values[0].of(values), "%_") == 0 {
			return -1 - band
		}
		return band
	})
}

// HarmlessShare is the share of a table below which an index beats a scan.
const HarmlessShare = 0.04

// bandHotRows tells apart the values of a unique column that pick a row to
// which very many rows of another table belong.
func (p *pass) bandHotRows(f *Filter, n *joingraph.Node) {
	sample := sampleOf(n)
	for _, k := range n.Keys {
		if sample == nil || k.Class == nil || k.Column == f.Column {
			continue
		}
		for _, mate := range k.Class.Members {
			key := f.key + " hot " + mate.Name
			if mate.Stats == nil || mate.Unique || p.banded[key] {
				continue
			}
			p.banded[key] = true
			if hot := hotRows(sample, f.Column.Position, k.Column.Position, mate.Stats); len(hot) > 0 {
				p.literals.Band(key, isAnyOf(f.values, hot))
			}
		}
	}
}

// hotRows returns column's values in the rows whose key is hot in other.
func hotRows(sample *stats.Sample, column, key int, other *stats.ColumnStats) [][]byte {
	var keys, values [][]byte
	for _, hot := range HotKeys(other) {
		keys = append(keys, []byte(hot.Value))
	}
	if len(keys) == 0 {
		return nil
	}
	if rows := sample.Equal(key, keys...); rows != nil && rows.Count() <= 2*len(keys) {
		for value := range sample.Values(rows, column) {
			values = append(values, bytes.Clone(value))
		}
	}
	return values
}

func isAnyOf(operands []operand, hot [][]byte) func(sqltext.Values) int {
	return func(values sqltext.Values) int {
		for i := range operands {
			text := operands[i].of(values)
			if slices.ContainsFunc(hot, func(value []byte) bool { return bytes.EqualFold(value, text) }) {
				return 1
			}
		}
		return 0
	}
}

// HotKeys returns the values of a column that each hold many times their even
// share of the rows, most common first.
func HotKeys(column *stats.ColumnStats) []stats.Frequency {
	const timesEven, leastShare, most = 4, 0.005, 16
	if column == nil {
		return nil
	}
	count := 0
	for count < min(len(column.Common), most) && column.Common[count].Share > max(timesEven/column.Distinct, leastShare) {
		count++
	}
	return column.Common[:count:count]
}

// count returns a LIMIT or an OFFSET, or else absent.
func (p *pass) count(literal *query.Literal, absent float64) float64 {
	if literal == nil {
		return absent
	}
	slot := literal.Slot
	read := func(values sqltext.Values) float64 {
		if n, ok := values[slot].Uint(); ok {
			return float64(n)
		}
		return absent
	}
	floor, key := 2.0*FewRows, "limit "+literalOperand(slot, sqltext.Integer).key
	if p.options.Coarse {
		floor, key = 64*FewRows, "coarse "+key
	}
	if !p.banded[key] {
		p.banded[key] = true
		p.literals.Band(key, func(values sqltext.Values) int { return magnitude(min(read(values), math.MaxUint32), floor) })
	}
	return read(p.values)
}
