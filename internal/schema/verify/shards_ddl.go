package verify

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

const (
	// MySQL counts a statement when it begins, before it waits for a lock.
	countersQuery = "SHOW GLOBAL STATUS WHERE Variable_name IN " +
		"('Com_alter_table', 'Com_create_index', 'Com_drop_index', 'Com_rename_table', 'Com_drop_table', 'Com_drop_db', 'Uptime')"
	// A tablet could answer a SELECT with the result of an earlier one that is still running.
	processesQuery = "SHOW FULL PROCESSLIST"
	// privilegeQuery fails without PROCESS, where the list would silently lack the statements of other accounts.
	privilegeQuery = "SELECT COUNT(*) FROM information_schema.INNODB_CMP"
)

// look is the shards' counters at one time.
type look struct {
	at time.Time
	// ddl is the number of DDL statements that the shards have begun.
	ddl uint64
	// started is when each shard's server did, in ascending order.
	started []time.Time
}

// readLook reads each keyspace's answer to countersQuery. It returns nil if one is missing.
func readLook(answers []session.Answer) *look {
	seen := &look{at: time.Now()}
	for _, answer := range answers {
		if len(answer.Rows) == 0 {
			return nil
		}
		for _, row := range answer.Rows {
			count, err := strconv.ParseUint(row[len(row)-1], 10, 63)
			switch {
			case err != nil:
				return nil
			case row[0] == "Uptime":
				seen.started = append(seen.started, seen.at.Add(-time.Duration(count)*time.Second))
			default:
				seen.ddl += count
			}
		}
	}
	slices.SortFunc(seen.started, time.Time.Compare)
	return seen
}

// continues reports whether no DDL has begun since an earlier look. After a
// restart or a failover, an equal count would be chance.
func (l *look) continues(earlier *look) bool {
	const slack = 1500 * time.Millisecond // Uptime is in whole seconds.
	return l.ddl == earlier.ddl && slices.EqualFunc(l.started, earlier.started, func(a, b time.Time) bool { return a.Sub(b).Abs() < slack })
}

// showsDDL reports whether a process list has a statement that may change one of the tables.
func showsDDL(processes [][]string, tables []*schema.Table) bool {
	const infoField = 7
	return slices.ContainsFunc(processes, func(process []string) bool {
		if len(process) <= infoField {
			return true
		}
		sql := []byte(process[infoField])
		scanner := sqltext.NewScanner(sql, sqltext.Dialect{})
		first := scanner.NextCode()
		if first.Kind != sqltext.Conditional && !first.Is(sql, "ALTER") && !first.Is(sql, "CREATE") && !first.Is(sql, "DROP") && !first.Is(sql, "RENAME") {
			return false
		}
		second, text := scanner.NextCode(), strings.ToLower(process[infoField])
		return second.Is(sql, "DATABASE") || second.Is(sql, "SCHEMA") ||
			slices.ContainsFunc(tables, func(table *schema.Table) bool { return mayName(text, table.Name) })
	})
}

// mayName is true for any name that quoting or a character set could spell otherwise.
func mayName(lowerText, name string) bool {
	return strings.Contains(lowerText, strings.ToLower(name)) ||
		strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf || r == '`' || r == '"' })
}
