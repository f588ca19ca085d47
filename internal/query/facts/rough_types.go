package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// TypeOf gives a kind only where a rule may rely on all of it. A search for a server's fault must not
// take that silence for safety: it needs to know only whether a value is a string, a number or a time.

var (
	someString = Type{Kind: Text, Coercible: true}
	someNumber = Type{Kind: Decimal}
	someDouble = Type{Kind: Float}
	someMoment = Type{Kind: DateTime}
)

// roughResults has the functions whose kind of result does not depend on their operands.
var roughResults = func() map[string]Type {
	all := map[string]Type{}
	for t, names := range map[Type]string{
		someString: `BIN CHAR COLLATE CONCAT_WS CONV CONVERT DATE_FORMAT DAYNAME ELT FORMAT GROUP_CONCAT HEX INET_NTOA JSON_UNQUOTE
			MAKE_SET MD5 MONTHNAME OCT QUOTE REGEXP_REPLACE REGEXP_SUBSTR SHA SHA1 SHA2 SOUNDEX SPACE TIME_FORMAT TO_BASE64`,
		someNumber:   `ABS AVG BIT_AND BIT_OR BIT_XOR CEIL CEILING FLOOR INET_ATON ROUND SUM TIME_TO_SEC TRUNCATE UNIX_TIMESTAMP`,
		someMoment:   `ADDDATE CONVERT_TZ DATE_ADD DATE_SUB FROM_UNIXTIME STR_TO_DATE SUBDATE TIMESTAMP TIMESTAMPADD`,
		{Kind: Time}: `CURRENT_TIME CURTIME MAKETIME SEC_TO_TIME TIME TIMEDIFF UTC_TIME`,
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = t
		}
	}
	return all
}()

// roughType is TypeOf with a likely kind for most of what that leaves unknown. Such a type has no collation, scale or width.
func roughType(c *query.Context, e query.Expr) Type {
	e = named(e)
	if t := TypeOf(c, e); t.Kind != Unknown || t.Declared != nil {
		return t
	}
	t := guessType(c, e)
	if t == someNumber && isDouble(c, e) {
		return someDouble
	}
	return t
}

func guessType(c *query.Context, e query.Expr) Type {
	switch e := e.(type) {
	case *query.ColumnRef:
		if e.Column.Source.Query != nil {
			return commonType(c, definitionsOf(e))
		}
	case *query.Op:
		if e.Operator != query.Row {
			return someNumber
		}
	case *query.Call:
		return guessCallType(c, e)
	case *query.Aggregate:
		if extremeOperand(e) != nil {
			return roughType(c, e.Args[0])
		}
		return roughResults[e.Name]
	case *query.Window:
		if slices.Contains([]string{"MIN", "MAX", "LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE"}, e.Name) {
			return roughType(c, e.Args[0])
		}
		return someNumber
	case *query.Subquery:
		var values []query.Expr
		for _, leaf := range query.Leaves(e.Query) {
			values = append(values, leaf.Items[0].Expr)
		}
		return commonType(c, values)
	}
	return Type{}
}

func guessCallType(c *query.Context, call *query.Call) Type {
	switch function, _ := query.LookUpFunction(call.Name); {
	case function.Result == query.ResultText, isCastTo(call, "CHAR"), makesBytes(call), call.Name == "FROM_UNIXTIME" && len(call.Args) > 1:
		return someString
	case function.Result == query.ResultDateTime, isCastTo(call, "DATETIME"):
		return someMoment
	case isCastTo(call, "TIME"):
		return Type{Kind: Time}
	case function.Result == query.ResultDouble, isCastTo(call, "DOUBLE"), isCastTo(call, "FLOAT"), isCastTo(call, "UNSIGNED"), isCastTo(call, "DECIMAL"):
		return someNumber
	case call.Name == "NULLIF":
		return roughType(c, call.Args[0])
	case call.Name == "LEAST", call.Name == "GREATEST":
		return commonType(c, call.Args)
	case len(Choices(call)) > 0:
		return commonType(c, Choices(call))
	}
	return roughResults[call.Name]
}

// commonType is the rough type of a choice or a union, which is a string unless its values are all numbers or all times.
func commonType(c *query.Context, values []query.Expr) (common Type) {
	for _, value := range values {
		switch t := roughType(c, value); {
		case t.isString() || isDeclaredAs(t, "enum", "set"):
			return someString
		case t.Kind == Unknown:
		case common.Kind == Unknown || common.Kind == t.Kind:
			common = Type{Kind: t.Kind, Scale: max(common.Scale, t.Scale), Bits: max(common.Bits, t.Bits)}
		case common.isNumber() != t.isNumber():
			return someString
		case t.isNumber():
			common = Type{Kind: max(common.Kind, t.Kind)}
		default:
			common = someMoment
		}
	}
	return common
}

func mayBeString(c *query.Context, e query.Expr) bool { return roughType(c, e).isString() }
