// Package rewrite holds the rules that turn a query into an equivalent one,
// and the driver that applies them. A rule proves equivalence from package
// facts and never sees a statistic: an Estimator says whether a change pays.
package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// rules is the one ordered list. Earlier rules simplify what later ones match.
var rules = []rule{
	{name: "convert_or_to_in", offer: convertOrToIn, keepsPlan: true},
	{name: "inline_shared_cte", offer: inlineSharedCTE, least: costBased},
	{name: "remove_distinct", offer: removeDistinct},
	{name: "move_having_to_where", offer: moveHavingToWhere},
	{name: "infer_transitive_predicates", offer: inferTransitivePredicates},
	{name: "push_predicate_into_union", offer: pushPredicateIntoUnion},
	{name: "push_predicate_into_derived", offer: pushPredicateIntoDerived},
	{name: "remove_sort", offer: removeSort},
	{name: "prune_columns", offer: pruneColumns},
	{name: "eliminate_join", offer: eliminateJoin},
	{name: "merge_joins_under_or", offer: mergeJoinsUnderOr},
	{name: "aggregate_in_subquery", offer: aggregateInSubquery, least: costBased},
	{name: "push_limit", offer: pushLimit},
	{name: "push_limit_below_join", offer: pushLimitBelowJoin, least: costBased},
	{name: "add_index_range", offer: addIndexRange, least: costBased},
	{name: "unwrap_coalesce", offer: unwrapCoalesce, least: costBased},
	{name: "unwrap_case_conversion", offer: unwrapCaseConversion, least: costBased},
	{name: "unwrap_cast_key", offer: unwrapCastKey, least: costBased},
	{name: "merge_subquery_tests", offer: mergeSubqueryTests, least: costBased},
	{name: "pull_up_constants", offer: pullUpConstants, least: costBased},
	{name: "push_join_into_derived", offer: pushJoinIntoDerived, least: costBased},
	{name: "split_or_into_union", offer: splitOrIntoUnion, least: costBased},
	{name: "split_in_into_union", offer: splitInIntoUnion, least: costBased},
	{name: "materialize_in_union", offer: materializeInUnion, least: costBased},
	{name: "defer_join", offer: deferJoin, least: costBased},
	{name: "read_summary_table", offer: readSummaryTable, least: costBased},
	{name: "eliminate_self_semijoin", offer: eliminateSelfSemijoin},
	{name: "convert_join_to_semijoin", offer: convertJoinToSemijoin, least: costBased},
	{name: "convert_count_to_exists", offer: convertCountToExists, least: costBased},
	{name: "convert_exists_to_in", offer: convertExistsToIn, least: costBased},
	{name: "merge_scalar_aggregates", offer: mergeScalarAggregates, least: costBased},
	{name: "decorrelate_subquery", offer: decorrelateSubquery, least: costBased},
	{name: "push_aggregate_into_union", offer: pushAggregateIntoUnion, least: costBased},
	{name: "push_aggregate_below_join", offer: pushAggregateBelowJoin, least: costBased},
	{name: "split_count_distinct", offer: splitCountDistinct, least: costBased},
	{name: "split_skewed_join", offer: splitSkewedJoin, least: costBased, seldomGains: true},
	{name: "defer_subquery_tests", offer: deferSubqueryTests, least: costBased, seldomGains: true, keepsPlan: true},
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
	// keepsPlan marks a rule that may touch a statement whose values depend on
	// its plan. There it must make no change that gives the server another one.
	keepsPlan bool
	// least is the first policy that any of its changes has, so that the driver need not ask for them earlier.
	least policy
	// seldomGains marks a rule whose change is neither built on nor offered for
	// measuring, unless it is itself estimated to gain.
	seldomGains bool
}

func ruleNamed(name string) *rule {
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.name == name }); i >= 0 {
		return &rules[i]
	}
	return nil
}

// policy says what it takes for the driver to apply a change. The more a
// change can lose, the later its policy comes in this list.
type policy uint8

const (
	// always is for a change that cannot lose.
	always policy = iota
	// heuristic changes are applied unless the estimate clearly objects.
	heuristic
	// batched changes cannot lose, but the server may do as well by itself.
	// They are applied together, and kept if the whole gains.
	batched
	// costBased changes can lose. Each is an alternative that must win by a margin.
	costBased
	// forcedOnly changes are valid but never gain, and only --force takes them.
	forcedOnly
)

// change is one valid rewrite. Once any change is applied, all others that
// were offered are void.
type change struct {
	policy policy
	// name tells the change from the rule's others at the same site. Steps store
	// it, so it is built with the functions of names.go, and is never reworded.
	name string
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
