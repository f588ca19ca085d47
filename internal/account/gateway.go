package account

import (
	"fmt"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// markByGateway is for vtgate, whose user locks are a shard's and say nothing of
// its own connections. Each session has a UUID of version 1, which ends in the
// host's node and a number that the process drew at its start.
func (c *Conn) markByGateway() (identify string, err error) {
	const process = "RIGHT(@@session_uuid, 17)"
	own, err := c.Value("SELECT " + process + " LIMIT 1")
	return fmt.Sprintf("SELECT IF(%s = %s, %d, NULL) LIMIT 1", process, Text(own), c.ID()), err
}

// withinServerLimit runs a command that vtgate itself stops after limit, since it may not let anybody else.
func (c *Conn) withinServerLimit(limit time.Duration, command func() error) error {
	limit = max(limit.Truncate(time.Millisecond), time.Millisecond) // 0 would mean no limit.
	if err := c.setQueryTimeout(limit); err != nil {
		return err
	}
	start := time.Now()
	err := c.stoppable(c.guard.ctx, limit+4*killGrace, command)
	if err != nil && c.guard.ctx.Err() == nil && time.Since(start) >= limit {
		err = ErrTimeLimit
	}
	if failure := c.setQueryTimeout(defaultTimeout); err == nil {
		err = failure
	}
	return err
}

// setQueryTimeout works even once the guard has stopped the work.
func (c *Conn) setQueryTimeout(limit time.Duration) error {
	return c.exchangeWithin(c.timeout, func() error {
		return c.command(mysql.COM_QUERY, fmt.Sprint("SET query_timeout=", limit.Milliseconds()))
	})
}
