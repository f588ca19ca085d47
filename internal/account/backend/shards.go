package backend

import "fmt"

// gatewaySettings sets only what vtgate keeps itself. Most of MySQL's variables
// would reserve a connection on every shard. A streamed result has no limit on its rows.
var gatewaySettings = fmt.Sprintf("SET workload='olap', query_timeout=%d", statementLimit.Milliseconds())

// Target has vtgate pass the queries that follow to every shard of a keyspace,
// without planning them. The empty name ends that.
func (c *Conn) Target(keyspace string) (err error) {
	switch keyspace {
	case c.target:
		return nil
	case "":
		err = c.Account.Use(c.target)
	default:
		err = c.Account.Use(keyspace + "[-]")
	}
	if err == nil {
		c.target = keyspace
	}
	return err
}

// EachOfShards is Each for a query that every shard of a keyspace answers for itself.
func (c *Conn) EachOfShards(keyspace, sql string, visit func(Row)) error {
	if err := c.Target(keyspace); err != nil {
		return err
	}
	err := c.Each(sql, visit)
	if failure := c.Target(""); err == nil {
		err = failure
	}
	return err
}
