package advice

import (
	"context"
	"slices"
)

// widen adds to each index the columns that spare other statements its rows.
//
// The servers prefer a look-up to a scan or a hash join wherever an index offers one. So an index
// that was chosen for one statement also draws in the others that join on its column, and each of
// them then fetches rows at random. That can take twice as long as the scan did, and the estimates
// are too close for a hint. Once the index covers such a statement, the look-up is the better plan.
func (r *round) widen(ctx context.Context, chosen []*index) []*index {
	const mostGrowth = 2
	for i, first := range slices.Clone(chosen) {
		for _, e := range r.examples {
			for _, read := range e.reads[first.table] {
				if ctx.Err() != nil {
					return chosen
				}
				wider := first.table.covering(chosen[i].Parts, read)
				if !e.mayUse(first) || wider == nil || slices.Contains(chosen, wider) || wider.entryBytes() > first.entryBytes()*mostGrowth {
					continue
				}
				next := slices.Replace(slices.Clone(chosen), i, i+1, wider)
				if e.gains(e.cost(chosen), e.cost(next), rewriteMargin) && r.saving(chosen, next, 1) > 0 {
					chosen = next
				}
			}
		}
	}
	return chosen
}
