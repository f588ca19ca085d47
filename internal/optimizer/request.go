package optimizer

import (
	"hash/maphash"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// Request is one call of a statement. A connection keeps one and reuses it,
// and then nothing is allocated for a statement that is left alone.
type Request struct {
	// Borrowed says that the connection passed with the request stands in for
	// the client's own, so its word on grants and temporary tables is not final.
	Borrowed bool
	// Sent may be set after Reset, to the columns that a client got for this very call.
	Sent []session.Column
	// Prepared may be set after Reset, if the rows go out in the binary protocol.
	Prepared bool

	sql     []byte
	params  sqltext.Values
	dialect sqltext.Dialect
	lexed   bool
	shape   sqltext.Lexed
	// digest, once worked out, is the shape's in digestOf.
	digest, digestOf string
	// values are the shape's, and after them those that the decision computes.
	values sqltext.Values
	memo   query.BandMemo
	text   []byte
	mapped []sqltext.Param
}

// Reset starts a new call. The request keeps sql and params, and does not copy them.
func (r *Request) Reset(sql []byte, dialect sqltext.Dialect, params sqltext.Values) {
	// One huge statement must not leave its buffers to an idle connection.
	const keptBytes, keptValues = 16 << 10, 512
	if cap(r.shape.Key) > keptBytes || cap(r.text) > keptBytes || cap(r.shape.Values) > keptValues {
		*r = Request{Borrowed: r.Borrowed}
	}
	r.sql, r.dialect, r.params, r.lexed = sql, dialect, params, false
	r.Sent, r.Prepared = nil, false
}

func (r *Request) lex(dialect sqltext.Dialect) {
	if !r.lexed || dialect != r.dialect {
		r.shape.Read(r.sql, dialect, r.params)
		r.dialect, r.lexed, r.digest = dialect, true, ""
	}
}

// Digest names the shape of a call that has been looked up.
func (r *Request) Digest(database string) string {
	if r.digest == "" || r.digestOf != database {
		r.digest, r.digestOf = sqltext.Digest(database, r.sql, r.dialect), database
	}
	return r.digest
}

// Redacted returns the text of a call that has been looked up, without literals or comments.
func (r *Request) Redacted() string { return sqltext.Redact(r.sql, r.dialect) }

var literalsSeed = maphash.MakeSeed()

// Literals returns a hash of the values of a call that has been looked up. It means nothing outside this process.
func (r *Request) Literals() (hash uint64) {
	for i := range r.shape.Values {
		hash = 31*hash + maphash.Bytes(literalsSeed, r.shape.Values[i].Raw)
	}
	return hash
}

// isLimited reports whether a LIMIT has a say in what FOUND_ROWS() gives next.
func (r *Request) isLimited() bool {
	return sqltext.HasWord(r.sql, r.dialect, "LIMIT") && !sqltext.HasWord(r.sql, r.dialect, query.CalcFoundRows)
}
