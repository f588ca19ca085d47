package rewrite_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"unicode"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

// TestPrefixesHoldForEveryLetter reads each letter that has another case, and
// the characters at the ends of an index's range, through the index.
func TestPrefixesHoldForEveryLetter(t *testing.T) {
	var rows []string
	for r := rune(0); r <= 0x1F600; r++ {
		if r < 0x250 || unicode.SimpleFold(r) != r || r == 0xFFFD || r == 0x1F600 {
			rows = append(rows, fmt.Sprintf("(%d, _utf8mb4 x'%x')", r, "m"+string(r)+"m"))
		}
	}
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		login := account.Config{Address: db.Addr, User: db.User, Password: db.Password}
		conn := dial(t, db, login)
		collations := []string{"general_ci", "unicode_ci", "unicode_520_ci", "0900_ai_ci"}
		if version, mariaDB := conn.Version(); mariaDB {
			collations[3] = "uca1400_ai_ci"
		} else if version < 80000 {
			collations = collations[:3]
		}
		for _, collation := range collations {
			table := "in_" + collation
			create := fmt.Sprintf("CREATE TABLE %s (id INT PRIMARY KEY, v VARCHAR(9) COLLATE utf8mb4_%s, KEY (v))", table, collation)
			for _, statement := range []string{create, "INSERT INTO " + table + " VALUES " + strings.Join(rows, ", ")} {
				if err := conn.Exec(statement); err != nil {
					t.Fatal(err)
				}
			}
		}
		loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
		if err != nil {
			t.Fatal(err)
		}
		defer loader.Close()
		planner := optimizer.New(loader, settingsFor(t, "unwrap_case_conversion", &fixture{}, db.Database), slog.New(slog.DiscardHandler))
		for _, collation := range collations {
			for _, test := range []string{"LOWER(v) = 'm#m'", "UPPER(v) = 'm#m'", "LOWER(v) LIKE 'm#%'", "UPPER(v) LIKE 'm#%'"} {
				for _, letter := range []string{"", "a", "b", "i", "k", "l", "s"} {
					sql := "SELECT id FROM in_" + collation + " WHERE " + strings.Replace(test, "#", letter, 1)
					requireSameAnswer(t, conn, planner, sql)
				}
			}
		}
	})
}

func requireSameAnswer(t *testing.T, conn *account.Conn, planner *optimizer.Optimizer, sql string) {
	t.Helper()
	state, err := conn.State()
	if err != nil {
		t.Fatal(err)
	}
	explanation := planner.Explain([]byte(sql), state, conn)
	if explanation.Chosen() == nil {
		t.Fatalf("%s is left alone: %s %s", sql, explanation.Reason, explanation.Detail)
	}
	want, err := answer(conn, sql, &fixture{})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := answer(conn, explanation.SQL, &fixture{}); err != nil || got != want {
		t.Errorf("the answer differs for\n%s\ngot (error %v):\n%s\nwant:\n%s", explanation.SQL, err, got, want)
	}
}
