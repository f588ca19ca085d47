package stats

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// makeNumbers makes a view of n from 1 to count, which is a multiple of 1,000.
func makeNumbers(t *testing.T, db *testdb.DB, count int) {
	t.Helper()
	values := make([]string, 1000)
	for i := range values {
		values[i] = fmt.Sprintf("(%d)", i)
	}
	db.Exec(t, "CREATE TABLE thousand (d INT PRIMARY KEY)", "INSERT INTO thousand VALUES "+strings.Join(values, ","),
		fmt.Sprintf("CREATE VIEW numbers AS SELECT STRAIGHT_JOIN 1 + 1000 * a.d + b.d AS n FROM thousand a, thousand b WHERE a.d < %d", count/1000))
}

func rowsRead(t *testing.T, loader *Loader) (rows float64) {
	t.Helper()
	if err := loader.sampled.Each("SHOW SESSION STATUS LIKE 'Handler_read%'", func(r backend.Row) {
		// The servers count reading their own temporary tables under rnd.
		if !strings.Contains(r.Text(0), "rnd") {
			rows += r.Number(1)
		}
	}); err != nil {
		t.Fatal(err)
	}
	return rows
}

func equalShare(table *Table, column, value string) float64 {
	return table.columnStats(column).Equal([]byte(value)).Share
}

func TestRareAndOrderedValues(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		t.Parallel()
		const rows = 150000
		makeNumbers(t, db, rows)
		db.Exec(t, `CREATE TABLE big (id INT PRIMARY KEY, periodic TINYINT, percent TINYINT, status VARCHAR(9),
				day DATE, customer INT, hole INT, kind CHAR(1), subkind CHAR(1))`,
			`INSERT INTO big SELECT n, n % 150 = 7, CRC32(n) % 100 = 0, IF(n > 149250, 'Pending', 'done'),
				'2021-01-01' + INTERVAL n DIV 100 DAY, IF(n % 10 = 0, 1, 2 + CRC32(n * 7) % 20000), NULLIF(n % 4, 0), n % 5, n % 5
				FROM numbers`,
			"CREATE TABLE small (id INT PRIMARY KEY, recalled TINYINT)",
			"INSERT INTO small SELECT n, n % 1000 = 137 FROM numbers WHERE n <= 20000")
		loader := newLoader(t, DefaultConfig(), reader(t, db))
		big := loader.Snapshot().Table(db.Database, "big")
		if read := rowsRead(t, loader); big.Stats.Coverage != Spread || read > rows*0.6 {
			t.Errorf("coverage %s from %.0f rows read", big.Stats.Coverage, read)
		}
		near(t, "rows", big.Stats.Rows, rows, 1.02)
		near(t, "a value whose period is the sampler's stride", equalShare(big, "periodic", "1"), 1.0/150, 1.1)
		near(t, "one in a hundred", equalShare(big, "percent", "1"), 0.01, 1.1)
		near(t, "a recent status", equalShare(big, "status", "PENDING"), 0.005, 1.05)
		near(t, "a hot key", equalShare(big, "customer", "1"), 0.1, 1.02)
		near(t, "another key", equalShare(big, "customer", "777"), 0.9/20000, 1.2)
		near(t, "customers", big.columnStats("customer").Distinct, 20000, 1.1)
		near(t, "days", big.columnStats("day").Distinct, 1500, 1.1)
		near(t, "NULLs", big.columnStats("hole").Null().Share, 0.25, 1.02)
		near(t, "the last month", big.columnStats("day").Range(Bound{Value: []byte("2025-01-10")}, Bound{}).Share, 0.0193, 1.1)
		if day, customer := big.columnStats("day").Correlation, big.columnStats("customer").Correlation; day < 0.99 || customer > 0.2 {
			t.Errorf("correlations are %v and %v", day, customer)
		}
		sample := big.Stats.Sample
		both := sample.Equal(big.ColumnIndex("kind"), []byte("1")).And(sample.Equal(big.ColumnIndex("subkind"), []byte("1")))
		near(t, "two filters that agree", sample.Share(both).Share, 0.2, 1.02)

		small := loader.Snapshot().Table(db.Database, "small")
		if e := small.columnStats("recalled").Equal([]byte("1")); small.Stats.Coverage != Whole || e.Share != 0.001 || e.High > 0.0011 {
			t.Errorf("a rare flag in a small table: %+v", e)
		}
	})
}

