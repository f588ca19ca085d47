package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// IgnoresDuplicates reports whether an aggregate has the same value if some of its rows are repeated.
func IgnoresDuplicates(aggregate *query.Aggregate) bool {
	return aggregate.Distinct || slices.Contains([]string{"MIN", "MAX", "BIT_AND", "BIT_OR"}, aggregate.Name)
}

// SumsExactly reports whether a sum of e is the same in any order, and its
// parts can be stored without rounding or overflow.
func SumsExactly(c *query.Context, e query.Expr) bool {
	// A sum gets 22 more digits than its argument, up to 65.
	const widestArgument = 43
	if t := TypeOf(c, e); t.IsExact() {
		return t.Declared == nil || t.Declared.Length <= widestArgument
	}
	operands := Choices(e)
	return len(operands) > 0 && !slices.ContainsFunc(operands, func(operand query.Expr) bool {
		return !SumsExactly(c, operand)
	})
}

// Choices returns the operands that a CASE, IF, IFNULL or COALESCE can return, but for NULL.
func Choices(e query.Expr) []query.Expr {
	call, ok := e.(*query.Call)
	if !ok {
		return nil
	}
	var operands []query.Expr
	for i, arg := range call.Args {
		if constant, ok := arg.(*query.Constant); ok && constant.Text == "NULL" {
			continue
		}
		if call.Name == "COALESCE" || call.Name == "IFNULL" || call.Name == "IF" && i > 0 ||
			call.Name == "CASE" && (call.Syntax[i] == " THEN " || call.Syntax[i] == " ELSE ") {
			operands = append(operands, arg)
		}
	}
	return operands
}

// HasStableExtremes reports whether the least and greatest values of the type
// are the same when they are picked from stored partial results.
func (t Type) HasStableExtremes() bool {
	return t.Kind != Unknown && t.Kind != Float && !t.Coercible
}

// GroupsExactly reports whether GROUP BY puts two values of the type together
// just when they are equal. A sort looks at no more than the first kilobyte of
// a string, and two TIMESTAMPs can be one local time.
func (t Type) GroupsExactly() bool {
	const longest = 255
	if t.isString() {
		return t.Declared == nil || t.Declared.Length <= longest && t.Declared.Type != "tinytext"
	}
	return t.Indistinguishable()
}

// IsEnum reports whether a column is a base table's ENUM. It stays one in a
// derived table, though not in a UNION or an expression.
func IsEnum(column *query.Column) bool {
	return column != nil && column.Source.IsBase() && column.Def.Type == "enum"
}

// InputsArePortable reports whether a block's filters and derived tables mean
// the same in another clause, and raise no error on rows that they would not
// have met under the present plan.
func InputsArePortable(c *query.Context, block *query.Select) bool {
	portable := true
	block.EachInputExpr(func(place *query.Expr) {
		portable = portable && !MayFail(c, *place) && !DependsOnPlace(c, *place)
	})
	return portable && !slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.Lateral || source.Query != nil && QueryMayFail(c, source.Query)
	})
}

// UngroupedColumns returns the columns that a grouped block reads outside its
// aggregates and its keys. MySQL accepts them while it can see that the keys determine them.
func UngroupedColumns(c *query.Context, block *query.Select) []*query.Column {
	var columns []*query.Column
	add := func(column *query.Column) {
		if Contains(block.From, column.Source) && !slices.Contains(columns, column) && c.IndexOf(block.GroupBy, query.Ref(column)) < 0 {
			columns = append(columns, column)
		}
	}
	block.EachOutputExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			switch node := node.(type) {
			case *query.Aggregate:
				return false
			case *query.ColumnRef:
				add(node.Column)
			case *query.Subquery:
				for _, column := range query.OuterColumns(node.Query) {
					add(column)
				}
			}
			return c.IndexOf(block.GroupBy, node) < 0
		})
	})
	return columns
}
