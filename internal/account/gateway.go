package account

import (
	"context"
	"fmt"
	"time"
)

// guardByClosing is Guard where no second connection can stop a statement. No
// transaction is open there, so the work holds its locks no longer than a client's
// statement does. When ctx ends the connection is closed, and the statement ends at its time limit.
func (c *Conn) guardByClosing(ctx context.Context, work func() error) error {
	defer context.AfterFunc(ctx, func() { c.Close() })()
	c.guard = &guard{ctx: ctx}
	defer func() { c.guard = nil }()
	if err := work(); err == nil || ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

// withinServerLimit runs a command that the server itself stops after limit.
func (c *Conn) withinServerLimit(limit time.Duration, command func() error) error {
	limit = max(limit.Truncate(time.Millisecond), time.Millisecond) // 0 would mean no limit.
	if err := c.run(fmt.Sprint("SET query_timeout=", limit.Milliseconds())); err != nil {
		return err
	}
	start := time.Now()
	err := c.exchangeWithin(limit+4*killGrace, command)
	if err != nil && time.Since(start) >= limit {
		err = ErrTimeLimit
	}
	if failure := c.run(fmt.Sprint("SET query_timeout=", defaultTimeout.Milliseconds())); err == nil {
		err = failure
	}
	return err
}
