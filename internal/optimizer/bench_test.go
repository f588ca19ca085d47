package optimizer_test

import (
	"slices"
	"testing"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testdb"
)

// rememberingConn repeats a real server's answers, so that round trips stay out of the times.
type rememberingConn struct {
	*countingConn
	columns map[string][]session.Column
	rows    map[string]*session.Rows
}

func remembered[T any](answers map[string]T, sql []byte, ask func([]byte) (T, error)) (T, error) {
	if answer, ok := answers[string(sql)]; ok {
		return answer, nil
	}
	answer, err := ask(sql)
	if err == nil {
		answers[string(sql)] = answer
	}
	return answer, err
}

func (c *rememberingConn) Describe(sql []byte) ([]session.Column, error) {
	return remembered(c.columns, sql, c.Conn.Describe)
}

func (c *rememberingConn) Query(sql []byte) (*session.Rows, error) {
	return remembered(c.rows, sql, c.Conn.Query)
}

func BenchmarkDecide(b *testing.B) {
	db := testdb.Shared(b, "mysql").NewDB(b)
	db.LoadShop(b)
	r := newRig(b, db, optimizer.DefaultSettings(), "customer", "orders", "lineitem", "product", "category", "nation", "web_site", "web_sales", "store_sales")
	conn := &rememberingConn{r.conn, map[string][]session.Column{}, map[string]*session.Rows{}}
	queries := workload.Queries()
	for _, name := range []string{"control_pk", "limit_union_indexed", "distinct_n1_join", "order_recall_4", "order_star_6", "eager_category"} {
		sql := []byte(queries[slices.IndexFunc(queries, func(q workload.Query) bool { return q.Name == name })].SQL)
		b.Run("hit/"+name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				r.request.Reset(sql, sqltext.Dialect{}, nil)
				if decision, hit := r.Decide(&r.request, conn); decision.Chosen() != nil {
					decision.Chosen().Admit(&r.request, conn, !hit)
				}
			}
		})
		b.Run("miss/"+name, func(b *testing.B) {
			settings := optimizer.DefaultSettings()
			settings.Limits.CacheBytes = 1 << 20
			b.ReportAllocs()
			for b.Loop() {
				r.Configure(settings)
				r.request.Reset(sql, sqltext.Dialect{}, nil)
				r.Decide(&r.request, conn)
			}
		})
	}
}
