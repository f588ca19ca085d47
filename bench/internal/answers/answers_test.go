package answers

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/dbserver"
)

// answerOf reads rows such as "1a 2b", of the columns n and s.
func answerOf(rows string) dbserver.Answer {
	answer := dbserver.Answer{Columns: []dbserver.Column{{Name: "n"}, {Name: "s"}}}
	for row := range strings.FieldsSeq(rows) {
		answer.Rows = append(answer.Rows, []sql.NullString{{String: row[:1], Valid: true}, {String: row[1:], Valid: true}})
	}
	return answer
}

func TestDifference(t *testing.T) {
	whole := func(string) (dbserver.Answer, error) { return answerOf("1a 1b 2c 2d 3e"), nil }
	for _, test := range []struct{ query, want, got, difference string }{
		{"SELECT n, s FROM t", "1a 2c", "2c 1a", ""},
		{"SELECT n, s FROM t", "1a 1a 2c", "1a 2c 2c", "other rows, such as (2, c) in place of (1, a)"},
		{"SELECT n, s FROM t", "1a 2c", "1a", "1 rows, not 2"},
		{"SELECT n, s FROM (SELECT n, s FROM t ORDER BY n) d", "1a 2c", "2c 1a", ""},
		{"SELECT n, s FROM t ORDER BY t.n DESC", "1a 1b", "1b 1a", ""},
		{"SELECT n, s FROM t ORDER BY 1", "1a 2c", "2c 1a", `"2" in place of "1" in a sort column of row 1`},
		{"SELECT n, s FROM t ORDER BY hidden", "1a 1b", "1b 1a", `"b" in place of "a" in a sort column of row 1`},
		{"SELECT n, s FROM t ORDER BY n LIMIT 3", "1a 1b 2c", "1a 1b 2d", ""},
		{"SELECT n, s FROM t ORDER BY n LIMIT 3", "1a 1b 2c", "1a 1b 3e", `"3" in place of "2" in a sort column of row 3`},
		{"SELECT n, s FROM t LIMIT 1", "1a", "3e", ""},
		{"SELECT n, s FROM t LIMIT 1", "1a", "3z", "other rows, such as (3, z) in place of (1, a)"},
	} {
		got, err := difference(test.query, answerOf(test.want), answerOf(test.got), whole)
		if got != test.difference || err != nil {
			t.Errorf("%s, %s against %s: got %q, %v; want %q", test.query, test.got, test.want, got, err, test.difference)
		}
	}
}
