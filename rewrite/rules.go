// Package rewrite holds the rules that turn a query into an equivalent one,
// and the driver that applies them. A rule proves equivalence from package
// facts and never sees a statistic: whether a change pays is the Judge's affair.
package rewrite

import "github.com/planwright/planwright/internal/query"

// rules is the one ordered list. Earlier rules simplify what later ones match.
var rules = []rule{
	{name: "convert_or_to_in", offer: convertOrToIn, keepsPlan: true},
	{name: "remove_distinct", offer: removeDistinct},
	{name: "move_having_to_where", offer: moveHavingToWhere},
	{name: "infer_transitive_predicates", offer: inferTransitivePredicates},
	{name: "push_predicate_into_union", offer: pushPredicateIntoUnion},
	{name: "push_predicate_into_derived", offer: pushPredicateIntoDerived},
	{name: "remove_sort", offer: removeSort},
	{name: "prune_columns", offer: pruneColumns},
	{name: "eliminate_join", offer: eliminateJoin},
	{name: "push_limit", offer: pushLimit},
	{name: "push_limit_below_join", offer: pushLimitBelowJoin, least: risky},
	{name: "add_index_range", offer: addIndexRange, least: risky},
	{name: "pull_up_constants", offer: pullUpConstants, least: risky},
	{name: "push_join_into_derived", offer: pushJoinIntoDerived, least: risky},
	{name: "split_or_into_union", offer: splitOrIntoUnion, least: risky},
	{name: "materialize_in_union", offer: materializeInUnion, least: risky},
	{name: "defer_join", offer: deferJoin, least: risky},
	{name: "read_summary_table", offer: readSummaryTable, least: risky},
	{name: "convert_join_to_semijoin", offer: convertJoinToSemijoin, least: risky},
	{name: "convert_count_to_exists", offer: convertCountToExists, least: risky},
	{name: "decorrelate_subquery", offer: decorrelateSubquery, least: risky},
	{name: "push_aggregate_into_union", offer: pushAggregateIntoUnion, least: risky},
	{name: "push_aggregate_below_join", offer: pushAggregateBelowJoin, least: risky},
	{name: "split_count_distinct", offer: splitCountDistinct, least: risky},
	{name: "split_skewed_join", offer: splitSkewedJoin, least: risky, seldomGains: true},
}

// expandView names the step that prints a view's definition in its place.
// The binder attaches every view's body, and any rule may change it, so there
// is nothing to offer: switching this off keeps the other rules out of views.
const expandView = "expand_view"

// Names returns the name of every rule, in the order in which they are tried.
func Names() []string {
	names := []string{expandView}
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}

type rule struct {
	name string
	// offer returns the valid changes at a site, and alters nothing itself.
	offer func(*site) []change
	// keepsPlan marks a rule that leaves the order of reading as it is, and so
	// may touch a statement whose values depend on that order.
	keepsPlan bool
	// least is the lowest stake of its changes, which spares asking for them too early.
	least stake
	// seldomGains marks a rule whose change is neither built on nor offered for
	// measuring, unless it is itself estimated to gain.
	seldomGains bool
}

// stake is what a change can lose, which decides what it takes to apply it.
type stake uint8

const (
	// harmless changes are always applied.
	harmless stake = iota
	// likely changes are applied unless the estimate clearly objects.
	likely
	// neutral changes cannot lose, but the server may do as well by itself.
	// They are applied together, and kept if the whole gains.
	neutral
	// risky changes can lose. Each is an alternative that must win by a margin.
	risky
	// needless changes are valid but never gain, and only --force takes them.
	needless
)

// change is one valid rewrite. Once any change is applied, all others that
// were offered are void.
type change struct {
	stake stake
	// detail says what changes, with names but no literals.
	detail string
	// inside is the derived table, CTE or view whose body the change alters or
	// dissolves, if that is not the site's own query.
	inside *query.Source
	// everyCopy says that all references to a shared CTE change alike.
	everyCopy bool
	// once, if set, keeps the rule from making a change of this key again.
	// It is for a change that leaves its own pattern in place.
	once  string
	apply func()
}
