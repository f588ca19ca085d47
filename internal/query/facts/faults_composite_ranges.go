package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// MariaDB builds wrong ranges from some conditions on three parts of one index.

// testedPart is a part of an index, with the conditions that read its column.
type testedPart struct {
	schema.IndexPart
	conditions []query.Expr
}

// anyTestedIndex tests each index that has conditions on its first part and on two more. The parts that InnoDB appends count too.
// The server builds the ranges for a side of an OR as it does for a whole WHERE.
func anyTestedIndex(block *query.Select, test func([]testedPart) bool) bool {
	conditions := slices.Concat(everyCondition(block), block.Having)
	return testsIndex(block, conditions, test) || slices.ContainsFunc(conditions, func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool {
			_, isAnd := query.AsOp(node, query.And)
			return isAnd && testsIndex(block, query.Split(node, query.And), test)
		})
	})
}

func testsIndex(block *query.Select, conditions []query.Expr, test func([]testedPart) bool) bool {
	readers := map[*query.Column][]query.Expr{}
	for _, condition := range conditions {
		for _, column := range query.Columns(condition) {
			readers[column] = append(readers[column], condition)
		}
	}
	return len(readers) > 2 && slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.IsBase() && slices.ContainsFunc(source.Table.Indexes, func(index *schema.Index) bool {
			var tested []testedPart
			for i, part := range withAppendedParts(source, index) {
				if part.Column >= 0 && readers[source.Columns[part.Column]] != nil {
					tested = append(tested, testedPart{part, readers[source.Columns[part.Column]]})
				} else if i == 0 {
					return false
				}
			}
			return len(tested) > 2 && test(tested)
		})
	})
}

func withAppendedParts(table *query.Source, index *schema.Index) []schema.IndexPart {
	parts := slices.Clone(index.Parts)
	if clustered := table.Table.ClusteredIndex(); clustered != nil {
		for _, part := range clustered.Parts {
			if part.Column >= 0 && isAppendedTo(index, table.Columns[part.Column]) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// mixesDirectionsInRange finds a range on a part that comes before a change of direction.
// The server extends the range's bounds by those of the later parts, and takes the wrong end of one.
func mixesDirectionsInRange(_ *query.Context, block *query.Select) bool {
	return anyTestedIndex(block, func(parts []testedPart) bool {
		fixes := func(e query.Expr) bool { return isPlainEquality(e) && len(query.Columns(e)) == 1 }
		ranged := slices.IndexFunc(parts, func(part testedPart) bool { return !slices.ContainsFunc(part.conditions, fixes) })
		return ranged >= 0 && ranged+2 < len(parts) && slices.ContainsFunc(parts[ranged:], func(part testedPart) bool { return part.Descending != parts[ranged].Descending })
	})
}

// sharesRangeOfMiddlePart finds a > 0 AND b > 0 AND (a, c) IN ((1, 2), (3, 4)). The ranges of column a
// share one for b, so that each gets the value for c that belongs to the first.
func sharesRangeOfMiddlePart(_ *query.Context, block *query.Select) bool {
	return anyTestedIndex(block, func(parts []testedPart) bool {
		for i, part := range parts[:len(parts)-2] {
			pairs := func(condition query.Expr) bool {
				op, ok := condition.(*query.Op)
				return ok && (op.Operator == query.Or || op.Operator == query.Not || op.Operator == query.In) &&
					slices.ContainsFunc(parts[i+2:], func(later testedPart) bool { return slices.Contains(later.conditions, condition) })
			}
			if len(slices.DeleteFunc(slices.Clone(part.conditions), joinsTables)) > 1 && slices.ContainsFunc(part.conditions, pairs) {
				return true
			}
		}
		return false
	})
}

func joinsTables(condition query.Expr) bool {
	columns := query.Columns(condition)
	return isPlainEquality(condition) && len(columns) == 2 && columns[0].Source != columns[1].Source
}
