package bind

import (
	"bytes"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

const maxViewNesting = 8

// attachView binds a view's definition, so that estimates and rules can see
// through it. A view that cannot be bound stays a table with a name.
func (b *binder) attachView(source *query.Source) {
	hinted := b.statement.UserHinted
	body, declined := b.viewBody(source.Table)
	if declined != nil || body.Width() != len(source.Columns) || source.UserIndexHints != "" {
		b.statement.OpaqueView, b.statement.UserHinted = true, hinted
		return
	}
	source.AttachView(body)
}

func (b *binder) viewBody(view *schema.Table) (body query.Query, declined *Declined) {
	defer catch(&declined)
	b.viewDepth++
	defer func() { b.viewDepth-- }()
	// The text is to be read in the client's session, under any character set and sql_mode.
	sql := []byte(view.View.SQL)
	if len(sql) == 0 || b.viewDepth > maxViewNesting || !sqltext.IsASCII(sql) || bytes.ContainsAny(sql, "\\\"?") {
		decline(Unsupported, "view", view.Name)
	}
	const maxNesting = 200
	if _, declined := Screen(&sqltext.Lexed{SQL: sql}, maxNesting); declined != nil {
		return nil, declined
	}
	inner := &binder{statementState: b.statementState, skeleton: newSkeleton(sql, sqltext.Dialect{}, b.statement.Server), database: view.Schema, view: view.View}
	body = inner.bindText()
	// In the view's place the server might merge it, and then not round what it used to store.
	if _, isSelect := body.(*query.Select); isSelect && view.View.Materialized {
		decline(Unsupported, "view", view.Name, "with ALGORITHM=TEMPTABLE")
	}
	return body, nil
}

// viewLiteral returns one of a view's literals. Its strings have the collation
// of the session that created the view, and only an introducer can say that
// without making the collation explicit.
func (b *binder) viewLiteral(index int) *query.Literal {
	token, introducer := b.tokens[b.slots[index].token], b.slots[index].introducer
	raw := bytes.TrimSpace(token.Of(b.sql)[len(introducer):])
	fixed := b.statement.Literals.Fixed(sqltext.Value{Raw: raw, Class: token.Class})
	if introducer == "" && token.Class == sqltext.String && b.inForeignCollation() {
		charset, _, _ := strings.Cut(b.view.Collation, "_")
		if b.statement.DefaultCollation(charset) != b.view.Collation {
			decline(Unsupported, "a view's collation")
		}
		introducer = "_" + charset
	}
	return &query.Literal{Slot: fixed.Slot, Prefix: introducer}
}

// inForeignCollation reports whether the text being bound was written under
// another collation_connection than the client's.
func (b *binder) inForeignCollation() bool {
	return b.view != nil && b.view.Collation != b.state.Collation
}

// collationFree holds the functions of varying result that never make a
// string out of something else, which would take the connection's collation.
var collationFree = map[string]bool{
	"ABS": true, "CEIL": true, "CEILING": true, "FLOOR": true, "ROUND": true, "TRUNCATE": true, "UNIX_TIMESTAMP": true,
	"CASE": true, "COALESCE": true, "IF": true, "IFNULL": true, "NULLIF": true, "GREATEST": true, "LEAST": true,
	"DATE_ADD": true, "DATE_SUB": true,
}

func (b *binder) checkViewFunction(name string) {
	if !b.inForeignCollation() || collationFree[name] {
		return
	}
	if function, _ := query.LookUpFunction(name); function.Result == query.ResultVaries || function.Result == query.ResultText {
		decline(Unsupported, "a string function in a view of another collation")
	}
}
