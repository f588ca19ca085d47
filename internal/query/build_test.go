package query_test

import (
	"strconv"
	"testing"

	"github.com/planwright/planwright/internal/query"
)

func TestAddColumnTakesTheLeastFreeSuffix(t *testing.T) {
	var source, wide query.Source
	widener := wide.Widener()
	for _, c := range [][2]string{
		{"a", "a"}, {"A_3", "A_3"}, {"a_99", "a_99"}, {"a_x", "a_x"}, {"A", "A_2"}, {"a", "a_4"}, {"a_3", "a_3_2"}, {"a", "a_5"}, {"", "c"}, {"", "c_2"},
		{"σ", "σ"}, {"ς", "ς_2"},
	} {
		if got := source.AddColumn(c[0]).Name; got != c[1] {
			t.Errorf("%q became %q, want %q", c[0], got, c[1])
		}
		if got := widener.AddColumn(c[0]).Name; got != c[1] {
			t.Errorf("a Widener made %q of %q, want %q", got, c[0], c[1])
		}
	}
}

func TestATableWiderThanAnyServersIsOverBudget(t *testing.T) {
	var source query.Source
	defer func() {
		if cause := recover(); cause != (query.OverBudget{}) || len(source.Columns) != 4096 {
			t.Errorf("stopped at %d columns with %v", len(source.Columns), cause)
		}
	}()
	widener := source.Widener()
	for i := range 5000 {
		widener.AddColumn("c" + strconv.Itoa(i))
	}
}
