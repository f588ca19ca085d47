package cost

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

func estimateOf(t *testing.T, server engine.Server, sql string) Estimate {
	t.Helper()
	report, err := New(testCatalog(server), DefaultConfig()).Hint(bindTest(t, server, sql), nil, false)
	if err != nil {
		t.Fatal(err)
	}
	return report.Estimate
}

// The rows wanted follow from how testTables is made.
func TestRows(t *testing.T) {
	const join = "SELECT 1 FROM customer c JOIN sale s ON s.customer = c.id"
	for sql, want := range map[string]float64{
		"SELECT 1 FROM sale WHERE status = 'open'":                                     200,
		"SELECT 1 FROM sale WHERE status <> 'open'":                                    19800,
		"SELECT 1 FROM sale WHERE id > 100 AND id <= 600":                              500,
		"SELECT 1 FROM sale WHERE day < DATE '2020-01-01' + INTERVAL 50 DAY":           1000,
		"SELECT 1 FROM sale WHERE day > (SELECT MAX(day) - INTERVAL 20 DAY FROM sale)": 400,
		"SELECT 1 FROM sale WHERE YEAR(day) = 2021":                                    7300,
		"SELECT 1 FROM sale WHERE id < 10 * 30 - 100":                                  200,
		"SELECT 1 FROM customer WHERE city IN (1, 2, 3)":                               120,
		"SELECT 1 FROM customer WHERE city NOT IN (1, 2, 3)":                           1880,
		"SELECT 1 FROM customer WHERE name LIKE 'b%'":                                  100,
		"SELECT 1 FROM customer WHERE name LIKE '%7'":                                  200,
		"SELECT 1 FROM customer WHERE phone IS NULL":                                   500,
		"SELECT 1 FROM customer WHERE NOT (phone IS NULL OR region = 1)":               1300,
		"SELECT 1 FROM customer WHERE city = 13 AND region = 3":                        40,
		"SELECT 1 FROM customer WHERE city = 13 OR region = 3":                         200,
		"SELECT 1 FROM customer WHERE city = region":                                   400,
		join:                             20000,
		join + " WHERE c.id = 1":         4000,
		join + " WHERE c.name = 'b0001'": 4000,
		"SELECT 1 FROM product p JOIN sale s ON s.product = p.id WHERE recalled = 1":                 80,
		"SELECT 1 FROM product p JOIN sale s ON s.product = p.id WHERE p.id BETWEEN 101 AND 200":     2000,
		join + " JOIN product p ON p.id = s.product WHERE p.recalled = 1":                            80,
		join + " WHERE c.flagged = 1 OR s.status = 'open'":                                           280,
		"SELECT 1 FROM sale a JOIN sale b ON a.customer = b.customer":                                16.4e6,
		"SELECT 1 FROM sale s LEFT JOIN customer c ON c.id = s.customer AND c.city = 1":              20000,
		"SELECT 1 FROM sale s LEFT JOIN product p ON p.id = s.product WHERE p.brand = 1":             200,
		"SELECT 1 FROM customer WHERE id IN (SELECT customer FROM sale)":                             1000,
		"SELECT 1 FROM customer c WHERE NOT EXISTS (SELECT 1 FROM sale WHERE customer = c.id)":       1000,
		"SELECT city, COUNT(*) FROM customer GROUP BY city":                                          50,
		"SELECT DISTINCT brand FROM sale s JOIN product p ON p.id = s.product":                       100,
		"SELECT id FROM customer UNION ALL SELECT id FROM product":                                   3000,
		"SELECT city FROM customer UNION SELECT region FROM customer":                                50,
		"SELECT * FROM (SELECT product, COUNT(*) FROM sale GROUP BY product) t WHERE product <= 100": 100,
		"SELECT * FROM (SELECT id FROM sale LIMIT 300) t JOIN sale s ON s.id = t.id":                 300,
		"SELECT SQL_CALC_FOUND_ROWS id FROM sale LIMIT 50":                                           50,
		"SELECT id FROM sale LIMIT 50 OFFSET 19980":                                                  20,
	} {
		for _, server := range []engine.Server{mysql84, mariaDB, mysql57} {
			const tolerance = 1.4
			if e := estimateOf(t, server, sql); e.Missing != "" || e.Rows > want*tolerance || e.Rows < want/tolerance {
				t.Errorf("%v: %s: %.0f rows, lacking %q; want about %.0f", server, sql, e.Rows, e.Missing, want)
			}
		}
	}
}

