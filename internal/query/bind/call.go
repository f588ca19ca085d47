package bind

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

var temporalLiterals = map[string]string{ast.DateLiteral: "DATE", ast.TimeLiteral: "TIME", ast.TimestampLiteral: "TIMESTAMP"}

func (b *binder) call(node *ast.FuncCallExpr, s *scope) query.Expr {
	if keyword, ok := temporalLiterals[node.FnName.O]; ok {
		return &query.Literal{Slot: b.literal(b.slotOf(node.Args[0])).Slot, Prefix: keyword}
	}
	name := strings.ToUpper(node.FnName.O)
	start := b.tokenAt(node.OriginTextPosition())
	if b.is(start, "CHAR") || b.is(start, "INSERT") {
		name = strings.TrimSuffix(name, "_FUNC")
	}
	function, ok := query.LookUpFunction(name)
	if !ok || node.Schema.O != "" || name == query.DeprecatedNot || name == query.JSONTable {
		decline(Function, name)
	}
	if function.Needs != nil && !b.statement.Server.Has(*function.Needs) {
		decline(Function, name)
	}
	b.checkSpelling(name, start)
	b.checkViewFunction(name)
	syntax, operands := b.specialSyntax(name, node.Args)
	call := &query.Call{Name: name, Syntax: syntax, Args: b.exprs(operands, s)}
	// The vetted columns hold only for this number of decimals.
	if position, ok := scaleArguments[name]; ok && position < len(call.Args) && s.clause == inItems {
		if digits, ok := call.Args[position].(*query.Literal); ok {
			b.statement.Literals.Exact(digits.Slot)
		}
	}
	return call
}

var scaleArguments = map[string]int{"ROUND": 1, "TRUNCATE": 1, "NOW": 0, "CURRENT_TIMESTAMP": 0, "UTC_TIMESTAMP": 0, "CURTIME": 0}

// checkSpelling declines the spellings that the parser reads differently from the servers.
func (b *binder) checkSpelling(name string, start int) {
	first := b.tokens[start]
	switch {
	case b.is(start, "INTERVAL"):
		decline(Unsupported, "INTERVAL before +")
	case !b.isSymbol(start+1, '(') || !strings.EqualFold(first.Name(b.sql), name):
	// Either can make it a stored function of the same name.
	case first.Kind == sqltext.QuotedName, first.End != b.tokens[start+1].Start && engine.IsSpaceSensitive(name) && !b.state.HasMode("IGNORE_SPACE"):
		decline(Function, name, "in quotes or before a space")
	}
}

// specialSyntax returns the text around the operands of a call that has
// keywords among them, and those operands.
func (b *binder) specialSyntax(name string, args []ast.ExprNode) (syntax []string, operands []ast.ExprNode) {
	switch {
	case len(args) == 3 && unitOf(args[2]) != "":
		return []string{name + "(", ", INTERVAL ", " " + unitOf(args[2]) + ")"}, args[:2]
	case len(args) == 3 && unitOf(args[0]) != "":
		return []string{name + "(" + unitOf(args[0]) + ", ", ", ", ")"}, args[1:]
	case len(args) == 2 && unitOf(args[0]) != "":
		return []string{name + "(" + unitOf(args[0]) + " FROM ", ")"}, args[1:]
	case name == "POSITION" && len(args) == 2:
		return []string{"POSITION(", " IN ", ")"}, args
	case name == "TRIM" && len(args) > 1:
		return b.trimSyntax(args)
	case name == "CONVERT" && len(args) == 2:
		return []string{"CONVERT(", " USING " + b.charsetName(args[1]) + ")"}, args[:1]
	case name == "CHAR" && len(args) > 1:
		if last, ok := args[len(args)-1].(ast.ValueExpr); ok && last.GetValue() == nil {
			return nil, args[:len(args)-1]
		}
		decline(Unsupported, "CHAR with USING")
	}
	return nil, args
}

func unitOf(node ast.ExprNode) string {
	if unit, ok := node.(*ast.TimeUnitExpr); ok {
		return unit.Unit.String()
	}
	return ""
}

func (b *binder) trimSyntax(args []ast.ExprNode) (syntax []string, operands []ast.ExprNode) {
	opening := "TRIM("
	if direction, ok := args[len(args)-1].(*ast.TrimDirectionExpr); ok {
		opening += direction.Direction.String() + " "
	}
	if removed, ok := args[1].(ast.ValueExpr); ok && removed.GetValue() == " " {
		return []string{opening + "FROM ", ")"}, args[:1]
	}
	return []string{opening, " FROM ", ")"}, []ast.ExprNode{args[1], args[0]}
}

func (b *binder) charsetName(node ast.ExprNode) string {
	value, ok := node.(ast.ValueExpr)
	// The parser turns utf8mb3 into utf8, which a server may read as utf8mb4.
	if !ok || b.slotOf(node) >= 0 || value.GetString() == "utf8" {
		decline(Unsupported, "this character set in CONVERT")
	}
	return value.GetString()
}

// cast keeps the target type as the client wrote it, since the parser's reading of it loses detail.
func (b *binder) cast(node *ast.FuncCastExpr, s *scope) query.Expr {
	operand := b.expr(node.Expr, s)
	if node.FunctionType == ast.CastBinaryOperator {
		return &query.Call{Name: "BINARY", Args: []query.Expr{operand}, Syntax: []string{"BINARY ", ""}}
	}
	start := b.tokenAt(node.OriginTextPosition())
	if !b.is(start, "CAST") && !b.is(start, "CONVERT") {
		unsupported(node)
	}
	separator := b.scanTo(start+2, func(i int) bool { return b.is(i, "AS") || b.isSymbol(i, ',') })
	target := strings.ToUpper(b.sourceText(separator+1, b.scanTo(separator, func(int) bool { return false })))
	if strings.Contains(target, "CHAR") {
		b.checkViewFunction("CAST")
	}
	return query.Cast(operand, target)
}

func (b *binder) collate(node *ast.SetCollationExpr, s *scope) query.Expr {
	syntax := []string{"", " COLLATE " + sqltext.QuoteName(node.Collate)}
	return &query.Call{Name: "COLLATE", Args: []query.Expr{b.expr(node.Expr, s)}, Syntax: syntax}
}
