package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// pushesCastToText finds a filter that MySQL may copy into a derived table. The copy casts to the character set's default collation.
func pushesCastToText(c *query.Context, block *query.Select) (found bool) {
	if c.Collation == "utf8mb4_0900_ai_ci" {
		return false
	}
	for _, condition := range Conditions(block) {
		query.Walk(condition, func(node query.Expr) bool {
			call, ok := node.(*query.Call)
			found = found || ok && call.Name == "CAST" && strings.HasPrefix(call.Syntax[1], " AS CHAR") && isFilterOfDerived(c, condition)
			return !found
		})
	}
	return found
}

func isFilterOfDerived(c *query.Context, condition query.Expr) bool {
	columns := query.Columns(condition)
	return len(columns) > 0 && columns[0].Source.Query != nil && !Merges(c.Server, columns[0].Source) && !query.Has[*query.Subquery](condition) &&
		!slices.ContainsFunc(columns, func(column *query.Column) bool { return column.Source != columns[0].Source })
}

// takesExtremeOfConstant finds where MariaDB answers with the constant without asking whether the outer join found a row.
func takesExtremeOfConstant(c *query.Context, block *query.Select) bool {
	return len(block.GroupBy) == 0 && slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(aggregate *query.Aggregate) bool {
		if aggregate.Name != "MIN" && aggregate.Name != "MAX" {
			return false
		}
		column := query.AsColumn(aggregate.Args[0])
		return column != nil && NullExtended(block.From, column.Source) && Merges(c.Server, column.Source) &&
			IsConstant(query.FirstSelect(column.Source.Query).Items[column.Index()].Expr)
	})
}

// recursiveReferences groups the references to each recursive CTE, which share one table too.
func recursiveReferences(statement *query.Statement) (groups [][]*query.Source) {
	for _, recursive := range statement.Recursive {
		var group []*query.Source
		query.EachSelect(statement.Root, func(block *query.Select) {
			group = append(group, slices.DeleteFunc(query.Sources(block.From), func(source *query.Source) bool { return source.CTE != recursive.CTE })...)
		})
		if len(group) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}
