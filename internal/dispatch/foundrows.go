package dispatch

import (
	"sync"
	"sync/atomic"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/sqltext"
)

const reasonFoundRows = "found_rows_follows"

// countedShapes holds the shapes after which a client has called FOUND_ROWS().
// Without SQL_CALC_FOUND_ROWS, that counts the rows which a LIMIT skipped, so a
// rule that moves the LIMIT changes it, and no comparison of answers can tell.
type countedShapes struct {
	digests sync.Map
	size    atomic.Int64
}

func (c *countedShapes) has(digest string) bool {
	_, found := c.digests.Load(digest)
	return found
}

func (c *countedShapes) add(digest string, limit int) {
	if !c.has(digest) && c.size.Add(1) <= int64(limit) {
		c.digests.Store(digest, struct{}{})
	}
}

func mayChangeFoundRows(decision *optimizer.Decision) bool {
	for _, plan := range decision.Plans {
		if len(plan.Rules) > 0 {
			return hasWord([]byte(decision.Text), sqltext.Dialect{}, "LIMIT")
		}
	}
	return false
}

// noteFoundRows looks at a statement that follows one whose LIMIT may move.
func (a *adviser) noteFoundRows(sql []byte, dialect sqltext.Dialect, isSelect bool) {
	if hasWord(sql, dialect, "FOUND_ROWS") {
		a.counted.add(a.lastLimited, a.config.MaxShapes)
	}
	if isSelect {
		a.lastLimited = ""
	}
}

func hasWord(sql []byte, dialect sqltext.Dialect, word string) bool {
	scanner := sqltext.NewScanner(sql, dialect)
	for token := scanner.Next(); token.Kind != sqltext.End; token = scanner.Next() {
		if token.Is(sql, word) {
			return true
		}
	}
	return false
}
