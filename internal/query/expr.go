package query

// Expr is a scalar expression: one of the pointer types of this file.
type Expr interface{ expr() }

// ColumnRef reads a column of this block or of an enclosing one.
type ColumnRef struct{ Column *Column }

// Literal is a value of the client's statement, or one computed from those.
// Only Literals knows what it is.
type Literal struct {
	Slot int
	// Prefix is an introducer such as _utf8mb4, or DATE, TIME or TIMESTAMP.
	Prefix string
}

// Constant is NULL, TRUE, FALSE or an integer that no client's literal decides.
type Constant struct{ Text string }

// Position is a result column of a SetOp, from 0, in that SetOp's ORDER BY.
type Position struct{ Index int }

// ItemRef is a select item's alias in HAVING, where the servers take no
// column that is neither selected nor grouped. Item.Expr is not its operand.
type ItemRef struct{ Item *Item }

// Operator is an operator, spelled as in SQL.
type Operator string

// The operators. And and Or take any number of operands. In takes the tested
// value and then the list; Like takes a third operand for ESCAPE.
const (
	And        Operator = "AND"
	Or         Operator = "OR"
	Xor        Operator = "XOR"
	Not        Operator = "NOT"
	Eq         Operator = "="
	Ne         Operator = "<>"
	Lt         Operator = "<"
	Le         Operator = "<="
	Gt         Operator = ">"
	Ge         Operator = ">="
	NullSafeEq Operator = "<=>"
	IsNull     Operator = "IS NULL"
	IsTrue     Operator = "IS TRUE"
	IsFalse    Operator = "IS FALSE"
	In         Operator = "IN"
	Between    Operator = "BETWEEN"
	Like       Operator = "LIKE"
	Regexp     Operator = "REGEXP"
	Add        Operator = "+"
	Subtract   Operator = "-"
	Multiply   Operator = "*"
	Divide     Operator = "/"
	IntDivide  Operator = "DIV"
	Modulo     Operator = "%"
	Negate     Operator = "unary -"
	BitNot     Operator = "~"
	BitAnd     Operator = "&"
	BitOr      Operator = "|"
	BitXor     Operator = "^"
	ShiftLeft  Operator = "<<"
	ShiftRight Operator = ">>"
	Row        Operator = "ROW"
)

// IsComparison is true for = <> < <= > >= and <=>.
func (o Operator) IsComparison() bool {
	return o == Eq || o == Ne || o == Lt || o == Le || o == Gt || o == Ge || o == NullSafeEq
}

// IsJunction is true for AND and OR.
func (o Operator) IsJunction() bool { return o == And || o == Or }

// Mirror returns the comparison that holds with the operands swapped.
func (o Operator) Mirror() Operator {
	switch o {
	case Lt:
		return Gt
	case Le:
		return Ge
	case Gt:
		return Lt
	case Ge:
		return Le
	default:
		return o
	}
}

// Op applies an operator.
type Op struct {
	Operator Operator
	Args     []Expr
	// Negated is the NOT of IS NOT NULL, NOT IN, NOT BETWEEN, NOT LIKE and so on.
	Negated bool
}

// Call is a built-in function that gives the same result for the same
// arguments throughout a statement, or CASE, CAST or COLLATE.
type Call struct {
	Name string // in upper case
	Args []Expr
	// Syntax, if the call is not NAME(a, b), is the text before, between and
	// after the arguments: CAST(x AS DATE) has "CAST(" and " AS DATE)".
	Syntax []string
}

// Aggregate is an aggregate function of the block that it stands in.
type Aggregate struct {
	Name      string // in upper case
	Distinct  bool
	Args      []Expr // none for COUNT(*)
	OrderBy   []Order
	Separator *Literal
}

// Window is a window function.
type Window struct {
	Name        string // in upper case
	Args        []Expr // none for COUNT(*)
	PartitionBy []Expr
	OrderBy     []Order
	// Frame is the frame clause, or empty.
	Frame string
	// Named is the WINDOW clause's name for exactly this window, or empty.
	Named string
}

// SubqueryKind says how a subquery's rows are used.
type SubqueryKind uint8

// The kinds of subquery.
const (
	Scalar     SubqueryKind = iota
	Exists                  // [NOT] EXISTS (Query)
	InSubquery              // Left [NOT] IN (Query)
	Any                     // Left Compare ANY (Query)
	All                     // Left Compare ALL (Query)
)

// Subquery is a query in an expression.
type Subquery struct {
	Kind    SubqueryKind
	Negated bool
	Left    Expr
	Compare Operator
	Query   Query
}

func (*ColumnRef) expr() {}
func (*Literal) expr()   {}
func (*Constant) expr()  {}
func (*Position) expr()  {}
func (*ItemRef) expr()   {}
func (*Op) expr()        {}
func (*Call) expr()      {}
func (*Aggregate) expr() {}
func (*Window) expr()    {}
func (*Subquery) expr()  {}
