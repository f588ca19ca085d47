package advice

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

var numberOrTime = regexp.MustCompile(`^-?\d[\d.: -]*$`)

// withKnownBounds returns the statement's text with the value of each computed bound of a range, such as
// UNIX_TIMESTAMP() - 3600, or "" if it has none. The server works them out. The cost model
// knows few functions, and guesses that a range passes too many rows for an index.
func (e *example) withKnownBounds(st *query.Statement) string {
	const mostBounds = 50
	st = st.Clone()
	var bounds []*query.Expr
	eachCondition(st, func(place *query.Expr) {
		op, ok := (*place).(*query.Op)
		if !ok || !slices.Contains([]query.Operator{query.Lt, query.Le, query.Gt, query.Ge, query.Between}, op.Operator) || !slices.ContainsFunc(op.Args, isNumberOrTimeColumn) {
			return
		}
		for i, operand := range op.Args {
			if isComputed(operand) && len(bounds) < mostBounds {
				bounds = append(bounds, &op.Args[i])
			}
		}
	})
	if len(bounds) == 0 {
		return ""
	}
	ask := &query.Select{}
	for _, bound := range bounds {
		ask.Items = append(ask.Items, query.NewItem(*bound))
	}
	rows, err := e.conn.Query(textOf(&query.Statement{Root: ask, Context: st.Context}))
	if err != nil || len(rows.Values) != 1 {
		return "" // The guesses stand.
	}
	for i, value := range rows.Values[0] {
		if numberOrTime.MatchString(value) {
			*bounds[i] = &query.Constant{Text: "'" + value + "'"}
		}
	}
	return string(textOf(st))
}

func isNumberOrTimeColumn(e query.Expr) bool {
	c := query.AsColumn(e)
	return c != nil && c.Def != nil && facts.DeclaredType(c.Def).Kind != facts.Text
}

// isComputed reports whether an expression calls a function, and depends on no row and no variable.
func isComputed(e query.Expr) bool {
	return query.Has[*query.Call](e) && len(query.Columns(e)) == 0 && !query.Has[*query.Subquery](e) && !calls(e, unknownValue)
}

// textOf prints a statement with its literals. It returns nil for one that cannot be printed.
func textOf(st *query.Statement) []byte {
	template, err := st.Print()
	if err != nil {
		return nil
	}
	return template.Fill(nil, st.Literals.Peek())
}