func TestWhatEachServerDoesItself(t *testing.T) {
	const (
		totals = "(SELECT customer, SUM(amount) AS spent FROM sale GROUP BY customer) t"
		both   = "SELECT id, product FROM sale UNION ALL SELECT id, product FROM sale"
	)
	for _, c := range []struct {
		sql string
		// quick names the servers on which it takes a fraction of a scan of sale.
		quick string
	}{
		{"SELECT * FROM (SELECT * FROM sale) t WHERE id = 5", "5.7 8.4 maria"},
		{"SELECT * FROM " + totals + " WHERE customer = 50", "8.4 maria"},
		{"SELECT * FROM " + totals + " WHERE spent = 50", ""},
		{"SELECT * FROM " + totals + " WHERE customer = (SELECT MAX(id) FROM product)", ""},
		{"SELECT spent FROM customer c JOIN " + totals + " ON t.customer = c.id WHERE c.id = 50", "maria"},
		{"SELECT spent FROM customer c JOIN " + totals + " ON t.customer = c.id WHERE c.name = 'k0050'", "maria"},
		{"SELECT c.id FROM (SELECT id FROM customer WHERE id < 9) c LEFT JOIN " + totals + " ON t.customer = c.id", "maria"},
		{"SELECT customer, SUM(amount) FROM sale GROUP BY customer HAVING customer = 50", "maria"},
		{"SELECT * FROM (" + both + ") u WHERE product = 5", "8.4 maria"},
		{"WITH u AS (" + both + ") SELECT 1 FROM u a, u b WHERE a.id = 5 AND b.id = 6", "maria"},
		{both + " LIMIT 5", "8.4"},
		{"SELECT 1 FROM product WHERE id < 9 AND id IN (SELECT product FROM sale GROUP BY product HAVING SUM(amount) > 9)", "maria"},
		{"SELECT * FROM sale ORDER BY day DESC, id DESC LIMIT 10", "5.7 8.4 maria"},
		{"SELECT * FROM sale ORDER BY day DESC, id LIMIT 10", ""},
		{"SELECT SQL_CALC_FOUND_ROWS * FROM sale ORDER BY day DESC, id DESC LIMIT 10", ""},
		{"SELECT * FROM sale ORDER BY day LIMIT 10 OFFSET 15000", ""},
		{"SELECT MAX(day) FROM sale", "5.7 8.4 maria"},
		{"SELECT MAX(amount) FROM sale", ""},
		{"SELECT * FROM sale WHERE day = '2020-05-05' OR product = 7", "5.7 8.4 maria"},
		{"SELECT * FROM sale WHERE day = '2020-05-05' OR amount = 7", ""},
		{"SELECT * FROM sale WHERE DATE(day) = '2020-05-05'", ""},
		{"SELECT 1 FROM sale s, product p WHERE s.product = p.id AND p.id = 1 OR s.product = p.id AND p.id = 2", "5.7 8.4 maria"},
		{"SELECT 1 FROM product p WHERE id < 9 AND id IN (SELECT product FROM sale UNION SELECT customer FROM sale)", "5.7 8.4 maria"},
		{"SELECT 1 FROM product p WHERE id < 9 AND id IN (SELECT * FROM (SELECT product FROM sale UNION SELECT customer FROM sale) u)", ""},
	} {
		for name, server := range map[string]engine.Server{"5.7": mysql57, "8.4": mysql84, "maria": mariaDB} {
			scan := estimateOf(t, server, "SELECT SUM(amount) FROM sale").Cost
			cost := estimateOf(t, server, c.sql).Cost
			if quick := strings.Contains(c.quick, name); quick && cost > scan/5 || !quick && cost < scan/3 {
				t.Errorf("%s: %s costs %.0f beside a scan's %.0f; want quick = %v", name, c.sql, cost, scan, quick)
			}
		}
	}
}