func TestEveryKindOfKey(t *testing.T) {
	const rows, sampleRows = 24000, 3000
	keys := []struct{ name, columns, values string }{
		{"gaps", "k BIGINT PRIMARY KEY", "IF(n > 12000, 1000000000000 + n * 1000, n)"},
		{"huge", "k BIGINT UNSIGNED PRIMARY KEY", "18446744073709000000 + n"},
		{"text", "k VARCHAR(30) PRIMARY KEY", "CONCAT('it''s\\\\', LPAD(n, 7, '0'))"},
		{"cyrillic", "k VARCHAR(30) PRIMARY KEY", "CONCAT(CONVERT(CHAR(1072 + n DIV 1000 USING ucs2) USING utf8mb4), LPAD(n, 7, '0'))"},
		{"bytes", "k BINARY(16) PRIMARY KEY", "UNHEX(CONCAT(LPAD(HEX(n * 9973), 12, '0'), LEFT(SHA2(n, 256), 20)))"},
		{"moment", "k DATETIME(3) PRIMARY KEY", "'2020-01-01' + INTERVAL n * n SECOND"},
		{"tenants", "k INT, j INT, PRIMARY KEY (k, j)", "n % 3, n"},
		{"groups", "k INT, j INT, PRIMARY KEY (k, j)", "n % 60, n"},
		{"secondary", "k INT, KEY (k)", "NULLIF(n * (n % 10 > 0), 0)"},
	}
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		t.Parallel()
		makeNumbers(t, db, rows)
		config := DefaultConfig()
		config.SampleRows = sampleRows
		loader := newLoader(t, config, reader(t, db))
		for _, key := range keys {
			db.Exec(t, fmt.Sprintf("CREATE TABLE `%s` (n INT, %s)", key.name, key.columns),
				fmt.Sprintf("INSERT INTO `%s` SELECT n, %s FROM numbers", key.name, key.values), "ANALYZE TABLE `"+key.name+"`")
			before := rowsRead(t, loader)
			table := loader.Snapshot().Table(db.Database, key.name)
			if read := rowsRead(t, loader) - before; table.Stats.Coverage != Spread || read > rows*0.6 {
				t.Errorf("%s: coverage %s from %.0f rows read", key.name, table.Stats.Coverage, read)
			}
			near(t, key.name+": the server's count of rows", table.Stats.Rows, rows, 2)
			near(t, key.name+": sampled rows", float64(table.Stats.Sampled), sampleRows, 1.1)
			for third := range 3 {
				from, to := strconv.Itoa(third*rows/3), strconv.Itoa((third+1)*rows/3)
				near(t, key.name+": from "+from, table.columnStats("n").Range(Bound{Value: []byte(from)}, Bound{Value: []byte(to)}).Share, 1.0/3, 1.3)
			}
		}
	})
}

func TestTableWithoutAnIndex(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		makeNumbers(t, db, 5000)
		db.Exec(t, "CREATE TABLE heap (n INT, late VARCHAR(5))", "INSERT INTO heap SELECT n, IF(n > 4000, 'yes', 'no') FROM numbers", "ANALYZE TABLE heap")
		config, login := DefaultConfig(), reader(t, db)
		config.SampleRows = 1000
		table := newLoader(t, config, login).Snapshot().Table(db.Database, "heap")
		if e := table.columnStats("late").Equal([]byte("yes")); table.Stats.Coverage != Head || e.High < 0.1 {
			t.Errorf("the head of a table is trusted: %s, %+v", table.Stats.Coverage, e)
		}
		if !db.AtLeast(t, 8, 0) {
			return
		}
		if db.Flavor == "mariadb" {
			testdb.Exec(t, db.Root, "SET STATEMENT histogram_type=JSON_HB FOR ANALYZE TABLE heap PERSISTENT FOR COLUMNS (late) INDEXES ()",
				"SET STATEMENT histogram_type=DOUBLE_PREC_HB FOR ANALYZE TABLE heap PERSISTENT FOR COLUMNS (n) INDEXES ()",
				"GRANT SELECT ON mysql.column_stats TO "+login.User)
		} else {
			db.Exec(t, "ANALYZE TABLE heap UPDATE HISTOGRAM ON n, late")
		}
		for _, config.SampleRows = range []int{1000, 0} {
			table = newLoader(t, config, login).Snapshot().Table(db.Database, "heap")
			near(t, "a value in the server's histogram", equalShare(table, "late", "yes"), 0.2, 1.05)
			near(t, "a range in it", table.columnStats("n").Range(Bound{Value: []byte("4500")}, Bound{}).Share, 0.1, 1.1)
		}
	})
}

