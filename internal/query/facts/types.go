package facts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

// Kind groups the types that compare and sort alike.
type Kind uint8

// The kinds. Unknown also stands for the types whose values compare or print
// differently once they pass through an expression or a UNION: ENUM, SET, BIT,
// YEAR, ZEROFILL, JSON, geometry, and every quotient, which is rounded when it
// is stored and not before.
const (
	Unknown Kind = iota
	Integer
	Decimal
	Float
	Text
	Binary
	Date
	DateTime
	Timestamp
	Time
)

// Type is what is known of an expression's type.
type Type struct {
	Kind Kind
	// Declared is set for a table's column, and for what only hands one on.
	Declared  *schema.Column
	Collation string
	// Coercible marks a string that takes the collation of what it meets.
	Coercible bool
	Unsigned  bool
	Scale     int
	// Bits bounds an Integer's magnitude.
	Bits int
}

// IsExact is true for integers and decimals.
func (t Type) IsExact() bool { return t.Kind == Integer || t.Kind == Decimal }

func (t Type) isNumber() bool { return t.IsExact() || t.Kind == Float }

func (t Type) isString() bool { return t.Kind == Text || t.Kind == Binary }

// IsTemporal is true for the types that hold a date, a time or both.
func (t Type) IsTemporal() bool { return t.IsDated() || t.Kind == Time }

// IsDated is true for the types that hold a date.
func (t Type) IsDated() bool { return t.Kind == Date || t.Kind == DateTime || t.Kind == Timestamp }

// declaredKind also returns an integer's bits.
func declaredKind(name string) (kind Kind, bits int) {
	switch name {
	case "tinyint":
		return Integer, 8
	case "smallint":
		return Integer, 16
	case "mediumint":
		return Integer, 24
	case "int":
		return Integer, 32
	case "bigint":
		return Integer, 64
	case "decimal":
		return Decimal, 0
	case "float", "double":
		return Float, 0
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext":
		return Text, 0
	case "binary", "varbinary":
		return Binary, 0
	case "date":
		return Date, 0
	case "datetime":
		return DateTime, 0
	case "timestamp":
		return Timestamp, 0
	case "time":
		return Time, 0
	}
	return Unknown, 0
}

// DeclaredType returns the type of a table's column.
func DeclaredType(def *schema.Column) Type {
	t := Type{Declared: def, Collation: def.Collation, Unsigned: def.Unsigned, Scale: def.Scale}
	if t.Kind, t.Bits = declaredKind(def.Type); t.Kind == Integer && !def.Unsigned {
		t.Bits--
	}
	// MariaDB's JSON is a LONGTEXT with this collation.
	if def.Zerofill || def.Type == "longtext" && def.Collation == "utf8mb4_bin" {
		return Type{Declared: def, Collation: def.Collation}
	}
	return t
}

// ColumnType returns a column's type.
func ColumnType(c *query.Context, column *query.Column) Type {
	if body := column.Source.Query; body != nil {
		return OutputType(c, body, column.Index())
	}
	if column.Source.IsBase() {
		return DeclaredType(column.Def)
	}
	return Type{}
}

// OutputType returns the type of a query's result column, which is known only
// if all branches agree on it.
func OutputType(c *query.Context, q query.Query, index int) Type {
	set, ok := q.(*query.SetOp)
	if !ok {
		return TypeOf(c, query.FirstSelect(q).Items[index].Expr)
	}
	// A branch that selects NULL takes the type of the others.
	typed := slices.DeleteFunc(slices.Clone(set.Branches), func(branch query.Query) bool {
		block, ok := branch.(*query.Select)
		return ok && query.Identical(block.Items[index].Expr, null)
	})
	if len(typed) == 0 {
		return Type{}
	}
	result := OutputType(c, typed[0], index)
	if len(typed) < len(set.Branches) {
		if result.Declared = nil; !result.IsExact() && result.Kind != Text && !result.IsDated() {
			return Type{}
		}
	}
	for _, branch := range typed[1:] {
		other := OutputType(c, branch, index)
		if !SameValues(result, other) {
			return Type{}
		}
		if !sameDeclaration(result.Declared, other.Declared) {
			result.Declared = nil
		}
		result.Bits = max(result.Bits, other.Bits)
	}
	return result
}

