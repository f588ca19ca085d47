package advice

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	// leastSpeedup is the gain below which a statement does not count as helped.
	leastSpeedup = 1.5
	// leastShare is the part of the gain so far, or else of the time that is left, that each index must bring.
	leastShare = 0.01
	// entrySeconds is what a write spends on one more index.
	entrySeconds = 20e-6
	// harm is how many times over the loss counts of a statement that ends up clearly slower than it is today.
	harm = 10
)

// move adds one index, or several that gain only together, as for the terms of an OR.
type move struct {
	indexes []*index
	// gain is the seconds saved for each new index, when so many had been chosen.
	gain   float64
	chosen int
}

// moves returns the best of an example's candidates by themselves, and the fewest that do as well as all.
func (e *example) moves(ctx context.Context) (moves [][]*index) {
	const alone, slack = 4, 1.1
	if ctx.Err() != nil {
		return nil
	}
	least := e.cost(e.own)
	if !e.gains(e.now, least, leastSpeedup) {
		return nil
	}
	merit := map[*index]float64{}
	for _, x := range e.own {
		if ctx.Err() != nil {
			return nil
		}
		merit[x] = e.burden([]*index{x}) * x.bulk()
	}
	ranked := slices.SortedStableFunc(slices.Values(e.own), func(a, b *index) int { return cmp.Compare(merit[a], merit[b]) })
	together := slices.Clone(ranked)
	slices.Reverse(together)
	// Leave out halves, then quarters and so on, the worst first.
	for step := (len(together) + 1) / 2; step > 0; step /= 2 {
		for i := 0; i < len(together); {
			if rest := slices.Delete(slices.Clone(together), i, min(i+step, len(together))); e.cost(rest) <= least*slack {
				together = rest
			} else {
				i += step
			}
		}
	}
	slices.Reverse(together)
	for _, x := range include(first(ranked, alone), together...) {
		// Its first column alone may serve other statements too.
		moves = append(moves, []*index{x}, include(nil, x.table.newIndex(x.Parts[:1])))
	}
	return append(moves, together)
}

// burden ranks indexes that save about as much. It favours one that also helps without the proxy.
func (e *example) burden(indexes []*index) float64 {
	const forOriginal = 0.3
	p := e.price(indexes)
	return e.cost(indexes) * math.Pow(p.original/p.best, forOriginal)
}

// bulk is the factor by which an index must be better than none of any size.
// One that extends another adds less, since the other can then go.
func (x *index) bulk() float64 {
	const perPart, perByte = 0.04, 0.002
	bulk := perPart*float64(len(x.Parts)) + perByte*x.entryBytes()
	if len(x.replaces()) > 0 {
		bulk /= 2
	}
	return 1 + bulk
}

// choose picks indexes greedily, best first, and returns what it has when ctx ends.
func (r *round) choose(ctx context.Context) (chosen []*index) {
	var moves []*move
	gathering, stop := partOfTime(ctx)
	defer stop()
	for _, e := range r.examples {
		moves = offer(moves, e.moves(gathering))
	}
	saved, left := 0.0, 0.0
	for _, e := range r.examples {
		left += e.weight * e.now
	}
	for len(chosen) < r.MostIndexes {
		best := r.bestMove(ctx, moves, chosen)
		if best == nil || best.gain <= min(saved, left)*leastShare {
			break
		}
		next := include(chosen, best.indexes...)
		gain := best.gain * float64(len(next)-len(chosen))
		saved, left, chosen = saved+gain, max(left-gain, 0), next
		moves = offer(moves, r.remedies(ctx, chosen))
		for _, m := range moves {
			if len(m.indexes) > 1 {
				m.gain = math.Inf(1) // It may have fewer indexes left to pay for.
			}
		}
	}
	chosen = r.widen(ctx, chosen)
	// A later or a wider index may have made another needless.
	for _, x := range slices.Backward(slices.Clone(chosen)) {
		if rest := without(chosen, x); r.saving(rest, chosen, 1) <= min(saved, left)*leastShare/2 {
			chosen = rest
		}
	}
	return chosen
}

func without(indexes []*index, x *index) []*index {
	return slices.DeleteFunc(slices.Clone(indexes), func(other *index) bool { return other == x })
}

