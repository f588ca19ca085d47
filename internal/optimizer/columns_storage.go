package optimizer

import (
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/session"
)

// compareStorage objects if only one text would pass an item through a
// temporary table that changes its type or digits, or drops the label of a merged table.
// Where an item is spared by its length alone, it keeps the plan to the
// literals that give that length.
func compareStorage(original, rewritten *query.Statement, columns *vetted) (objection string) {
	server, items := original.Server, query.FirstSelect(rewritten.Root).Items
	storageBefore, storageAfter := facts.StorageOf(original), facts.StorageOf(rewritten)
	var pins []int
	for i, item := range query.FirstSelect(original.Root).Items[:min(len(items), len(columns.Original))] {
		before := resultItem{&columns.Original[i], facts.ItemStorage(server, item.Expr, storageBefore)}
		after := resultItem{&columns.Rewritten[i], facts.ItemStorage(server, items[i].Expr, storageAfter)}
		differs := before.retyping(server) != after.retyping(server) ||
			storageBefore != storageAfter && query.AsColumn(item.Expr) != nil && facts.IsComputed(server, item.Expr)
		if before.Type == mysql.MYSQL_TYPE_NEWDECIMAL && before.Decimals > 0 && (before.storage != facts.Streamed || after.storage != facts.Streamed) &&
			facts.IsPaddedByStorage(original.Context, item.Expr, int(before.Decimals)) {
			return fmt.Sprintf("a temporary table could pad the digits of column %d in only one of the texts", i+1)
		}
		if before.otherLiteralsCouldPart(after) {
			slots := facts.SizingSlots(item.Expr)
			// A string's length may follow a parameter that the prepare has not seen.
			differs = differs || before.Type == mysql.MYSQL_TYPE_VAR_STRING && before.storage != after.storage && slices.ContainsFunc(slots, original.Literals.IsBound)
			pins = append(pins, slices.DeleteFunc(slots, original.Literals.IsBound)...)
		}
		if differs {
			return fmt.Sprintf("a temporary table would change the type or label of column %d in only one of the texts", i+1)
		}
	}
	for _, slot := range pins {
		original.Literals.Exact(slot)
	}
	return ""
}

// resultItem is a result column as it was prepared, with the way that its values take.
type resultItem struct {
	*session.Column
	storage facts.Storage
}

// retyping says whether the item is sent with another type than it was prepared with: never if Streamed.
func (r resultItem) retyping(server engine.Server) facts.Storage {
	if isRetyped(server, r.Column) {
		return r.storage
	}
	return facts.Streamed
}

func (r resultItem) otherLiteralsCouldPart(other resultItem) bool {
	return (r.Type == mysql.MYSQL_TYPE_LONGLONG || r.Type == mysql.MYSQL_TYPE_VAR_STRING) &&
		(r.storage != other.storage || r.storage != facts.Streamed && r.Length != other.Length)
}

// isRetyped reports whether a temporary table holds a computed item under
// another type. MySQL picks INT or BIGINT by the length alone, and both servers
// pick VARCHAR or TEXT by it.
func isRetyped(server engine.Server, column *session.Column) bool {
	// A TINYTEXT's length comes multiplied twice by the width of a character.
	const shortestBigint, longestVarchar, longestTinytext = 10, 512, 255 * 4 * 4
	isMySQL := server.Flavor == engine.MySQL
	switch column.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_YEAR, mysql.MYSQL_TYPE_BIT, mysql.MYSQL_TYPE_NULL:
		return isMySQL
	case mysql.MYSQL_TYPE_LONG:
		return isMySQL && column.Length >= shortestBigint
	case mysql.MYSQL_TYPE_LONGLONG:
		return column.Length < shortestBigint
	case mysql.MYSQL_TYPE_VAR_STRING:
		return column.Length > longestVarchar*characterWidth(column.Collation)
	case mysql.MYSQL_TYPE_BLOB:
		return isMySQL && column.Length <= longestTinytext
	case mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB:
		return true
	}
	return false
}

// characterWidth returns the bytes that a column's length counts for each
// character under the usual collations of utf8mb4 and utf8mb3, and else the least.
func characterWidth(collation uint16) uint32 {
	switch {
	case collation == 45, collation == 46, 224 <= collation && collation <= 247, 255 <= collation && collation <= 323:
		return 4
	case collation == 33, collation == 83, 192 <= collation && collation <= 215:
		return 3
	}
	return 1
}