func TestOddStatementsGetFiniteEstimates(t *testing.T) {
	for _, sql := range []string{
		"SELECT 1 FROM DUAL WHERE EXISTS (SELECT 1 FROM sale)",
		"SELECT * FROM (SELECT 1 AS a) t JOIN sale s ON s.id = t.a LEFT JOIN (SELECT 2 AS b) u ON TRUE",
		"SELECT * FROM nothing n JOIN sale s ON s.customer = n.customer WHERE n.id > 5 ORDER BY n.id LIMIT 0",
		"SELECT customer, COUNT(DISTINCT id) FROM nothing GROUP BY customer WITH ROLLUP",
		"SELECT * FROM sale s JOIN product p ON p.id = s.product WHERE s.id = NULL OR p.id IN (NULL) OR s.day BETWEEN NULL AND 'x'",
		"SELECT * FROM sale s JOIN product p ON p.id = s.product WHERE s.id > 1e308 * 10 AND s.id < 1 / 0 AND s.day > 'x' + INTERVAL 1e30 DAY",
		"SELECT * FROM sale s JOIN product p ON p.id = s.product WHERE 1 = 0 LIMIT 18446744073709551615 OFFSET 18446744073709551615",
		"SELECT * FROM sale s JOIN product p ON p.id = s.product WHERE s.id = 1 AND p.id = 2 AND s.product <> p.id",
		"SELECT * FROM customer c LEFT JOIN (sale s JOIN product p ON p.id = s.product) ON p.brand = c.city AND s.customer = c.id",
		"SELECT * FROM customer c LEFT JOIN (sale s LEFT JOIN product p ON p.id = s.product) ON s.customer = c.id WHERE p.id IS NULL",
		"SELECT * FROM product p WHERE (id, brand) IN (SELECT product, amount FROM sale) AND id NOT IN (SELECT 1) AND id > ALL (SELECT id FROM nothing)",
		"SELECT * FROM product p WHERE EXISTS (SELECT COUNT(*) FROM sale WHERE product = p.id) OR EXISTS (SELECT id FROM sale WHERE id = p.id UNION SELECT 1)",
		"SELECT * FROM product p WHERE EXISTS (SELECT 1 FROM sale s WHERE s.product = p.id AND s.customer IN (SELECT id FROM customer WHERE city = p.brand)) AND id < 9",
		"SELECT * FROM product p WHERE id IN (SELECT p.id FROM sale) AND id < 3",
		"SELECT * FROM product p WHERE id IN (SELECT p.brand FROM sale) AND brand = 3",
		"SELECT * FROM product p WHERE id IN (SELECT amount + p.id FROM sale WHERE product = p.id) AND id = 3",
		"SELECT * FROM (SELECT id, RANK() OVER (PARTITION BY brand ORDER BY id) AS r, brand FROM product) t WHERE r = 1 AND brand = 2",
		"SELECT id FROM product INTERSECT SELECT id FROM sale EXCEPT SELECT id FROM nothing ORDER BY 1 LIMIT 3",
		"SELECT DISTINCT 1, name LIKE '' FROM customer WHERE name LIKE '' OR name LIKE '%' OR NOT name LIKE '_' ORDER BY 2",
	} {
		for _, server := range []engine.Server{mysql84, mariaDB} {
			for _, explain := range []Explain{nil, explains(goodOrder), explains("1 SIMPLE")} {
				report, err := New(testCatalog(server), DefaultConfig()).Thorough().Hint(bindTest(t, server, sql), explain, explain == nil)
				e := report.Estimate
				if sum := e.Rows + e.Cost + e.Hinted + e.Least + e.Most; err != nil || e.Missing != "" || math.IsInf(sum, 0) || !(sum > 0) {
					t.Errorf("%v: %s: %+v, %v", server, sql, e, err)
				}
			}
		}
	}
}

func TestMissingStatisticsDecideNothing(t *testing.T) {
	model := New(testCatalog(mysql84), DefaultConfig())
	statement := bindTest(t, mysql84, "SELECT 1 FROM sale s JOIN unknown u ON u.customer = s.customer")
	report, err := model.Hint(statement, nil, true)
	if err != nil || report.Missing != "statistics of d.unknown" || len(report.Hints) > 0 {
		t.Errorf("got %+v, %v", report, err)
	}
	if model.Beats(report.Estimate, Estimate{Hinted: 1e12, Least: 1e12, Most: 1e12}) {
		t.Error("a guess beats an estimate")
	}
}

