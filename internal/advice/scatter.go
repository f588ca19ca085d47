package advice

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// scatterNotes names each sharded table in which a statement looks rows up by
// something other than the sharding key, so that Vitess has to ask every shard.
func (e *example) scatterNotes(st *query.Statement) (notes []Note) {
	query.EachSelect(st.Root, func(block *query.Select) {
		equated := equatedColumns(block)
		for _, source := range query.Sources(block.From) {
			if !source.IsBase() || !source.Table.IsSharded() {
				continue
			}
			key := source.Columns[source.Table.Placement.Columns[0]]
			by := slices.IndexFunc(equated, func(c *query.Column) bool { return c.Source == source && facts.IsIndexed(c) })
			if by >= 0 && !slices.Contains(equated, key) {
				notes = append(notes, Note{
					Digest: e.shape.digest, Kind: "scatter",
					Message: "The look-up by " + nameOf(equated[by]) + " lacks the sharding key " + nameOf(key) + ", so it goes to every shard unless a lookup vindex serves it.",
					Action:  "Add a condition on " + nameOf(key) + ", or give " + nameOf(equated[by]) + " a lookup vindex.",
				})
			}
		}
	})
	return notes
}

// equatedColumns returns the columns that a block's conditions set equal to something.
func equatedColumns(block *query.Select) (columns []*query.Column) {
	block.EachInputExpr(func(place *query.Expr) {
		op, ok := (*place).(*query.Op)
		if !ok || op.Negated || op.Operator != query.Eq && op.Operator != query.In {
			return
		}
		for _, arg := range op.Args {
			if column := baseColumn(arg); column != nil {
				columns = append(columns, column)
			}
		}
	})
	return columns
}
