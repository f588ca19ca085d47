package engine

import "math"

// Trait is a behaviour that only some servers have, and on which the meaning
// of a text depends. Optimizer has the differences that only affect speed.
type Trait struct{ mysql, mariaDB, vitess versions }

// versions is a range that includes from and excludes before. Its zero value is empty.
type versions struct{ from, before int }

var allVersions = since(0)

func since(version int) versions  { return versions{from: version, before: math.MaxInt} }
func before(version int) versions { return versions{before: version} }

// Has reports whether the server has a trait.
func (s Server) Has(trait Trait) bool {
	var within versions
	switch s.Flavor {
	case MySQL:
		within = trait.mysql
	case MariaDB:
		within = trait.mariaDB
	case Unknown:
	}
	return within.include(s.Version) || s.Vitess != 0 && trait.vitess.include(s.Vitess)
}

func (v versions) include(version int) bool { return v.from <= version && version < v.before }

// The built-in functions that only some servers have. Elsewhere, their names can be those of stored functions.
var (
	JSONValue       = Trait{mysql: since(80021), mariaDB: allVersions}
	JSONMerges      = Trait{mysql: since(50722), mariaDB: since(100405)}
	RegexpFunctions = Trait{mysql: since(80004), mariaDB: allVersions}
	RegexpLike      = Trait{mysql: since(80004)}
	BinaryUUIDs     = Trait{mysql: since(80000)}
	ClassicHashes   = Trait{mysql: before(90600), mariaDB: allVersions}
)

// What servers do with queries.
var (
	// SortedGroups is the ORDER BY that GROUP BY implies.
	SortedGroups = Trait{mysql: before(80000), mariaDB: allVersions}
	// InheritedOrder is the ORDER BY of a lone derived table, which shows in the enclosing query.
	InheritedOrder = Trait{mysql: allVersions}
	// SharedCTEs are materialised once for all their references.
	SharedCTEs = Trait{mysql: allVersions}
	// MergedSubqueries says that a derived table is merged even if an item with a subquery differs from row to row.
	MergedSubqueries = Trait{mariaDB: allVersions}
	// NestedSetOperations lets a set operation in parentheses be a branch of another.
	NestedSetOperations = Trait{mysql: since(80031), mariaDB: since(100400)}
	// DependentColumns need not be grouped under ONLY_FULL_GROUP_BY if the group keys determine them.
	DependentColumns = Trait{mysql: allVersions}
	// ExactAverages says that AVG(x) equals SUM(x) / COUNT(x) to the last digit.
	// MySQL 9 rounds a quotient at once, and an average only when it is stored.
	ExactAverages = Trait{mysql: before(80500), mariaDB: allVersions}
	// SignsLookedUpStrings says that an index of unsigned integers finds no row for a string of 2^63 or more.
	SignsLookedUpStrings = Trait{mariaDB: allVersions}
	// ChecksDatesOfSubqueries says that a comparison takes a subquery's date for NULL if sql_mode forbids it, and not a column's.
	ChecksDatesOfSubqueries = Trait{mysql: allVersions}
	// PadsOnlyStoredChoice says that IF and CASE hand on an operand's own digits, 0 for 0.00, unless a temporary table holds the result.
	PadsOnlyStoredChoice = Trait{mysql: allVersions}
	// ChoosesNullForZeroDate says that COALESCE and IF give NULL for a date that sql_mode forbids.
	ChoosesNullForZeroDate = Trait{mariaDB: allVersions}
	// SortsQuotedKeys says that c = '1' on an integer column does not make c a constant
	// for ORDER BY, so that an index on (c, d) cannot give ORDER BY c, d DESC.
	SortsQuotedKeys = Trait{mariaDB: allVersions}
	// SpoilsPreparedStatements says that an execution can leave a prepared statement wrong for the next one.
	SpoilsPreparedStatements = Trait{mariaDB: allVersions}
	// OmitsSortMarker says that the answer to a prepare counts a marker that stands alone in ORDER BY or GROUP BY, and sends no definition for it.
	OmitsSortMarker = Trait{mysql: versions{from: 80020, before: 80400}}
	// DefersJoinSimplification says that an outer join that WHERE makes inner is still an outer one in a prepare's columns.
	DefersJoinSimplification = Trait{mysql: before(80022), mariaDB: allVersions}
	// DeprecatedOperators raises a warning for each !, && and || in a text.
	DeprecatedOperators = Trait{mysql: since(80017)}
	// UnsignedRanks is the type of ROW_NUMBER(), RANK() and DENSE_RANK().
	UnsignedRanks = Trait{mysql: allVersions}
	// Collations0900 makes utf8mb4_0900_ai_ci the default for utf8mb4.
	Collations0900 = Trait{mysql: since(80000)}
	// ConfigurableCollations lets a setting choose the default collation of any character set.
	ConfigurableCollations = Trait{mariaDB: since(110200)}
)
