package cardinality

import (
	"cmp"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/stats"
)

// spanFactor returns how many times their even share of b's rows the filtered rows
// of a match, where a is a key of which b uses only a short span. It is at least 1.
//
// A calendar table may hold two centuries, of which the sales refer to five years. One of
// those months finds a sixtieth of the sales, and not one in 2,400.
func (p *pass) spanFactor(a, b *joingraph.Column) float64 {
	const short = 0.2
	key := cmp.Or(a.Origin, a)
	n := key.Node
	if !key.Unique || key.Textual || key.Stats == nil || b.Stats == nil || n.Base == nil || n.Rows >= n.Total || a.KeyShare < 1 || b.KeyShare < 1 {
		return 1
	}
	// Whatever the histograms say, the span is as wide as b has keys.
	span := max(key.Stats.Span(b.Stats), b.Domain/key.Domain)
	passed := p.sampled[n]
	switch {
	case span > short:
		return 1
	case passed != nil && passed.count > 0:
		within := remember(p.spans, pairing{passed, key.Stats, b.Stats}, func() float64 {
			rows := sampleOf(n).Span(key.Position, b.Stats)
			if rows == nil {
				return 0
			}
			rows.And(passed.rows)
			return float64(rows.Count()) / float64(passed.count)
		})
		return max(min(within/span, n.Total/n.Rows), 1)
	case n.Rows > n.Total*span || passed != nil && n.Base.Stats.Coverage == stats.Whole:
		return 1
	}
	// The sample has none of the few rows. People ask for those that are in use.
	return 1 / span
}
