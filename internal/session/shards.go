package session

import "strings"

// OnEveryShard marks a query that vtgate is to pass, as it is, to each shard of
// a keyspace. Their rows come as one result. Only the catalog's connections take it.
func OnEveryShard(keyspace, sql string) string { return keyspace + "\x00" + sql }

// CutKeyspace undoes OnEveryShard. The keyspace is empty for any other query.
func CutKeyspace(query string) (keyspace, sql string) {
	if keyspace, sql, marked := strings.Cut(query, "\x00"); marked {
		return keyspace, sql
	}
	return "", query
}
