package optimizer

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/recipe"
)

// replayInstead plans with the known recipes alone, if they are meant to spare
// the search, and reports whether one of them could be made.
func (p *planning) replayInstead() bool {
	if !p.known.SkipSearch {
		return false
	}
	p.decision.Lapsed = map[string]string{}
	kept := p.withReplays(nil)
	if len(kept) > 0 {
		p.band = p.original.Literals.Program().BandName()
		p.conclude(p.withFootprints(kept))
		p.decision.Offer.Unsearched = !p.decision.AwaitsStatistics
	}
	return len(kept) > 0
}

// withFootprints asks the server how it would run each text on this database's own rows.
func (p *planning) withFootprints(kept []*candidate) []*candidate {
	if !p.known.Footprints || len(kept) == 0 || p.fault != nil {
		return kept
	}
	plan, rows := p.outline(p.original)
	if rows == nil {
		return kept
	}
	plan += fmt.Sprint(p.Server())
	for _, table := range p.bound {
		plan += fmt.Sprint(" ", table.Structure())
	}
	for _, c := range kept {
		if own, ownRows := p.outline(c.statement); ownRows != nil {
			c.footprint = &recipe.Footprint{Plans: xxhash.Sum64String(plan + "\n" + own), Rows: slices.Concat(rows, ownRows)}
		}
	}
	return kept
}

// outline returns no rows if the server's plan cannot be had.
func (p *planning) outline(statement *query.Statement) (plan string, rows []float64) {
	ask := p.explainer(statement)
	if ask == nil {
		return "", nil
	}
	answer, err := ask(statement)
	if err != nil {
		return "", nil
	}
	return explain.Outline(answer)
}