// bestMove prices again only the moves that could still win, since gains mostly shrink as indexes are chosen.
func (r *round) bestMove(ctx context.Context, moves []*move, chosen []*index) (best *move) {
	const nearly = 0.9
	byGain := func(a, b *move) int { return cmp.Compare(b.gain, a.gain) }
	slices.SortStableFunc(moves, byGain)
	most := 0.0
	for _, m := range moves {
		if ctx.Err() != nil {
			return nil
		}
		if m.gain > most*nearly && m.chosen != len(chosen) {
			m.gain, m.chosen = 0, len(chosen)
			if next := include(chosen, m.indexes...); len(next) > len(chosen) && len(next) <= r.MostIndexes {
				m.gain = r.saving(chosen, next, leastSpeedup) / float64(len(next)-len(chosen))
			}
			most = max(most, m.gain)
		}
	}
	if most <= 0 {
		return nil
	}
	// A saving of 99% and one of 99.9% are nearly the same, but one leaves ten times as much.
	slices.SortStableFunc(moves, byGain)
	leader, least := include(chosen, moves[0].indexes...), math.Inf(1)
	for _, m := range moves {
		next, left := include(chosen, m.indexes...), 0.0
		if m.gain <= most*nearly || len(next) != len(leader) {
			continue
		}
		for _, e := range r.examples {
			if e.gains(e.cost(chosen), e.cost(leader), leastSpeedup) {
				left += e.weight * e.burden(next)
			}
		}
		for _, x := range next[len(chosen):] {
			left *= x.bulk()
		}
		if left < least {
			best, least = m, left
		}
	}
	return best
}

// saving returns the seconds that more indexes save on the statements that they
// speed up so much, less what they cost other statements and the writes. A
// statement that is down to a hundredth of its time has been helped enough.
func (r *round) saving(before, after []*index, speedup float64) (seconds float64) {
	for _, e := range r.examples {
		switch was, is := e.cost(before), e.cost(after); {
		case e.harmed(was) || e.harmed(is):
			seconds += e.weight * (e.felt(was) - e.felt(is))
		case is > was || e.gains(was, is, speedup) && was-is > e.now*leastShare:
			seconds += e.weight * (was - is)
		}
	}
	return seconds - r.upkeep(after) + r.upkeep(before)
}

func (e *example) harmed(cost float64) bool { return e.gains(cost, e.now, leastSpeedup) }

// felt is a cost with any clear loss against today counted many times over.
func (e *example) felt(cost float64) float64 {
	if e.harmed(cost) {
		return e.now + (cost-e.now)*harm
	}
	return cost
}

// remedies returns moves for the statements that the chosen indexes harm. An index that
// would gain them little by itself may now show the server how few rows a filter passes.
func (r *round) remedies(ctx context.Context, chosen []*index) (moves [][]*index) {
	for _, e := range r.examples {
		if !e.harmed(e.cost(chosen)) {
			continue
		}
		for _, x := range e.own {
			if ctx.Err() == nil && !e.harmed(e.cost(include(chosen, x))) {
				moves = append(moves, []*index{x})
			}
		}
	}
	return moves
}

// offer adds the moves that are new, and has all of the given ones priced afresh.
func offer(moves []*move, more [][]*index) []*move {
	for _, indexes := range more {
		if at := slices.IndexFunc(moves, func(m *move) bool { return slices.Equal(m.indexes, indexes) }); at >= 0 {
			moves[at].gain = math.Inf(1)
		} else if len(indexes) > 0 {
			moves = append(moves, &move{indexes: indexes, gain: math.Inf(1), chosen: -1})
		}
	}
	return moves
}

// upkeep returns the seconds that the writes spend on the indexes.
func (r *round) upkeep(indexes []*index) (seconds float64) {
	for _, x := range indexes {
		_, calls := r.writesSlowedBy(x)
		seconds += float64(calls) * entrySeconds
	}
	return seconds
}

func (r *round) writesSlowedBy(x *index) (digests []string, calls uint64) {
	for _, s := range r.writes[x.table.QualifiedName().Key(r.catalog.Server())] {
		changes := len(s.write.columns) == 0
		for _, part := range x.Parts {
			changes = changes || containsFold(s.write.columns, x.table.Columns[part.Column].Name)
		}
		if changes {
			digests, calls = append(digests, s.digest), calls+s.calls
		}
	}
	return digests, calls
}