var null = &query.Constant{Text: "NULL"}

func sameDeclaration(a, b *schema.Column) bool {
	return a != nil && b != nil && a.Type == b.Type && a.Length == b.Length && a.Scale == b.Scale
}

// SameValues reports whether a UNION of the two types leaves the values of
// both as they were, in how they compare, sort and print.
func SameValues(a, b Type) bool {
	if a.Kind == Unknown || a.Kind != b.Kind || a.Scale != b.Scale || a.Unsigned != b.Unsigned ||
		a.Collation != b.Collation || a.Coercible != b.Coercible {
		return false
	}
	// FLOAT widens to DOUBLE, and BINARY is padded.
	return a.Kind != Float && a.Kind != Binary || sameDeclaration(a.Declared, b.Declared)
}

// TypeOf returns an expression's type.
func TypeOf(c *query.Context, e query.Expr) Type {
	c.Spend(1)
	switch e := e.(type) {
	case *query.ColumnRef:
		return ColumnType(c, e.Column)
	case *query.Literal:
		return literalType(c, e)
	case *query.Constant:
		if e.Text != "NULL" {
			return Type{Kind: Integer, Bits: 4 * len(e.Text)}
		}
	case *query.ItemRef:
		return TypeOf(c, e.Item.Expr)
	case *query.Op:
		return operatorType(c, e)
	case *query.Call:
		return callType(c, e)
	case *query.Aggregate:
		return aggregateType(c, e.Name, e.Args)
	case *query.Window:
		if e.Name == "ROW_NUMBER" || e.Name == "RANK" || e.Name == "DENSE_RANK" {
			return Type{Kind: Integer, Bits: countBits, Unsigned: c.Server.Has(engine.UnsignedRanks)}
		}
		return aggregateType(c, e.Name, e.Args)
	case *query.Subquery:
		if e.Kind != query.Scalar {
			return boolean
		} else if e.Query.Width() == 1 {
			return OutputType(c, e.Query, 0)
		}
	}
	return Type{}
}

// countBits bounds any count that a server could finish.
const countBits = 40

var boolean = Type{Kind: Integer, Bits: 1}

func literalType(c *query.Context, literal *query.Literal) Type {
	switch class := c.Literals.Class(literal.Slot); {
	case literal.Prefix == "DATE", class == sqltext.Date:
		return Type{Kind: Date}
	case literal.Prefix == "TIMESTAMP", class == sqltext.DateTime:
		return Type{Kind: DateTime, Scale: -1}
	case class == sqltext.String && literal.Prefix == "":
		return Type{Kind: Text, Collation: c.Collation, Coercible: true}
	case class == sqltext.String && c.DefaultCollation(literal.Prefix[1:]) != "":
		return Type{Kind: Text, Collation: c.DefaultCollation(literal.Prefix[1:]), Coercible: true}
	case class == sqltext.Integer && c.Literals.IsShort(literal.Slot):
		return Type{Kind: Integer, Bits: 30}
	case class == sqltext.Integer:
		return Type{Kind: Integer, Bits: 63}
	case class == sqltext.Decimal:
		return Type{Kind: Decimal, Scale: c.Literals.Scale(literal.Slot)}
	case class == sqltext.Float:
		return Type{Kind: Float}
	}
	return Type{}
}

func operatorType(c *query.Context, op *query.Op) Type {
	switch op.Operator {
	case query.Add, query.Subtract, query.Multiply:
		return arithmeticType(op.Operator, TypeOf(c, op.Args[0]), TypeOf(c, op.Args[1]))
	case query.Negate:
		if t := TypeOf(c, op.Args[0]); t.IsExact() && t.Bits < 64 {
			return Type{Kind: t.Kind, Scale: t.Scale, Bits: t.Bits}
		}
	case query.Modulo, query.IntDivide:
		if a, b := TypeOf(c, op.Args[0]), TypeOf(c, op.Args[1]); a.Kind == Integer && b.Kind == Integer && !a.Unsigned && !b.Unsigned {
			return Type{Kind: Integer, Bits: a.Bits}
		}
	case query.Divide, query.Row, query.BitNot, query.BitAnd, query.BitOr, query.BitXor, query.ShiftLeft, query.ShiftRight:
	default:
		return boolean
	}
	return Type{}
}

