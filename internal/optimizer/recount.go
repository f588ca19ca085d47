package optimizer

import (
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/rewrite"
)

// Counts holds the rows that were counted for one call, by a hash of the counting statement.
type Counts map[uint64]float64

// Recount is Survey with the rivals that real numbers of rows give, and without
// the server's plan. It spends no more than the allowance on counting, and adds to known.
func (l Lab) Recount(steps []rewrite.Step, known Counts, allowance time.Duration, look func(Survey)) error {
	return l.run(func(p *planning) error {
		variant, err := rewrite.Replay(p.original, steps, p.options)
		if err != nil {
			return Objection(err.Error())
		}
		c, survey := &counter{planning: p, known: known, left: allowance}, Survey{Statement: variant.Statement, Config: p.Cost}
		survey.Rivals, _ = p.model.Recount(survey.Statement, p.explain, c.count) // There are other moves, and run reports a fault.
		look(survey)
		return nil
	})
}

type counter struct {
	*planning
	known Counts
	left  time.Duration
}

func (c *counter) count(statement *query.Statement) (rows float64, ok bool) {
	template, err := statement.Print()
	if err != nil {
		return 0, false
	}
	text := template.Fill(nil, statement.Literals.Peek().AsLiterals(c.request.dialect))
	key := xxhash.Sum64(text)
	// To the servers, a limit that rounds to 0 is none.
	if rows, ok = c.known[key]; ok || c.left < time.Millisecond {
		return rows, ok
	}
	start := time.Now()
	answer, err := c.conn.Query([]byte(statement.Server.SelectWithin(c.left) + " * FROM (" + string(text) + ") counted"))
	if c.left -= time.Since(start); err != nil || len(answer.Values) != 1 {
		c.left = 0
		return 0, false
	}
	if rows, err = strconv.ParseFloat(answer.Values[0][0], 64); err == nil {
		c.known[key] = rows
	}
	return rows, err == nil
}
