// Package bind turns a SELECT's text into the query model. It accepts a list
// of constructs and declines the rest.
//
// The TiDB parser never sees a literal. Each is replaced by its slot number
// first, so the tree says exactly where every literal went, the parser's own
// reading of strings and numbers cannot matter, and the only way to a value is
// through query.Literals, which records what was read.
package bind

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	_ "github.com/pingcap/tidb/pkg/parser/test_driver" // The parser's own value nodes, without the rest of TiDB.

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// Reason is why a statement is declined, from a set small enough to count by.
type Reason string

// The reasons.
const (
	Syntax        Reason = "syntax"
	Unsupported   Reason = "unsupported"
	SideEffect    Reason = "side_effect"
	Function      Reason = "function"
	UnknownTable  Reason = "unknown_table"
	UnknownColumn Reason = "unknown_column"
	Ambiguous     Reason = "ambiguous"
	SessionState  Reason = "session_state"
	TooComplex    Reason = "too_complex"
)

// Declined says why a statement was not understood. Detail may name a table,
// a column or a function, and never holds a literal.
type Declined struct {
	Reason Reason
	Detail string
}

func (d *Declined) Error() string { return string(d.Reason) + ": " + d.Detail }

// Catalog is the part of a stats.Snapshot that binding reads.
type Catalog interface {
	Server() engine.Server
	Definition(database, name string) *schema.Table
}

// maxNodes bounds the model, which CTEs and views can make far larger than the text.
const maxNodes = 200_000

// binder binds one text: the client's statement, or a view's definition.
type binder struct {
	*statementState
	*skeleton
	database string
	// view is the view being bound, or nil.
	view *schema.View
}

type statementState struct {
	statement *query.Statement
	catalog   Catalog
	state     *session.State
	nodes     int
	viewDepth int
}

// Bind builds the model of a statement that was read in state's dialect. If
// it declines, the statement holds only what was read of the literals so far.
func Bind(shape *sqltext.Lexed, state *session.State, catalog Catalog) (statement *query.Statement, declined *Declined) {
	defer catch(&declined)
	checkSession(shape, state)
	statement = &query.Statement{Context: &query.Context{
		Server:        catalog.Server(),
		Literals:      query.NewLiterals(shape.Values),
		Collation:     state.Collation,
		SQLMode:       state.SQLMode,
		DivPrecision:  state.DivPrecision,
		ShiftsClocks:  state.ShiftsClocks,
		JoinsListFrom: state.ListThreshold(),
		Visibility:    state.Visibility,
	}}
	statement.UTF8MB4Collation = state.UTF8MB4Collation
	b := &binder{
		statementState: &statementState{statement: statement, catalog: catalog, state: state},
		skeleton:       newSkeleton(shape.SQL, shape.Dialect, statement.Server),
		database:       state.Database,
	}
	statement.Root = b.bindText()
	hoistModifiers(statement)
	statement.Literals.EndBinding()
	return statement, nil
}

func (b *binder) bindText() query.Query {
	b.checkDoubledOperators()
	p, _ := parsers.Get().(*parser.Parser)
	// A parser keeps its last tree and its grown stack alive, and its next
	// parse writes positions into that tree. So it rests until binding ends.
	if len(b.text) < longestPooledText {
		defer parsers.Put(p)
	}
	root := b.query(b.parse(p), &scope{}, true)
	b.checkAllBound()
	return root
}

// decline unwinds to the nearest catch. Every step of binding can decline,
// and none has anything to clean up.
func decline(reason Reason, detail ...string) {
	panic(&Declined{Reason: reason, Detail: strings.Join(detail, " ")})
}

func catch(declined **Declined) {
	switch cause := recover().(type) {
	case nil:
	case *Declined:
		*declined = cause
	default:
		panic(cause)
	}
}

func unsupported(node ast.Node) {
	decline(Unsupported, strings.TrimPrefix(fmt.Sprintf("%T", node), "*ast."))
}

func (b *binder) countNodes(n int) {
	if b.nodes += n; b.nodes > maxNodes {
		decline(TooComplex, "too many expressions")
	}
}

const longestPooledText = 16 << 10

var parsers = sync.Pool{New: func() any { return parser.New() }}

func (b *binder) parse(p *parser.Parser) ast.Node {
	var mode mysql.SQLMode
	if b.view == nil && b.state.HasMode("IGNORE_SPACE") {
		mode = mysql.ModeIgnoreSpace
	}
	p.SetSQLMode(mode)
	statements, _, err := p.ParseSQL(b.text)
	if err != nil || len(statements) != 1 {
		decline(Syntax, "the parser does not accept it")
	}
	return statements[0]
}

// modesDeclined change what an expression means in ways that the model does not follow.
var modesDeclined = []string{"ORACLE", "MSSQL", "EMPTY_STRING_IS_NULL", "HIGH_NOT_PRECEDENCE", "PAD_CHAR_TO_FULL_LENGTH"}

var charsetsFollowed = []string{"utf8mb4", "utf8mb3", "utf8", "latin1", "ascii"}

// CheckSession declines a session in which no statement is rewritten.
func CheckSession(shape *sqltext.Lexed, state *session.State) (declined *Declined) {
	defer catch(&declined)
	checkSession(shape, state)
	return nil
}

func checkSession(shape *sqltext.Lexed, state *session.State) {
	for _, mode := range modesDeclined {
		if state.HasMode(mode) {
			decline(SessionState, "sql_mode", mode)
		}
	}
	if state.Guard != "" {
		decline(SessionState, state.Guard)
	}
	if state.AutoIsNull {
		decline(SessionState, "sql_auto_is_null")
	}
	// Under SERIALIZABLE a plain SELECT takes locks, and which depends on the plan.
	if state.Isolation == "SERIALIZABLE" {
		decline(SessionState, "SERIALIZABLE isolation")
	}
	connection, _, _ := strings.Cut(state.Collation, "_")
	if !slices.Contains(charsetsFollowed, state.ClientCharset) || !slices.Contains(charsetsFollowed, connection) {
		decline(SessionState, "character set")
	}
	if !strings.HasPrefix(state.ClientCharset, "utf8") && !namesAreASCII(shape) {
		decline(SessionState, "a name that is not ASCII outside UTF-8")
	}
}

func namesAreASCII(shape *sqltext.Lexed) bool {
	scanner := sqltext.NewScanner(shape.SQL, shape.Dialect)
	for token := scanner.NextCode(); token.Kind != sqltext.End; token = scanner.NextCode() {
		if token.Kind != sqltext.Literal && !sqltext.IsASCII(token.Of(shape.SQL)) {
			return false
		}
	}
	return true
}
