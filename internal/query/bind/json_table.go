package bind

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// The parser knows no JSON_TABLE(document, 'path' COLUMNS (...)). It gets
// LATERAL (SELECT document), and the rest is read from the tokens.
const jsonTableStandIn = "LATERAL (SELECT "

func (s *skeleton) opensJSONTable(i int) bool {
	return s.isSymbol(i, '(') && s.is(i-1, query.JSONTable)
}

// jsonColumnsSpan returns the comma after the document that starts at a token, and the closing parenthesis.
func (s *skeleton) jsonColumnsSpan(document int) (comma, end int) {
	comma = s.scanTo(document, func(i int) bool { return s.isSymbol(i, ',') })
	end = s.scanTo(comma, func(int) bool { return false })
	if comma == end || !s.isSymbol(end, ')') {
		decline(Syntax, query.JSONTable, "without columns")
	}
	return comma, end
}

func (s *skeleton) hideJSONColumns(text []byte) {
	for i := range s.tokens {
		if s.opensJSONTable(i) {
			comma, end := s.jsonColumnsSpan(i + 1)
			for at := s.tokens[comma].at; at < s.tokens[end].at; at++ {
				text[at] = ' '
			}
		}
	}
}

// jsonTable returns nil for a derived table that stands for no JSON_TABLE.
func (b *binder) jsonTable(node *ast.TableSource, s *scope) *query.Source {
	body, ok := node.Source.(*ast.SelectStmt)
	if !ok || !node.Lateral || body.Fields == nil {
		return nil
	}
	document := body.Fields.Fields[0]
	start := b.tokenAt(document.Offset)
	if !b.opensJSONTable(start - 1) {
		return nil
	}
	// The servers differ on which tables it sees across a RIGHT JOIN or parentheses.
	if b.view != nil || b.nestedJoins || document.Expr == nil {
		decline(Unsupported, query.JSONTable, "in a view, or beside a nested, RIGHT, NATURAL or USING join")
	}
	comma, end := b.jsonColumnsSpan(start)
	source := b.statement.NewSource(node.AsName.O)
	source.Lateral, source.Function = true, b.jsonTableCall(b.expr(document.Expr, s), comma, end)
	setColumns(source, b.jsonColumnNames(comma))
	return source
}

// jsonTableCall keeps the client's text between the literals. Those decide the columns' types, so a plan is for them alone.
func (b *binder) jsonTableCall(document query.Expr, from, end int) *query.Call {
	call := &query.Call{Name: query.JSONTable, Args: []query.Expr{document}, Syntax: []string{query.JSONTable + "("}}
	var piece strings.Builder
	for i := from; i <= end; i++ {
		t := b.tokens[i]
		if i > from && b.tokens[i-1].End < t.Start {
			piece.WriteByte(' ')
		}
		if t.slot < 0 {
			piece.Write(t.Of(b.sql))
			continue
		}
		b.exactValue(t.slot)
		call.Args, call.Syntax = append(call.Args, b.literal(t.slot)), append(call.Syntax, piece.String())
		piece.Reset()
	}
	call.Syntax = append(call.Syntax, piece.String())
	return call
}

// jsonColumnNames returns the names in the next COLUMNS clause, with those of its NESTED ones.
func (b *binder) jsonColumnNames(from int) (columnNames []string) {
	i := b.scanTo(from, func(i int) bool { return b.is(i, "COLUMNS") }) + 1
	if !b.isSymbol(i, '(') {
		decline(Syntax, query.JSONTable, "without columns")
	}
	for more := true; more; more = b.isSymbol(i, ',') {
		first := b.tokens[i+1]
		switch {
		case b.is(i+1, "NESTED") && (b.is(i+2, "PATH") || b.tokens[i+2].Kind == sqltext.Literal):
			columnNames = append(columnNames, b.jsonColumnNames(i+1)...)
		case first.Kind == sqltext.Word, first.Kind == sqltext.QuotedName:
			columnNames = append(columnNames, first.Name(b.sql))
		default:
			decline(Syntax, "a column of", query.JSONTable, "without a name")
		}
		i = b.scanTo(i+1, func(i int) bool { return b.isSymbol(i, ',') })
	}
	return columnNames
}
