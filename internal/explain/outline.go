package explain

import (
	"fmt"
	"strings"

	"github.com/planwright/planwright/internal/session"
)

// Outline parts a plan into the way in which it reads its tables, and the rows that it expects of each.
func Outline(answer *session.Rows) (plan string, rows []float64) {
	var text strings.Builder
	for position := range answer.Values {
		r := newRow(answer, position)
		fmt.Fprintln(&text, r.Block, r.kind, r.table, r.Access, r.Key, r.Constant, r.Buffered, r.Sorts, r.Stores)
		rows = append(rows, r.Rows)
	}
	return text.String(), rows
}