func TestDoubtWidensTheMargin(t *testing.T) {
	model := New(testCatalog(mysql84), DefaultConfig())
	const join = "SELECT SUM(amount) FROM product p JOIN sale s ON s.product = p.id WHERE "
	known, guessed := estimateOf(t, mysql84, join+"p.brand = 5"), estimateOf(t, mysql84, join+"p.brand % 100 = 5")
	twice := func(e Estimate) Estimate {
		return Estimate{Hinted: 2.2 * e.Hinted, Least: 2.2 * e.Hinted, Most: 2.2 * e.Hinted}
	}
	if !model.Beats(known, twice(known)) || model.Beats(guessed, twice(guessed)) {
		t.Errorf("half the cost must do for %+v, and not for %+v", known, guessed)
	}
}

func TestBands(t *testing.T) {
	const join = "SELECT amount FROM customer c JOIN sale s ON s.customer = c.id WHERE "
	for _, c := range []struct {
		shape, planned, same, other string
	}{
		{join + "c.flagged = ?", "1", "1", "0"},
		{join + "c.id = ?", "50", "777", "1"},
		{join + "c.name = ?", "'k0050'", "'c0002'", "'b0001'"},
		{join + "s.day < ?", "'2022-01-01'", "'2022-03-01'", "'2020-01-20'"},
		{join + "c.name LIKE ?", "'b%'", "'c%'", "'%b'"},
		{join + "amount > 1 ORDER BY day LIMIT ?", "1", "12", "5000"},
		{"SELECT amount FROM sale WHERE customer = ?", "50", "5000", "1"},
	} {
		with := func(value string) string { return strings.Replace(c.shape, "?", value, 1) }
		statement := bindTest(t, mysql84, with(c.planned))
		if _, err := New(testCatalog(mysql84), DefaultConfig()).Hint(statement, nil, false); err != nil {
			t.Fatal(err)
		}
		program := statement.Literals.Program()
		for value, want := range map[string]bool{c.same: true, c.other: false} {
			values := shapeOf(with(value)).Values
			var memo query.BandMemo
			serves := false
			allocations := testing.AllocsPerRun(10, func() {
				memo.Reset()
				_, serves = program.Run(values, &memo)
			})
			if serves != want || allocations > 0 {
				t.Errorf("%s planned for %s: serves %s = %v with %v allocations", c.shape, c.planned, value, serves, allocations)
			}
		}
	}
}

// A derived table's size sets the bounds of the bands on it, and follows another literal.
func TestADecisionServesItsOwnCallAfterAnotherWasTried(t *testing.T) {
	var calls []sqltext.Values
	var programs []query.Program
	for _, ids := range []int{3000, 7000} {
		for _, products := range []int{20, 30, 60, 100, 200} {
			sql := fmt.Sprintf("SELECT * FROM (SELECT * FROM sale WHERE id < %d LIMIT 99999) t WHERE product < %d", ids, products)
			statement := bindTest(t, mysql84, sql)
			New(testCatalog(mysql84), DefaultConfig()).Estimate(statement)
			calls, programs = append(calls, shapeOf(sql).Values), append(programs, statement.Literals.Program())
		}
	}
	for own, values := range calls {
		for other, tried := range programs {
			var memo query.BandMemo
			tried.Run(values, &memo)
			if _, serves := programs[own].Run(values, &memo); !serves {
				t.Errorf("decision %d does not serve its call after decision %d", own, other)
			}
		}
	}
}

func TestKeyLookUpHasNoBand(t *testing.T) {
	statement := bindTest(t, mysql84, "SELECT * FROM customer WHERE id = 5")
	explain := func(*query.Statement) (*session.Rows, error) { panic("asked for a plan") }
	if _, err := New(testCatalog(mysql84), DefaultConfig()).Hint(statement, explain, false); err != nil || statement.Literals.Program().BandName() != "" {
		t.Errorf("bands %v, error %v", statement.Literals.Program().BandName(), err)
	}
}

func TestHotKeys(t *testing.T) {
	sale := testTables()[2]
	if hot := HotKeys(sale, sale.ColumnIndex("customer")); len(hot) != 1 || hot[0].Value != "1" {
		t.Errorf("customer: %v", hot)
	}
	if hot := HotKeys(sale, sale.ColumnIndex("amount")); len(hot) != 0 {
		t.Errorf("amount: %v", hot)
	}
}