func TestTheServersCardinalities(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		makeNumbers(t, db, 10000)
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY a (a), KEY b (b))", "INSERT INTO t SELECT n, n % 5000, n % 100 FROM numbers")
		analyses := []string{"ANALYZE TABLE t"}
		if db.Flavor == testdb.MariaDB {
			analyses = append(analyses, "ANALYZE TABLE t PERSISTENT FOR ALL")
		}
		config := DefaultConfig()
		config.SampleRows = 0
		for _, analysis := range analyses {
			testdb.Exec(t, db.Root, analysis)
			counts := newLoader(t, config, reader(t, db)).Snapshot().Table(db.Database, "t").Stats.Cardinality
			near(t, "pairs after "+analysis, counts["a"][0], 5000, 1.3) // InnoDB counts on a few pages.
			near(t, "hundreds after "+analysis, counts["b"][0], 100, 1.1)
		}
	})
}

func TestEveryTypeIsSampled(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		long := strings.Repeat("x", 100)
		cases := []struct{ kind, first, second, constant string }{
			{"BIGINT UNSIGNED", "18014398509481985", "18014398509481984", "18014398509481985"},
			{"DECIMAL(6,2)", "-1.5", "1.5", "-1.500"},
			{"DOUBLE", "1e-7", "2", "0.0000001"},
			{"BIT(9)", "257", "1", "257"},
			{"YEAR", "2024", "1999", "2024"},
			{"DATE", "'2024-02-29'", "'2024-03-01'", "20240229"},
			{"DATETIME(6)", "'2024-02-29 10:00:00.25'", "'2024-02-29 10:00:00'", "2024-02-29T10:00:00.250"},
			{"TIME", "'-100:00:01'", "'100:00:01'", "-100:00:01"},
			{"ENUM('b','a')", "'a'", "'b'", "A"},
			{"VARCHAR(9) CHARSET latin1", "'Été'", "'hiver'", "ete"},
			{"VARCHAR(9) COLLATE utf8mb4_bin", "'a'", "'A'", "a"},
			{"VARBINARY(9)", "0xFF00", "0xFF", "\xff\x00"},
			{"TEXT", "'" + long + "a'", "'" + long + "b'", long + "A"},
		}
		var columns, first, second []string
		for i, c := range cases {
			columns, first, second = append(columns, fmt.Sprintf("c%d %s", i, c.kind)), append(first, c.first), append(second, c.second)
		}
		db.Exec(t, "CREATE TABLE t (b BLOB, g POINT, "+strings.Join(columns, ",")+")", "CREATE TABLE vacant (a INT PRIMARY KEY)",
			fmt.Sprintf("INSERT INTO t VALUES ('12345678', NULL, %s), (NULL, NULL, %s), ('', NULL, %[2]s), ('', POINT(1, 1), %[2]s)",
				strings.Join(first, ","), strings.Join(second, ",")))
		snapshot := newLoader(t, DefaultConfig(), reader(t, db)).Snapshot()
		table := snapshot.Table(db.Database, "t")
		for i, c := range cases {
			matches := table.Stats.Sample.Equal(i+2, []byte(c.constant)).Count()
			if share := equalShare(table, fmt.Sprint("c", i), c.constant); share != 0.25 || matches != 1 {
				t.Errorf("%s: share %v and %d rows", c.kind, share, matches)
			}
		}
		if blob := table.Stats.Column(0); blob.NullShare != 0.25 || blob.Width != 2 || table.Stats.Column(1).NullShare != 0.75 {
			t.Errorf("the BLOB is %+v", blob)
		}
		if empty := snapshot.Table(db.Database, "vacant"); empty.Stats.Rows != 0 || !(equalShare(empty, "a", "1") <= 1) {
			t.Errorf("an empty table is %+v", empty.Stats)
		}
	})
}

func TestExclusions(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE people (id INT PRIMARY KEY, Card_No TEXT)", "INSERT INTO people VALUES (1, 'private')",
			"CREATE TABLE secrets (word TEXT)", "INSERT INTO secrets VALUES ('private')")
		config := DefaultConfig()
		config.Exclude = []string{"*.*.card_*", db.Database + ".secrets"}
		live := newLoader(t, config, reader(t, db)).Snapshot()
		people, secrets := live.Table(db.Database, "people"), live.Table(db.Database, "secrets")
		var file strings.Builder
		if err := NewSnapshot(live.Server(), people, secrets).Encode(&file); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(file.String(), "private") || people.Stats.Column(0) == nil || secrets.Stats.Sampled != 0 {
			t.Errorf("got %s", &file)
		}
	})
}

func TestStatisticsFollowTheTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		t.Parallel()
		makeNumbers(t, db, 2000)
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, flag INT)")
		config := quickConfig()
		config.ResampleAfter = config.RefreshInterval
		catalog := startCatalog(t, config, reader(t, db), db.Database)
		empty := catalog.sampled("t")
		db.Exec(t, "INSERT INTO t SELECT n, n % 100 = 0 FROM numbers")
		filled := catalog.await("t", "has its new rows", func(table *Table) bool { return table.Stats.Rows == 2000 })
		if filled.Definition != empty.Definition || filled.Stats.Version == empty.Stats.Version {
			t.Error("new rows must change the statistics' version and not the definition")
		}

		db.Exec(t, "UPDATE t SET flag = 1 WHERE id = 1")
		for range 3 {
			before := catalog.Status().SampledAt
			eventually(t, "it is sampled again", func() bool { return catalog.table("t") != nil && catalog.Status().SampledAt.After(before) })
		}
		if catalog.present("t") != filled {
			t.Error("one changed row replaced the statistics")
		}

		db.Exec(t, "UPDATE t SET flag = 1")
		catalog.await("t", "has its new values", func(table *Table) bool { return equalShare(table, "flag", "1") == 1 })
	})
}

func TestATableThatWasSampledDuringItsLoadIsSampledAgain(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		t.Parallel()
		makeNumbers(t, db, 1000)
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY) STATS_AUTO_RECALC=0")
		load, err := db.SQL.Begin()
		if err == nil {
			_, err = load.Exec("INSERT INTO t SELECT n FROM numbers")
		}
		if err != nil {
			t.Fatal(err)
		}
		catalog := startCatalog(t, quickConfig(), reader(t, db), db.Database)
		during := catalog.sampled("t").Stats.Rows
		if err := load.Commit(); err != nil || during != 0 {
			t.Fatalf("the sample had %v rows, and the commit gave %v", during, err)
		}
		catalog.await("t", "has its rows", func(table *Table) bool { return table.Stats.Rows == 1000 })
	})
}

func TestMemoryIsBounded(t *testing.T) {
	db := testdb.Shared(t, "mariadb").NewDB(t)
	makeNumbers(t, db, 5000)
	names := []string{"a", "b", "c", "d", "e"}
	for _, name := range names {
		db.Exec(t, "CREATE TABLE "+name+" (h CHAR(64))")
	}
	config := quickConfig()
	config.MemoryMB = 1
	catalog := startCatalog(t, config, reader(t, db), db.Database)
	// A table that nobody uses gives up everything first, so all are in use before any has rows.
	for _, name := range names {
		catalog.sampled(name)
	}
	for _, name := range names {
		db.Exec(t, "INSERT INTO "+name+" SELECT SHA2(n, 256) FROM numbers")
		catalog.await(name, "is sampled with its rows", func(table *Table) bool { return table.Stats != nil && table.Stats.Rows > 0 })
	}
	// The limit holds within each snapshot, and rows may move between two.
	var tables []*Table
	eventually(t, "one snapshot has them all", func() bool {
		snapshot := catalog.Snapshot()
		tables = nil
		for _, name := range names {
			if snapshot != nil && snapshot.Table(db.Database, name) != nil {
				tables = append(tables, snapshot.Table(db.Database, name))
			}
		}
		return len(tables) == len(names)
	})
	total, withRows := 0, 0
	for _, table := range tables {
		name, s := table.Name, table.Stats
		if total += s.size(); s.Sample != nil {
			withRows++
		}
		if s.Column(0) == nil {
			t.Errorf("%s lost its columns while rows could still go", name)
		}
	}
	if total > 1<<20 || withRows == 0 {
		t.Errorf("statistics take %d bytes, and %d tables kept rows", total, withRows)
	}
}

func TestSamplingUsesTheReplica(t *testing.T) {
	db := testdb.Shared(t, "mariadb").NewDB(t)
	db.Exec(t, "CREATE TABLE t (place TEXT)", "INSERT INTO t VALUES ('primary')")
	login, replica := reader(t, db), testdb.Private(t, "mariadb").NewDB(t)
	testdb.Exec(t, replica.Root, "CREATE DATABASE "+db.Database, "CREATE TABLE "+db.Database+".t AS SELECT 'replica' AS place",
		fmt.Sprintf("GRANT SELECT ON %s.* TO %s IDENTIFIED BY '%s'", db.Database, login.User, login.Password))
	config := quickConfig()
	config.Replica = replica.Addr
	if share := equalShare(startCatalog(t, config, login, db.Database).sampled("t"), "place", "replica"); share != 1 {
		t.Errorf("the replica's row has a share of %v", share)
	}
}
