package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/session"
)

var errNoAnswer = errors.New("the proxy's own connection gave no answer in time")

// inquiry is one call of Ask.
type inquiry struct {
	queries []string
	// reply has room for one, which is nil if the connection failed.
	reply chan []session.Answer
}

// Ask runs SHOW statements, all after the call has begun. It waits only
// briefly. All callers share one connection.
func (c *Watcher) Ask(queries []string) ([]session.Answer, error) {
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	asked := inquiry{queries: queries, reply: make(chan []session.Answer, 1)}
	select {
	case c.inquiries <- asked:
	case <-timeout.C:
		return nil, errNoAnswer
	}
	select {
	case answers := <-asked.reply:
		if answers != nil {
			return answers, nil
		}
	case <-timeout.C:
	}
	return nil, errNoAnswer
}

// answerInquiries works in rounds. Each takes all who are waiting and runs a
// query once for all of them, so the work does not grow with their number.
func (c *Watcher) answerInquiries(ctx context.Context) {
	var b *Reader
	disconnect := func() {
		if b != nil {
			b.Account.Quit()
			b = nil
		}
	}
	defer disconnect()
	for {
		var round []inquiry
		select {
		case <-ctx.Done():
			return
		// The watcher has a new connection, for the sake of new grants or a new server.
		case <-c.reconnected:
			disconnect()
			continue
		case first := <-c.inquiries:
			round = c.waitingInquiries(first)
		}
		known := map[string]session.Answer{}
		for _, asked := range round {
			var answers []session.Answer
			err := backend.Survive(c.log, func() (err error) {
				if b == nil {
					b, err = Connect(ctx, c.login)
				}
				if err == nil {
					answers, err = b.answer(asked.queries, known)
				}
				return err
			})
			if asked.reply <- answers; err != nil {
				disconnect()
				break // The rest give up by themselves.
			}
		}
	}
}

func (c *Watcher) waitingInquiries(first inquiry) []inquiry {
	for round := []inquiry{first}; ; {
		select {
		case next := <-c.inquiries:
			round = append(round, next)
		default:
			return round
		}
	}
}

// Ask is Watcher.Ask on the reader's own connection.
func (b *Reader) Ask(queries []string) ([]session.Answer, error) {
	return b.answer(queries, map[string]session.Answer{})
}

// answer runs the queries that are not known yet.
func (b *Reader) answer(queries []string, known map[string]session.Answer) ([]session.Answer, error) {
	answers := make([]session.Answer, len(queries))
	for i, query := range queries {
		if _, done := known[query]; !done {
			rows, err := b.query(query)
			if refusal, refused := errors.AsType[*session.ServerError](err); refused {
				known[query] = session.Answer{Refusal: refusal}
			} else if err != nil {
				return nil, err
			} else {
				known[query] = session.Answer{Rows: rows.Values}
			}
		}
		answers[i] = known[query]
	}
	return answers, b.Target("")
}

func (b *Reader) query(query string) (*session.Rows, error) {
	keyspace, sql := session.CutKeyspace(query)
	if err := b.Target(keyspace); err != nil {
		return nil, err
	}
	return b.Account.Query([]byte(sql))
}
