package hint

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
)

// Obstacle says why a statement must keep its plan, or nothing.
func Obstacle(st *query.Statement) string {
	switch dependence := facts.PlanDependence(st); {
	case st.UserHinted:
		return "the statement has hints of its own"
	case dependence != "":
		return "the answer depends on " + dependence
	case facts.Searches(st.Root):
		return "a full-text search needs its own index, and the server alone knows how many rows it finds"
	case facts.CallsJSONTable(st.Root):
		return "JSON_TABLE must follow the tables that it reads"
	case joinsUnlikeTypes(st):
		return "a join compares different types, so the plan could change the answer"
	}
	return ""
}

// joinsUnlikeTypes finds an equality that an index look-up and a comparison of
// rows may judge differently.
func joinsUnlikeTypes(st *query.Statement) bool {
	found := false
	check := func(a, b query.Expr) {
		if len(query.Columns(a)) == 0 || len(query.Columns(b)) == 0 || readOneTable(a, b) {
			return
		}
		x, y := facts.TypeOf(st.Context, a), facts.TypeOf(st.Context, b)
		found = found || !facts.CompareAlike(x, y) && (!x.IsDated() || x.Kind != y.Kind)
	}
	eachEquality(st, check)
	return found
}

// eachEquality visits both sides of each equality, and each value that is compared with a subquery's item.
func eachEquality(st *query.Statement, check func(a, b query.Expr)) {
	visit := func(e query.Expr) bool {
		switch e := e.(type) {
		case *query.Op:
			if (e.Operator == query.Eq || e.Operator == query.NullSafeEq) && !query.Has[*query.Subquery](e) {
				eachPair(e.Args[0], query.RowOperands(e.Args[1]), check)
			}
		case *query.Subquery:
			for _, leaf := range query.Leaves(e.Query) {
				if e.Left != nil {
					eachPair(e.Left, facts.ItemExprs(leaf), check)
				}
			}
		}
		return true
	}
	query.EachSelect(st.Root, func(block *query.Select) {
		block.EachInputExpr(func(place *query.Expr) { query.Walk(*place, visit) })
	})
}

// readOneTable is true where both sides come from the same row of a base table,
// so that no index can look one up by the other.
func readOneTable(a, b query.Expr) bool {
	columns := slices.Concat(query.Columns(a), query.Columns(b))
	return !slices.ContainsFunc(columns, func(c *query.Column) bool { return c.Source != columns[0].Source || !c.Source.IsBase() })
}

func eachPair(left query.Expr, right []query.Expr, visit func(a, b query.Expr)) {
	for i, e := range query.RowOperands(left) {
		if i < len(right) {
			visit(e, right[i])
		}
	}
}

// keysHashAlike checks each equality between the source and another base table of its block.
func keysHashAlike(block *query.Select, source *query.Source) bool {
	alike := true
	block.EachInputExpr(func(place *query.Expr) {
		op, ok := query.AsOp(*place, query.Eq)
		if !ok {
			return
		}
		for i, arg := range op.Args {
			own, other := query.AsColumn(arg), query.AsColumn(op.Args[1-i])
			if own == nil || other == nil || own.Source != source || other.Source == source {
				continue
			}
			// An equality with a table that is outer-joined later is no key of this one.
			if other.Source.IsBase() && facts.Contains(block.From, other.Source) && !facts.NullExtended(block.From, other.Source) {
				alike = alike && HashAlike(own.Def, other.Def)
			}
		}
	})
	return alike
}

// HashAlike reports whether the values of two columns hash alike wherever they
// compare equal. A column may be nil.
func HashAlike(a, b *schema.Column) bool {
	if a == nil || b == nil {
		return false
	}
	if strings.HasSuffix(a.Type, "int") && strings.HasSuffix(b.Type, "int") {
		return a.Type != "point" && b.Type != "point" && a.Unsigned == b.Unsigned
	}
	switch a.Type {
	case "char", "varchar", "binary", "varbinary", "decimal", "date", "datetime":
		return a.Type == b.Type && a.Collation == b.Collation && a.Scale == b.Scale
	}
	return false
}
