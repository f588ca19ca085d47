package engine

// inVtgate holds for the releases of Vitess from the oldest that is supported.
var inVtgate = Trait{vitess: since(oldestVitess)}

// These hold in an unsharded keyspace too, since vtgate prints every statement anew.
var (
	MisreadsNestedTest  = Fault{inVtgate, "a condition as an operand of another operator, whose meaning vtgate may change"}
	ScoresSearchAnew    = Fault{inVtgate, "a full-text search among the items, whose score follows the plan once vtgate has printed it anew"}
	NamesAfterParameter = Fault{inVtgate, "a parameter in an item without an alias, which is named after each call's value"}
)

// The forms that vtgate answers wrongly under some plans, where it does not pass
// the whole statement to one shard. Each is drawn wider than the cases that were
// seen. Package facts finds each with a function of the same name.
var (
	NamesAfterBindVariable = Fault{inVtgate, "a literal in an item without an alias, which is named after a bind variable"}
	RoutesByOtherType      = Fault{inVtgate, "a sharding key that is compared with another type or under a collation, and may name the wrong shard"}
	ListsUnlikeValues      = Fault{inVtgate, "an OR that compares one column with values of unlike types, of which vtgate may make an IN"}
	RoutesByAbsentRow      = Fault{inVtgate, "a NOT EXISTS with its own filter on a sharding key, whose shard vtgate takes for the whole statement's"}
	SplitsRareConstruct    = Fault{inVtgate, "a window, ROLLUP, a recursive CTE, SQL_CALC_FOUND_ROWS or a rare aggregate across shards"}
	DropsUnionOrder        = Fault{inVtgate, "a union that is sorted by a position, or inside another query, whose ORDER BY is dropped"}
	SortsByLiteral         = Fault{inVtgate, "a sort or group key that stands for a literal, which the shards take for a position"}
	RoutesNowhere          = Fault{inVtgate, "a condition for which vtgate asks no shard, even where an outer join keeps rows"}
	SkipsBelowOuterJoin    = Fault{inVtgate, "an OFFSET over an outer join across shards, which cannot be prepared"}
	LimitsEarly            = Fault{inVtgate, "a LIMIT that vtgate gives the shards although it has yet to join, filter or sort their rows"}
	DropsDerivedLimit      = Fault{inVtgate, "a subquery in a derived table with a LIMIT, DISTINCT or groups, which vtgate may drop"}
	KeepsDuplicates        = Fault{inVtgate, "a derived table's DISTINCT that vtgate leaves to each shard"}
	FiltersInBranch        = Fault{inVtgate, "a condition that vtgate tests itself in a branch of a union, which can crash it"}
	HashesUntyped          = Fault{inVtgate, "text or large numbers whose type vtgate does not know, in a DISTINCT or a hash join"}
	LosesKeptRows          = Fault{inVtgate, "a derived table within a join on the null-extended side, which loses rows of the kept side"}
	RegroupsDerived        = Fault{inVtgate, "groups or DISTINCT over a derived table that has its own, or a LIMIT"}
	NestsDerived           = Fault{inVtgate, "a derived table with a computed column, a total that is joined, or a LIMIT or groups below another"}
	RepeatsReferenceRows   = Fault{inVtgate, "rows that every shard has, in a union or on the kept side of an outer join with sharded ones"}
	ComputesNullExtended   = Fault{inVtgate, "an expression, a subquery or a second join on the null-extended side of a join across shards"}
	JoinsOtherTypes        = Fault{inVtgate, "a join across shards on anything but equal columns of one type"}
	SplitsSubquery         = Fault{inVtgate, "a subquery across shards other than a plain IN or EXISTS in WHERE"}
	OrdersInGateway        = Fault{inVtgate, "a union of unlike branches, or values that vtgate sorts or groups otherwise than MySQL"}
	ComputesInGateway      = Fault{inVtgate, "an expression that vtgate computes from groups or from several shards' rows"}
)