// largestScale is the most decimals that MySQL declares.
const largestScale = 30

func arithmeticType(operator query.Operator, a, b Type) Type {
	if !a.IsExact() || !b.IsExact() {
		return Type{}
	}
	result := Type{Kind: max(a.Kind, b.Kind), Scale: max(a.Scale, b.Scale), Bits: max(a.Bits, b.Bits) + 1}
	if operator == query.Multiply {
		result.Scale, result.Bits = a.Scale+b.Scale, a.Bits+b.Bits
	}
	result.Unsigned = result.Kind == Integer && (a.Unsigned || b.Unsigned)
	if result.Scale > largestScale {
		return Type{}
	}
	return result
}

func aggregateType(c *query.Context, name string, args []query.Expr) Type {
	switch name {
	case "COUNT":
		return Type{Kind: Integer, Bits: countBits}
	case "MIN", "MAX":
		return TypeOf(c, args[0])
	case "SUM":
		if t := TypeOf(c, args[0]); t.IsExact() {
			return Type{Kind: Decimal, Scale: t.Scale}
		}
	}
	return Type{}
}

func callType(c *query.Context, call *query.Call) Type {
	if call.Name == "CAST" {
		return castType(strings.TrimSuffix(strings.TrimPrefix(call.Syntax[1], " AS "), ")"))
	}
	switch function, _ := query.LookUpFunction(call.Name); {
	case function.Result == query.ResultInteger:
		return Type{Kind: Integer, Bits: countBits}
	case function.Result == query.ResultDate:
		return Type{Kind: Date}
	case function.Result == query.ResultDateTime && len(call.Args) == 0:
		return Type{Kind: DateTime}
	case function.Result == query.ResultText:
		return textFunctionType(c, call.Args)
	case call.Name == "COALESCE", call.Name == "IFNULL":
		return choiceType(c, call.Args)
	case call.Name == "IF" && len(call.Args) == 3 && query.Identical(call.Args[1], null) && TypeOf(c, call.Args[2]).IsDated():
		date := TypeOf(c, call.Args[2])
		return Type{Kind: date.Kind, Scale: date.Scale}
	case call.Name == "IF" && len(call.Args) == 3:
		return choiceType(c, call.Args[1:])
	case call.Name == "CASE":
		var results []query.Expr
		for i, arg := range call.Args {
			if call.Syntax[i] == " THEN " || call.Syntax[i] == " ELSE " {
				results = append(results, arg)
			}
		}
		return choiceType(c, results)
	}
	return Type{}
}

func castType(target string) Type {
	switch target {
	case "SIGNED":
		return Type{Kind: Integer, Bits: 63}
	case "DATE":
		return Type{Kind: Date}
	}
	if precision, ok := strings.CutPrefix(strings.ReplaceAll(target, " ", ""), "DECIMAL("); ok {
		_, digits, _ := strings.Cut(strings.TrimSuffix(precision, ")"), ",")
		scale, _ := strconv.Atoi(digits)
		return Type{Kind: Decimal, Scale: scale}
	}
	return Type{}
}

// choiceType is the type of an expression that returns one of its operands.
// With different scales, the value is padded only when it is stored.
func choiceType(c *query.Context, operands []query.Expr) Type {
	var result Type
	for i, operand := range operands {
		t := TypeOf(c, operand)
		if !t.IsExact() || i > 0 && !SameValues(result, t) {
			return Type{}
		}
		result = Type{Kind: t.Kind, Scale: t.Scale, Unsigned: t.Unsigned, Bits: max(result.Bits, t.Bits)}
	}
	return result
}

// textFunctionType is known if the first argument is text with a collation of
// its own, and no other argument brings another.
func textFunctionType(c *query.Context, args []query.Expr) Type {
	var result Type
	for i, arg := range args {
		t := TypeOf(c, arg)
		if i == 0 && t.Kind == Text && !t.Coercible {
			result = Type{Kind: Text, Collation: t.Collation}
		} else if i == 0 || t.Kind != Integer && (t.Kind != Text || !t.Coercible && t.Collation != result.Collation) {
			return Type{}
		}
	}
	return result
}
