// Package gauge reads what a process uses, from Linux's /proc, and streams
// large results for the benchmarks that measure the relay.
package gauge

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// CPU returns the time that a process has run, in user and in kernel mode.
func CPU(pid int) (time.Duration, error) {
	const tick = 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// The command's name may hold spaces, so fields count from its end.
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var user, kernel int64
	_, err = fmt.Sscan(fields[11]+" "+fields[12], &user, &kernel)
	return time.Duration(user+kernel) * tick, err
}

// Resident returns the bytes of a process that are in memory.
func Resident(pid int) (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return 0, err
	}
	pages, err := strconv.ParseInt(strings.Fields(string(statm))[1], 10, 64)
	return pages * int64(os.Getpagesize()), err
}

// Descriptors returns how many files and sockets a process has open.
func Descriptors(pid int) (int, error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return len(entries), err
}

// Stream reads a result of about total bytes in rows of rowBytes, and returns
// how many bytes came. pause, if set, is called after the first row.
func Stream(ctx context.Context, pool *sql.DB, total, rowBytes int64, pause func()) (int64, error) {
	const digits = "(SELECT 0 UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION " +
		"SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	count := (total + rowBytes - 1) / rowBytes
	var tables []string
	for reach := int64(1); reach <= count; reach *= 10 {
		tables = append(tables, fmt.Sprint(digits, " d", reach))
	}
	rows, err := pool.QueryContext(ctx,
		fmt.Sprintf("SELECT '%s' x FROM %s LIMIT %d", strings.Repeat("x", int(rowBytes)), strings.Join(tables, ", "), count))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	var received int64
	var value sql.RawBytes
	for rows.Next() {
		if err := rows.Scan(&value); err != nil {
			return received, err
		}
		if received == 0 && pause != nil {
			pause()
		}
		received += int64(len(value))
	}
	return received, rows.Err()
}
