package rewrite

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// addIndexRange puts beside a filter that no index can serve a range that it implies.
//
//	DATE(c) = '2024-03-15'       ... AND c >= '2024-03-15' AND c < '2024-03-16'
//	LEFT(c, 3) = 'abc'           ... AND c LIKE 'abc%'
//	BINARY c = 'abc'             ... AND c = 'abc'
//	(a, b) > (1, 2)              ... AND (a > 1 OR a = 1 AND b > 2)
//
// The filter itself stays, so the range need only miss nothing. No range is
// exact: a stored 2024-02-00 lies in January's and is not in January. The
// servers read the whole table for a function of a column.
func addIndexRange(s *site) []change {
	return addImplied(s, "added ranges that an index can serve", func(c comparison) []query.Expr {
		return slices.Concat(dateRange(c.Context, c.Op, c.beside), prefixRange(c.Context, c.Op), sameBytes(c.Context, c.Op), rowRange(c.Context, c.Op))
	})
}

func plainString(c *query.Context, e query.Expr) *query.Literal {
	if literal, ok := e.(*query.Literal); ok && literal.Prefix == "" && c.Literals.Class(literal.Slot) == sqltext.String {
		return literal
	}
	return nil
}

func prefixRange(c *query.Context, op *query.Op) []query.Expr {
	column := prefixOf(c, op.Args[0])
	if column == nil || op.Operator != query.Eq || plainString(c, op.Args[1]) == nil {
		return nil
	}
	if t := facts.ColumnType(c, column); !t.IsCharacterwise() && t.Collation != "utf8mb4_0900_ai_ci" {
		return nil
	}
	return startsWith(c, query.Ref(column), plainString(c, op.Args[1]), "")
}

// sameBytes relies on a string being equal to its own bytes, where the column and the client spell ASCII alike.
func sameBytes(c *query.Context, op *query.Op) []query.Expr {
	call := asCall(op.Args[0], 1, "BINARY", "CAST")
	if call == nil || call.Name == "CAST" && call.Syntax[1] != " AS BINARY)" || op.Operator != query.Eq && op.Operator != query.In {
		return nil
	}
	t := facts.TypeOf(c, call.Args[0])
	if indexedColumn(call.Args[0]) == nil || t.Kind != facts.Text || !strings.HasPrefix(t.Collation, "utf8") && !strings.HasPrefix(t.Collation, "latin1") {
		return nil
	}
	if !areASCIIStrings(c, op.Args[1:]) {
		return nil
	}
	return equalsText(call.Args[0], op.Args[1:])
}

func areASCIIStrings(c *query.Context, list []query.Expr) bool {
	return !slices.ContainsFunc(list, func(e query.Expr) bool {
		return plainString(c, e) == nil || !c.Literals.IsASCII(plainString(c, e).Slot)
	})
}

func equalsText(column query.Expr, texts []query.Expr) []query.Expr {
	if len(texts) == 1 {
		return []query.Expr{query.NewOp(query.Eq, column, texts[0])}
	}
	return []query.Expr{query.NewOp(query.In, append([]query.Expr{column}, texts...)...)}
}

// prefixOf returns the column of LEFT(c, n) and SUBSTRING(c, 1, n).
func prefixOf(c *query.Context, e query.Expr) *query.Column {
	call, ok := e.(*query.Call)
	if !ok || len(call.Args) < 2 || indexedColumn(call.Args[0]) == nil {
		return nil
	}
	start, isLiteral := call.Args[1].(*query.Literal)
	if call.Name == "LEFT" || (call.Name == "SUBSTRING" || call.Name == "SUBSTR") && isLiteral && facts.IsAtMost(c, start, 1) {
		return query.AsColumn(call.Args[0])
	}
	return nil
}

func rowRange(c *query.Context, op *query.Op) []query.Expr {
	strict, ok := map[query.Operator]query.Operator{query.Lt: query.Lt, query.Le: query.Lt, query.Gt: query.Gt, query.Ge: query.Gt}[op.Operator]
	columns, isRow := query.AsOp(op.Args[0], query.Row)
	bounds, hasBounds := query.AsOp(op.Args[1], query.Row)
	if !ok || !isRow || !hasBounds || len(columns.Args) != len(bounds.Args) || indexedColumn(columns.Args[0]) == nil {
		return nil
	}
	var terms, equal []query.Expr
	for i, column := range columns.Args {
		t := facts.TypeOf(c, column)
		if query.AsColumn(column) == nil || signedLiteral(bounds.Args[i]) == nil || t.Kind == facts.Unknown || !listSuits(c, t, bounds.Args[i:i+1]) {
			return nil
		}
		if i == len(columns.Args)-1 {
			strict = op.Operator
		}
		terms = append(terms, query.Combine(query.And, append(slices.Clone(equal), query.NewOp(strict, column, bounds.Args[i]))))
		equal = append(equal, query.NewOp(query.Eq, column, bounds.Args[i]))
	}
	return []query.Expr{c.CloneExpr(query.Combine(query.Or, terms))}
}
