// Package answers checks the benchmarks' answers. It does not use
// internal/shadow, so that a fault in the product's own comparison cannot hide
// a fault in its rewrites.
package answers

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/testkit/dbserver"
)

var (
	// The workloads have no parentheses in strings.
	innermostParentheses = regexp.MustCompile(`\([^()]*\)`)
	lastLimit            = regexp.MustCompile(`(?i)\s+LIMIT \d+(, ?\d+| OFFSET \d+)?$`)
	sortKey              = regexp.MustCompile(`^(?:\w+\.)?(\w+)(?: ASC| DESC)?$`)
)

// Difference says how got differs from want in a way that SQL does not leave
// open, or returns "". direct reaches the server without the proxy.
func Difference(ctx context.Context, direct *sql.DB, query string, want, got dbserver.Answer) (string, error) {
	return difference(query, want, got, func(query string) (dbserver.Answer, error) { return dbserver.Ask(ctx, direct, query) })
}

func difference(query string, want, got dbserver.Answer, ask func(string) (dbserver.Answer, error)) (string, error) {
	if !slices.Equal(want.Columns, got.Columns) {
		return fmt.Sprintf("columns %v, not %v", got.Columns, want.Columns), nil
	}
	if len(want.Rows) != len(got.Rows) {
		return fmt.Sprintf("%d rows, not %d", len(got.Rows), len(want.Rows)), nil
	}
	for _, column := range sortColumns(query, want.Columns) {
		for i := range want.Rows {
			if want.Rows[i][column] != got.Rows[i][column] {
				return fmt.Sprintf("%q in place of %q in a sort column of row %d", got.Rows[i][column].String, want.Rows[i][column].String, i+1), nil
			}
		}
	}
	stray := strayRow(want.Rows, got.Rows)
	if stray == nil {
		return "", nil
	}
	if lastLimit.MatchString(query) {
		// The sort keys agree, so any rows of the whole result will do.
		whole, err := ask(lastLimit.ReplaceAllString(query, ""))
		if err != nil || strayRow(whole.Rows, got.Rows) == nil {
			return "", err
		}
	}
	return fmt.Sprintf("other rows, such as %s in place of %s", show(stray), show(strayRow(got.Rows, want.Rows))), nil
}

// sortColumns returns the result columns that the outermost ORDER BY sorts on.
// At a key that is not among them it returns every column: ties cannot be told
// then, so only the very same order passes.
func sortColumns(query string, columns []dbserver.Column) []int {
	outer := lastLimit.ReplaceAllString(query, "")
	for innermostParentheses.MatchString(outer) {
		outer = innermostParentheses.ReplaceAllString(outer, "#")
	}
	_, keys, ordered := strings.Cut(strings.ToUpper(strings.ReplaceAll(outer, "`", "")), "ORDER BY ")
	if !ordered {
		return nil
	}
	var sorted []int
	for key := range strings.SplitSeq(keys, ",") {
		name := sortKey.ReplaceAllString(strings.TrimSpace(key), "$1")
		column := slices.IndexFunc(columns, func(c dbserver.Column) bool { return strings.EqualFold(c.Name, name) })
		if position, err := strconv.Atoi(name); err == nil {
			column = position - 1
		}
		if column < 0 {
			sorted = sorted[:0]
			for i := range columns {
				sorted = append(sorted, i)
			}
			break
		}
		sorted = append(sorted, column)
	}
	return sorted
}

// strayRow returns the first row that part has more often than all does, or nil.
func strayRow(all, part [][]sql.NullString) []sql.NullString {
	left := map[string]int{}
	for _, row := range all {
		left[rowKey(row)]++
	}
	for _, row := range part {
		key := rowKey(row)
		if left[key]--; left[key] < 0 {
			return row
		}
	}
	return nil
}

func show(row []sql.NullString) string {
	values := make([]string, len(row))
	for i, value := range row {
		if values[i] = value.String; !value.Valid {
			values[i] = "NULL"
		}
	}
	return "(" + strings.Join(values, ", ") + ")"
}

func rowKey(row []sql.NullString) string {
	var key []byte
	for _, value := range row {
		key = strconv.AppendQuote(strconv.AppendBool(key, value.Valid), value.String)
	}
	return string(key)
}
