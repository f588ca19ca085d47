package optimizer

import (
	"fmt"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
)

// vetted holds the result columns of both texts, as the server prepared them.
type vetted struct {
	Original, Rewritten []session.Column
	// Executed has what the original sends when it runs, or nil for a column where that varies.
	Executed []*session.Executed
	// byClient says that the client's own connection was asked.
	byClient bool
	// revision is that of the definitions under which it was.
	revision uint64
}

// outdatedBy reports whether the original, prepared now, differs in a column that
// the client is shown as it was previewed.
func (v *vetted) outdatedBy(original []session.Column) bool {
	if len(original) != len(v.Original) {
		return true
	}
	for i, executed := range v.Executed {
		then, now := &v.Original[i], &original[i]
		if executed != nil && (!executed.Resized && (then.Type != now.Type || then.Length != now.Length) || (then.Flags^now.Flags)&^mysql.UNSIGNED_FLAG != 0) {
			return true
		}
	}
	return false
}

// compareColumns says how two results differ in what the relay cannot put
// back: it restores labels, lengths, key flags, and the scale of a string,
// which only says whether it is a column or computed.
func compareColumns(original, rewritten []session.Column) (objection string) {
	const typeFlags = mysql.UNSIGNED_FLAG | mysql.ZEROFILL_FLAG | mysql.ENUM_FLAG | mysql.SET_FLAG
	if len(original) != len(rewritten) {
		return "the rewritten text has another number of columns"
	}
	for i, a := range original {
		b := rewritten[i]
		var differs string
		switch {
		case a.Name != b.Name:
			differs = "name"
		case a.Type != b.Type || a.Extended != b.Extended || a.Flags&typeFlags != b.Flags&typeFlags:
			differs = "type"
		case a.Decimals != b.Decimals && a.Type != mysql.MYSQL_TYPE_VAR_STRING:
			differs = "scale"
		case a.Collation != b.Collation:
			differs = "collation"
		default:
			continue
		}
		return fmt.Sprintf("the rewritten text changes the %s of column %d", differs, i+1)
	}
	return ""
}
