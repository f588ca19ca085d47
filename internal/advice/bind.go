package advice

import (
	"errors"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// opaqueCall stands in for a function that the binder declines, such as RAND() or a
// stored one. It takes any arguments, and the cost model knows nothing of its result.
const opaqueCall = "JSON_ARRAY"

// bind builds the model of the example's SELECT. The binder declines whatever a rewrite
// might get wrong, but an index needs only a text that finds its rows in the same way.
func (e *example) bind() (*query.Statement, error) {
	const mostOpaque = 8
	state := *e.state
	if state.Guard != "" || state.AutoIsNull || state.Isolation == "SERIALIZABLE" {
		state.Guard, state.AutoIsNull, state.Isolation, e.asWritten = "", false, "REPEATABLE-READ", false
	}
	for opaque := 0; ; opaque++ {
		st, declined := e.bindText(e.sql, &state)
		if st != nil {
			if opaque > 0 {
				blockOpaqueConditions(st)
			}
			e.asWritten = e.asWritten && opaque == 0 && len(st.Recursive) == 0
			unrollRecursion(st)
			if known, _ := e.bindText(e.withKnownBounds(st), &state); known != nil {
				return known, nil
			}
			return st, nil
		} else if declined == nil {
			return nil, errNoSearch
		}
		if declined.Reason == bind.UnknownTable && strings.HasPrefix(declined.Detail, ".") {
			return nil, errors.New("its database is not known: name it with --database")
		}
		// A spatial function may be served by an index that the cost model does not know.
		isSpatial := strings.HasPrefix(declined.Detail, "ST_") || strings.HasPrefix(declined.Detail, "MBR")
		if declined.Reason != bind.Function || isSpatial || opaque == mostOpaque {
			return nil, errors.New("it is not understood: " + strings.ReplaceAll(string(declined.Reason), "_", " ") + ": " + declined.Detail)
		}
		t, _ := tokenize([]byte(e.sql), &state)
		e.sql = t.renamingCalls(declined.Detail, opaqueCall)
	}
}

// bindText returns neither result for a text that reads no table.
func (e *example) bindText(sql string, state *session.State) (*query.Statement, *bind.Declined) {
	var lexed sqltext.Lexed
	lexed.Read([]byte(sql), state.Dialect(), nil)
	if readsTable, declined := bind.Screen(&lexed, e.Settings.Limits.MaxNesting); declined != nil || !readsTable {
		return nil, declined
	}
	st, declined := bind.Bind(&lexed, state, e.Provider.Snapshot())
	if declined != nil {
		return nil, declined
	}
	return st, nil
}

// blockOpaqueConditions keeps the cost model from looking a value up that may differ for each row.
func blockOpaqueConditions(st *query.Statement) {
	eachCondition(st, func(place *query.Expr) {
		if calls(*place, opaqueCall) {
			*place = query.NewOp(query.IsTrue, *place)
		}
	})
}

func calls(e query.Expr, function string) (found bool) {
	query.Walk(e, func(e query.Expr) bool {
		call, ok := e.(*query.Call)
		found = found || ok && call.Name == function
		return !found
	})
	return found
}

// unrollRecursion replaces each recursive CTE by its anchor and one step from there, since
// the cost model has no estimate of a recursion. The later steps use the same indexes.
func unrollRecursion(st *query.Statement) {
	define := func(within query.Query, cte *query.CTE, body query.Query) {
		var references []*query.Source
		query.EachSelect(within, func(block *query.Select) {
			for _, source := range query.Sources(block.From) {
				if source.CTE == cte {
					references = append(references, source)
				}
			}
		})
		for _, source := range references {
			source.Query, source.CTE = st.NewCloner().Query(body), nil
		}
	}
	for i, definition := range st.Recursive {
		define(definition.Query, definition.CTE, query.FirstSelect(definition.Query))
		define(st.Root, definition.CTE, definition.Query)
		for _, later := range st.Recursive[i+1:] {
			define(later.Query, definition.CTE, definition.Query)
		}
	}
	st.Recursive = nil
}
