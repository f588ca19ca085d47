package rewrite

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// unshift moves date arithmetic from a column to the values that it is compared
// with, or returns nil. The result is true to within a few days, which the
// bounds of a shifted period allow for.
//
//	DATEDIFF(NOW(), c) <= 7          DATE(c) >= DATE(NOW()) - INTERVAL 7 DAY
//	c + INTERVAL 1 HOUR > NOW()      DATE(c) > NOW() - INTERVAL 1 HOUR
//	UNIX_TIMESTAMP(c) > 1700000000   DATE(c) > FROM_UNIXTIME(1700000000)
func unshift(op *query.Op) *query.Op {
	by := shiftOf(op)
	if by.column == nil || op.Operator == query.In {
		return nil
	}
	moved := query.NewOp(op.Operator, dayOf(by.column))
	for _, value := range op.Args[1:] {
		moved.Args = append(moved.Args, by.move(value))
	}
	if by.isAge {
		moved.Operator = op.Operator.Mirror()
		slices.Reverse(moved.Args[1:])
	}
	return moved
}

// shift is arithmetic on an indexed column.
type shift struct {
	column query.Expr
	// move returns the moment at which the arithmetic gives a value.
	move func(query.Expr) query.Expr
	// isAge says that the result grows as the column gets earlier.
	isAge bool
}

// fixedUnits leaves out months and years, which cannot be taken off again: January 31 plus a month is February 28.
var fixedUnits = []string{" SECOND)", " MINUTE)", " HOUR)", " DAY)", " WEEK)"}

func dayOf(e query.Expr) query.Expr { return &query.Call{Name: "DATE", Args: []query.Expr{e}} }

func stepFrom(name string, from, distance query.Expr, unit string) query.Expr {
	return &query.Call{Name: name, Args: []query.Expr{from, distance}, Syntax: []string{name + "(", ", INTERVAL ", unit}}
}

func shiftOf(op *query.Op) shift {
	if call := asCall(op.Args[0], 2, "DATEDIFF"); call != nil {
		return distanceOf(call.Args[1], call.Args[0], " DAY)", dayOf)
	}
	if call := asCall(op.Args[0], 2, "TIMESTAMPDIFF"); call != nil {
		// It drops a part of its unit, which for a week is more than the bounds allow for.
		unit := " " + strings.TrimSuffix(strings.TrimPrefix(call.Syntax[0], "TIMESTAMPDIFF("), ", ") + ")"
		if unit == " WEEK)" || !slices.Contains(fixedUnits, unit) {
			return shift{}
		}
		return distanceOf(call.Args[0], call.Args[1], unit, func(e query.Expr) query.Expr { return e })
	}
	// A date beyond its range gives 0, so a small result says nothing.
	if call := asCall(op.Args[0], 1, "UNIX_TIMESTAMP"); call != nil && indexedColumn(call.Args[0]) != nil && op.Operator != query.Lt && op.Operator != query.Le {
		return shift{column: call.Args[0], move: func(seconds query.Expr) query.Expr {
			return &query.Call{Name: "FROM_UNIXTIME", Args: []query.Expr{seconds}}
		}}
	}
	call := asCall(op.Args[0], 2, "DATE_ADD", "DATE_SUB")
	if call == nil || indexedColumn(call.Args[0]) == nil || len(call.Syntax) != 3 || !slices.Contains(fixedUnits, call.Syntax[2]) {
		return shift{}
	}
	inverse := map[string]string{"DATE_ADD": "DATE_SUB", "DATE_SUB": "DATE_ADD"}[call.Name]
	return shift{column: call.Args[0], move: func(moment query.Expr) query.Expr { return stepFrom(inverse, moment, call.Args[1], call.Syntax[2]) }}
}

// distanceOf is for the time from one moment to another, of which one is the column. origin gives the point that the other counts as.
func distanceOf(from, to query.Expr, unit string, origin func(query.Expr) query.Expr) shift {
	switch {
	case indexedColumn(to) != nil:
		return shift{column: to, move: func(n query.Expr) query.Expr { return stepFrom("DATE_ADD", origin(from), n, unit) }}
	case indexedColumn(from) != nil:
		return shift{column: from, isAge: true, move: func(n query.Expr) query.Expr { return stepFrom("DATE_SUB", origin(to), n, unit) }}
	}
	return shift{}
}
