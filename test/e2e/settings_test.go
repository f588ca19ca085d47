package e2e_test

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/test/difftest/answer"
)

// inRewriteMode runs body before a proxy that goes by its estimates, and before one that takes every rewrite.
func inRewriteMode(t *testing.T, db *testdb.DB, body func(t *testing.T, r *rig)) {
	t.Helper()
	t.Run("estimated", func(t *testing.T) { body(t, serve(t, db, "--mode", "rewrite")) })
	t.Run("forced", func(t *testing.T) { body(t, serve(t, db, "--mode", "rewrite", "--force")) })
}

// leftAlone requires one answer from both, and that no rewritten text gave it.
func (p *pair) leftAlone(sql string) {
	p.Helper()
	before := p.rig.rewrites(p.T)
	p.same(sql)
	p.exec("DO 0")
	if p.rig.rewrites(p.T) != before {
		p.Errorf("%s was rewritten", sql)
	}
}

func TestAViewsConstantsKeepTheirCollation(t *testing.T) {
	const first = "SELECT channel, id FROM sales ORDER BY channel, id LIMIT 1"
	db := testdb.Shared(t, testdb.MySQL).NewDB(t)
	if !db.AtLeast(t, 8, 0) {
		t.Skip("the server has one default collation")
	}
	db.Exec(t, schema...)
	db.Exec(t, "SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci",
		"CREATE VIEW sales AS SELECT 'web_shop' AS channel, id FROM t UNION ALL SELECT 'webapp', id FROM u",
		"CREATE VIEW marked AS SELECT _utf8mb4'web_shop' AS channel, id FROM t UNION ALL SELECT _utf8mb4'webapp', id FROM u")
	db.Exec(t, "INSERT INTO u (id) SELECT 100 + a.id * 1000 + b.id * 100 + c.id * 10 + d.id FROM t a, t b, t c, t d")
	db.Analyze(t)
	inRewriteMode(t, db, func(t *testing.T, r *rig) {
		p := r.connect(t)
		p.rewritten(first)
		p.exec("SET default_collation_for_utf8mb4 = utf8mb4_general_ci")
		for _, collation := range []string{"utf8mb4_general_ci", "utf8mb4_0900_ai_ci"} {
			p.exec("SET collation_connection = " + collation)
			if got := p.same(first).Rows[0][0]; got != "web_shop" {
				t.Errorf("under %s the server's first row is %s", collation, got)
			}
			p.same("SELECT channel, id FROM marked ORDER BY channel, id LIMIT 1")
		}
		p.rewritten(first)
	})
}

func TestASessionThatTheServerGuardsIsLeftAlone(t *testing.T) {
	const joined = "SELECT DISTINCT t.id, t.a FROM t LEFT JOIN u ON u.a = t.a"
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Analyze(t)
		guards := map[string]string{"max_join_size": "9", "max_sort_length": "64", "sql_buffer_result": "1", "session_track_transaction_info": "STATE"}
		switch {
		case db.Flavor == testdb.MariaDB:
			guards["max_session_mem_used"], guards["tmp_disk_table_size"], guards["system_versioning_asof"] = "8000000", "100000", "'2020-01-01'"
		case db.AtLeast(t, 8, 0):
			testdb.Exec(t, db.Root, "GRANT SESSION_VARIABLES_ADMIN ON *.* TO "+db.User)
			guards["connection_memory_limit"], guards["parser_max_mem_size"] = "8000000", "10000000"
		}
		inRewriteMode(t, db, func(t *testing.T, r *rig) {
			for name, value := range guards {
				t.Run(name, func(t *testing.T) {
					p := r.connect(t)
					p.rewritten(distinctOnKey)
					execute := p.prepare(distinctOnKey + " WHERE id > ?")
					execute(answer.Int(0))
					p.exec("SET " + name + " = " + value)
					p.leftAlone(distinctOnKey)
					p.leftAlone(joined)
					if name == "max_join_size" {
						p.refused(joined)
					}
					before := r.rewrites(t)
					execute(answer.Int(0))
					if p.exec("SET " + name + " = DEFAULT"); r.rewrites(t) != before {
						t.Error("a prepared statement was rewritten")
					}
					p.rewritten(distinctOnKey)
				})
			}
		})
	})
}

func TestTheRewriterPluginSeesTheClientsText(t *testing.T) {
	db := testdb.Private(t, testdb.MySQL).NewDB(t)
	if !db.AtLeast(t, 8, 0) {
		t.Skip("the package of MySQL 5.7 does not find its plugins")
	}
	db.Exec(t, schema...)
	testdb.Exec(t, db.Root, "CREATE DATABASE query_rewrite",
		`CREATE TABLE query_rewrite.rewrite_rules (id INT AUTO_INCREMENT PRIMARY KEY, pattern VARCHAR(5000) NOT NULL, pattern_database VARCHAR(20),
			replacement VARCHAR(5000) NOT NULL, enabled ENUM('YES','NO') NOT NULL DEFAULT 'YES', message VARCHAR(1000),
			pattern_digest VARCHAR(64), normalized_pattern VARCHAR(100)) CHARSET utf8mb4 COLLATE utf8mb4_bin`,
		"INSERT INTO query_rewrite.rewrite_rules (pattern, pattern_database, replacement) VALUES ('"+distinctOnKey+"', DATABASE(), 'SELECT id, a FROM t WHERE id = 1')")
	r := serve(t, db, "--mode", "rewrite", "--force")
	first, second := r.connect(t), r.connect(t)
	first.rewritten(distinctOnKey)
	second.rewritten(distinctOnKey)
	testdb.Exec(t, db.Root, "INSTALL PLUGIN rewriter SONAME 'rewriter.so'", "CREATE FUNCTION load_rewrite_rules RETURNS STRING SONAME 'rewriter.so'")
	time.Sleep(150 * time.Millisecond) // How long open connections may take to hear of a plugin.
	testdb.Rows(t, db.Root, "SELECT load_rewrite_rules()")
	for _, p := range []*pair{first, second, r.connect(t)} {
		if rows := p.same(distinctOnKey).Rows; len(rows) != 1 {
			t.Errorf("the plugin's rule gave %d rows", len(rows))
		}
	}
}

func TestFoundRowsFollowsASortedUnion(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		inRewriteMode(t, db, func(t *testing.T, r *rig) {
			// Each has a shape of its own, since a shape is left alone once its count has been read.
			for order, readers := range map[string][]string{
				"1":      {"SET @y = 1", "SELECT FOUND_ROWS()"},
				"1 DESC": {"SET @x = FOUND_ROWS()", "SELECT @x"},
			} {
				p, sql := r.connect(t), "SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY "+order+" LIMIT 2 OFFSET 1"
				p.rewritten(sql)
				for range 2 {
					p.same(sql)
					p.exec(readers[0])
					p.same(readers[1])
				}
				p.leftAlone(sql)
			}
		})
	})
}

// MariaDB and MySQL 5.7 count the total that the rewritten text's HAVING drops.
func TestFoundRowsFollowsGroupsOfAConstant(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		const sql = "SELECT k, COUNT(*) FROM (SELECT DISTINCT 1.5 k, a FROM t) x WHERE 1 = 0 GROUP BY k"
		p.rewritten(sql)
		p.same(sql)
		p.same("SELECT FOUND_ROWS()")
	})
}
