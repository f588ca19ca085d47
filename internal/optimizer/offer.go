package optimizer

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/recipe"
)

// offer returns the plans as the registry needs them.
func (p *planning) offer(band string) recipe.Offer {
	offer := recipe.Offer{Band: band, Facts: recipe.Facts{}}
	for _, plan := range p.decision.Plans {
		offer.Candidates = append(offer.Candidates, plan.Candidate)
	}
	var read []reference
	if p.original != nil {
		read = references(p.original)
	}
	for _, r := range read {
		if c := r.column; c != nil {
			offer.Facts[r.table.Schema+"."+r.table.Name+"."+c.Name] = fmt.Sprint(c.Type, " ", c.Collation, " ", c.Length, c.Scale, c.Unsigned, c.Nullable)
		}
	}
	var definitions, statistics []byte
	for _, table := range p.bound {
		if table.View != nil {
			offer.Facts[table.Schema+"."+table.Name] = fmt.Sprintf("%016x", xxhash.Sum64String(table.View.SQL))
		}
		definitions = binary.LittleEndian.AppendUint64(definitions, table.Definition)
		statistics = binary.LittleEndian.AppendUint64(statistics, versionOf(p.snapshot.Of(table)).statistics)
	}
	offer.Definitions = xxhash.Sum64(definitions)
	offer.Environment = xxhash.Sum64(fmt.Append(nil, offer.Definitions, p.Server()))
	offer.Conditions = xxhash.Sum64(fmt.Append(statistics, offer.Definitions, p.Server()))
	return offer
}
