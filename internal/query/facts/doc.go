// Package facts derives what is certain about a bound query: types, keys,
// nullability, and what could tell two plans apart. Rules ask here and never
// work these out themselves. A fact holds for all contents of the tables that
// their definitions allow. Where that cannot be shown the answer is "unknown",
// and the rule does not fire.
//
// # Functional dependencies
//
// Most proofs come down to one question: if two rows of a join agree on some
// expressions, what else must they agree on? A [Closure] answers it. Take
//
//	SELECT DISTINCT o.id, c.name FROM o JOIN c ON c.id = o.c_id
//
// where id is the primary key of each table, and suppose that two joined rows
// agree on o.id. Then:
//
//	known        because
//	o.id         it is given
//	all of o     o.id is a key, so both rows hold the same row of o
//	c.id         every row satisfies c.id = o.c_id
//	all of c     c.id is a key
//
// Both hold the same row of every table, so they are one row, and the DISTINCT
// has nothing to remove. Starting from c.name, or joining on c.name, the chain
// breaks off and the DISTINCT stays.
//
// # NULL
//
// Two rows agree where both hold NULL, as they do for DISTINCT and GROUP BY. A
// unique index does not see it so, and lets any number of rows hold NULL. It is
// therefore a key only where its columns are declared NOT NULL, or a condition
// drops the NULLs ([RejectsNull]).
//
// An outer join adds rows in which a whole table is NULL, and its ON does not
// hold for those. In o LEFT JOIN c ON c.id = o.c_id, a row of o still
// determines the row of c, but c.id no longer determines o.c_id:
//
//	o.id  o.c_id  c.id
//	1     7       NULL
//	2     8       NULL
//
// # Equal is not identical
//
// Under a case-insensitive collation 'a' = 'A', and ASCII() tells them apart.
// Knowing a string column thus means knowing it up to its collation, and says
// nothing of an expression over it unless that [RespectsEquality]. Likewise an
// equality carries knowledge only between types that [CompareAlike]: the strings
// '1' and '01' both equal the number 1, and a unique index holds both.
//
// # Beyond values
//
// A rewrite must also keep what the relational model leaves out: the errors
// that rows raise ([MayFail]), values that follow the order of reading
// ([PlanDependence]), types that a temporary table changes ([Storage]), and the
// forms that a server gets wrong under some plans ([ServerFault]).
package facts
