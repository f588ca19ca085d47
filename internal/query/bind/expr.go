package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

var operators = map[opcode.Op]query.Operator{
	opcode.LogicAnd: query.And, opcode.LogicOr: query.Or, opcode.LogicXor: query.Xor,
	opcode.EQ: query.Eq, opcode.NE: query.Ne, opcode.NullEQ: query.NullSafeEq,
	opcode.LT: query.Lt, opcode.LE: query.Le, opcode.GT: query.Gt, opcode.GE: query.Ge,
	opcode.Plus: query.Add, opcode.Minus: query.Subtract, opcode.Mul: query.Multiply,
	opcode.Div: query.Divide, opcode.IntDiv: query.IntDivide, opcode.Mod: query.Modulo,
	opcode.And: query.BitAnd, opcode.Or: query.BitOr, opcode.Xor: query.BitXor,
	opcode.LeftShift: query.ShiftLeft, opcode.RightShift: query.ShiftRight,
}

var unaryOperators = map[opcode.Op]query.Operator{
	opcode.Not: query.Not, opcode.Not2: query.Not, opcode.Minus: query.Negate, opcode.BitNeg: query.BitNot,
}

func (b *binder) expr(node ast.ExprNode, s *scope) query.Expr {
	b.countNodes(1)
	switch node := unwrap(node).(type) {
	case *ast.ColumnNameExpr:
		return b.column(node.Name, s)
	case ast.ValueExpr:
		return b.value(node)
	case *ast.BinaryOperationExpr:
		return b.binary(node, s)
	case *ast.UnaryOperationExpr:
		if node.Op == opcode.Not2 && b.statement.Server.Has(engine.DeprecatedOperators) {
			return &query.Call{Name: query.DeprecatedNot, Args: []query.Expr{b.expr(node.V, s)}, Syntax: []string{"!", ""}}
		}
		return b.op(known(unaryOperators, node.Op), false, s, node.V)
	case *ast.RowExpr:
		return b.op(query.Row, false, s, node.Values...)
	case *ast.CaseExpr:
		return b.caseExpr(node, s)
	case *ast.FuncCallExpr:
		return b.call(node, s)
	case *ast.FuncCastExpr:
		return b.cast(node, s)
	case *ast.SetCollationExpr:
		return b.collate(node, s)
	case *ast.AggregateFuncExpr:
		return b.aggregate(node, s)
	case *ast.WindowFuncExpr:
		return b.window(node, s)
	case *ast.SubqueryExpr:
		return &query.Subquery{Kind: query.Scalar, Query: b.query(node, s, false)}
	default:
		return b.predicate(node, s)
	}
}

func (b *binder) predicate(node ast.ExprNode, s *scope) query.Expr {
	switch node := node.(type) {
	case *ast.IsNullExpr:
		return b.op(query.IsNull, node.Not, s, node.Expr)
	case *ast.IsTruthExpr:
		if node.True == 0 {
			return b.op(query.IsFalse, node.Not, s, node.Expr)
		}
		return b.op(query.IsTrue, node.Not, s, node.Expr)
	case *ast.BetweenExpr:
		return b.op(query.Between, node.Not, s, node.Expr, node.Left, node.Right)
	case *ast.PatternRegexpExpr:
		return b.op(query.Regexp, node.Not, s, node.Expr, node.Pattern)
	case *ast.PatternLikeOrIlikeExpr:
		return b.like(node, s)
	case *ast.PatternInExpr:
		return b.in(node, s)
	case *ast.MatchAgainst:
		return b.search(node, s)
	case *ast.ExistsSubqueryExpr:
		return &query.Subquery{Kind: query.Exists, Negated: node.Not, Query: b.query(node.Sel, s, false)}
	case *ast.CompareSubqueryExpr:
		subquery := ofEqualWidth(&query.Subquery{Kind: query.Any, Compare: known(operators, node.Op), Left: b.expr(node.L, s), Query: b.query(node.R, s, false)})
		if node.All {
			subquery.Kind = query.All
		}
		return subquery
	}
	unsupported(node)
	return nil
}

// checkDoubledOperators declines && and || where printing AND and OR would lose a warning, or || joins strings.
func (b *binder) checkDoubledOperators() {
	warns := b.statement.Server.Has(engine.DeprecatedOperators)
	for i := range b.tokens {
		isAnd, isOr := b.isSymbol(i, '&') && b.isSymbol(i+1, '&'), b.isSymbol(i, '|') && b.isSymbol(i+1, '|')
		if (isAnd || isOr) && warns || isOr && b.state.HasMode("PIPES_AS_CONCAT") {
			decline(Unsupported, "a deprecated operator")
		}
	}
}

