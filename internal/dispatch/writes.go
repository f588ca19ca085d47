package dispatch

import (
	"hash/maphash"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/proxy"
)

// digests remembers the digest of each spelling of a statement that the
// optimizer never sees. A newcomer takes the place of whichever had its slot.
type digests [4096]atomic.Pointer[knownDigest]

type knownDigest struct {
	hash   uint64
	digest string
}

var digestSeed = maphash.MakeSeed()

// countRelayed enters a write, or a SELECT that was not Eligible, in its shape's
// account. The client has its answer by now, and a known spelling allocates nothing.
func (a *adviser) countRelayed(s *proxy.Statement, outcome *proxy.Outcome) {
	if shape := a.relayedShape(s, outcome.Backend); shape != nil {
		reason := s.Ineligible
		if reason == "" {
			reason = registry.ReasonWrite
		}
		shape.Count(registry.Call{
			Outcome: registry.Relayed, Reason: reason, Backend: outcome.Backend, Failed: outcome.ErrorCode != 0,
			Malformed: outcome.ErrorCode == mysql.ER_PARSE_ERROR || outcome.ErrorCode == mysql.ER_SYNTAX_ERROR,
		})
		a.observe(shape, s, outcome)
	}
}

// relayedShape returns nil for a statement that gets no account.
func (a *adviser) relayedShape(s *proxy.Statement, took time.Duration) *registry.Shape {
	// A long text is read only if that takes a small part of the server's own time.
	const short, timePerByte = 4 << 10, time.Microsecond
	if a.registry.Mode() == registry.Passthrough || s.Ineligible == "" && !sqltext.IsWrite(s.SQL, s.Dialect) {
		return nil
	}
	sql, database, lexed := sqltext.WithoutRows(s.SQL, s.Dialect), a.conn.LastDatabase(), &a.relayed
	if len(sql) > short {
		if took < time.Duration(len(sql))*timePerByte {
			return nil
		}
		lexed = new(sqltext.Lexed) // An idle connection must not keep its buffers.
	}
	lexed.Read(sql, s.Dialect, nil)
	lexed.SQL = nil
	clear(lexed.Values) // They point into the relay's buffer.
	hash := maphash.Bytes(digestSeed, lexed.Key) + maphash.String(digestSeed, database)
	slot := &a.digests[hash%uint64(len(a.digests))]
	known := slot.Load()
	if known == nil || known.hash != hash {
		known = &knownDigest{hash, sqltext.Digest(database, sql, s.Dialect)}
		slot.Store(known)
	}
	if shape := a.registry.Find(known.digest); shape != nil && shape.Text() != "" {
		return shape
	}
	text := sqltext.Redact(sql, s.Dialect)
	if len(sql) < len(s.SQL) {
		text += " ..."
	}
	return a.registry.Open(registry.Identity{Digest: known.digest, Database: database, Text: text})
}
