package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
)

// analyze runs both texts, and counts the real rows at each step of the chosen orders.
func (r *explainReport) analyze(conn *account.Conn, explanation optimizer.Explanation) error {
	if explanation.Declined || explanation.OpaqueView {
		return errors.New("--analyze runs only a query that is understood in full, and so has no side effect: " + r.Reason)
	}
	conn.SetTimeout(0)
	if err := conn.Exec("START TRANSACTION READ ONLY"); err != nil {
		return err
	}
	var err error
	r.Measured = &explainTimes{}
	if r.Changed {
		if _, r.Measured.RewrittenMicros, err = timeQuery(conn, r.SQL); err != nil {
			return fmt.Errorf("run the rewritten text: %w", err)
		}
	}
	if r.Measured.Rows, r.Measured.OriginalMicros, err = timeQuery(conn, r.Original); err != nil {
		return fmt.Errorf("run the query: %w", err)
	}
	for _, join := range r.Joins {
		for i := range join.Chosen.Tables {
			if err := join.Chosen.Tables[i].count(conn); err != nil {
				return err
			}
		}
	}
	return nil
}

func timeQuery(conn *account.Conn, sql string) (rows uint64, micros int64, err error) {
	start := time.Now()
	err = conn.Each(sql, func([][]byte) { rows++ })
	return rows, time.Since(start).Microseconds(), err
}

func (t *explainTable) count(conn *account.Conn) error {
	if t.countSQL == "" {
		return nil
	}
	start := time.Now()
	err := conn.Each(t.countSQL, func(row [][]byte) {
		if rows, err := strconv.ParseUint(string(row[0]), 10, 64); err == nil {
			t.RealRows = &rows
		}
	})
	if err != nil {
		return fmt.Errorf("count the rows up to %s: %w", t.Table, err)
	}
	t.RealMicros = time.Since(start).Microseconds()
	return nil
}