func known(table map[opcode.Op]query.Operator, op opcode.Op) query.Operator {
	operator, ok := table[op]
	if !ok {
		decline(Unsupported, "the operator", op.String())
	}
	return operator
}

func (b *binder) exprs(nodes []ast.ExprNode, s *scope) []query.Expr {
	list := make([]query.Expr, len(nodes))
	for i, node := range nodes {
		list[i] = b.expr(node, s)
	}
	return list
}

func (b *binder) op(operator query.Operator, negated bool, s *scope, operands ...ast.ExprNode) *query.Op {
	return &query.Op{Operator: operator, Negated: negated, Args: b.exprs(operands, s)}
}

func (b *binder) value(node ast.ValueExpr) query.Expr {
	isBoolean := mysql.HasIsBooleanFlag(node.GetType().GetFlag())
	switch value := node.GetValue(); {
	case value == nil:
		return &query.Constant{Text: "NULL"}
	case isBoolean && value == int64(0):
		return &query.Constant{Text: "FALSE"}
	case isBoolean:
		return &query.Constant{Text: "TRUE"}
	}
	return b.literal(b.slotOf(node))
}

// maxChain bounds a chain of operators other than AND and OR, whose tree is as
// deep as the chain is long.
const maxChain = 500

func (b *binder) binary(node *ast.BinaryOperationExpr, s *scope) query.Expr {
	operator := known(operators, node.Op)
	if operator != query.And && operator != query.Or {
		length := 0
		for link, ok := node, true; ok; link, ok = link.L.(*ast.BinaryOperationExpr) {
			if length++; length > maxChain {
				decline(TooComplex, "too long a chain of operators")
			}
		}
		return b.op(operator, false, s, node.L, node.R)
	}
	var terms []ast.ExprNode
	var rest ast.ExprNode = node
	for link, ok := node, true; ok && link.Op == node.Op; link, ok = unwrap(rest).(*ast.BinaryOperationExpr) {
		terms, rest = append(terms, link.R), link.L
	}
	terms = append(terms, rest)
	slices.Reverse(terms)
	return query.NewOp(operator, query.Split(b.op(operator, false, s, terms...), operator)...)
}

func (b *binder) like(node *ast.PatternLikeOrIlikeExpr, s *scope) query.Expr {
	like := b.op(query.Like, node.Not, s, node.Expr, node.Pattern)
	escape := int(node.Escape) - 'A'
	if !node.IsLike || node.EscapeExplicit && (escape < 0 || escape >= len(b.escapes)) {
		unsupported(node)
	}
	if node.EscapeExplicit {
		like.Args = append(like.Args, b.literal(b.escapes[escape]))
	}
	return like
}

func (b *binder) in(node *ast.PatternInExpr, s *scope) query.Expr {
	if node.Sel != nil {
		return ofEqualWidth(&query.Subquery{Kind: query.InSubquery, Negated: node.Not, Left: b.expr(node.Expr, s), Query: b.query(node.Sel, s, false)})
	}
	if _, isSubquery := unwrap(node.List[0]).(*ast.SubqueryExpr); isSubquery && len(node.List) == 1 {
		decline(Ambiguous, "a subquery in a list of one")
	}
	return b.op(query.In, node.Not, s, append([]ast.ExprNode{node.Expr}, node.List...)...)
}

// ofEqualWidth declines a value or a row that has other than its subquery's number of columns, as the server does.
func ofEqualWidth(compared *query.Subquery) *query.Subquery {
	width := len(query.RowOperands(compared.Left))
	if left, ok := compared.Left.(*query.Subquery); ok && left.Kind == query.Scalar {
		width = left.Query.Width()
	}
	if width != compared.Query.Width() {
		decline(Syntax, "a row and a subquery of different widths")
	}
	return compared
}

func (b *binder) caseExpr(node *ast.CaseExpr, s *scope) query.Expr {
	call := &query.Call{Name: "CASE"}
	before := "CASE"
	add := func(keyword string, operand ast.ExprNode) {
		call.Syntax, call.Args = append(call.Syntax, before+keyword), append(call.Args, b.expr(operand, s))
		before = ""
	}
	if node.Value != nil {
		add(" ", node.Value)
	}
	for _, when := range node.WhenClauses {
		add(" WHEN ", when.Expr)
		add(" THEN ", when.Result)
	}
	if node.ElseClause != nil {
		add(" ELSE ", node.ElseClause)
	}
	call.Syntax = append(call.Syntax, " END")
	return call
}
