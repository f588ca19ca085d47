package rewrite

// Describe says in one sentence what the named rule does.
func Describe(name string) string { return descriptions[name] }

var descriptions = map[string]string{
	expandView:                    "Reads a view's definition in its place, where another rule can improve it.",
	"convert_or_to_in":            "Merges equalities under OR into an IN list.",
	"remove_distinct":             "Drops a DISTINCT or GROUP BY that a key makes idle.",
	"move_having_to_where":        "Filters on a group key before grouping.",
	"infer_transitive_predicates": "Carries a filter across a join's equality.",
	"push_predicate_into_union":   "Filters the branches of a UNION in place of its result.",
	"push_predicate_into_derived": "Filters a derived table's input in place of its result.",
	"remove_sort":                 "Drops sorting and group keys that decide nothing.",
	"prune_columns":               "Drops the columns of a derived table that nothing reads.",
	"eliminate_join":              "Drops a table that adds no column and changes no row count.",
	"push_limit":                  "Limits UNION branches, derived tables and the preserved side of outer joins.",
	"push_limit_below_join":       "Picks a page's rows before joining and grouping for them.",
	"add_index_range":             "Adds a range that an index can serve beside a function of its column.",
	"pull_up_constants":           "Reads a derived table's constant column as a literal.",
	"push_join_into_derived":      "Restricts a UNION or a grouped table to the keys that a join asks for.",
	"split_or_into_union":         "Gives each side of an OR across tables a plan of its own.",
	"materialize_in_union":        "Reads the UNION of an IN once, as a derived table.",
	"defer_join":                  "Skips a deep OFFSET over keys, and fetches whole rows only for the page.",
	"convert_join_to_semijoin":    "Turns a join whose duplicates are removed again into EXISTS.",
	"convert_count_to_exists":     "Asks whether a row exists in place of counting them all.",
	"decorrelate_subquery":        "Computes a correlated aggregate once for all keys, and joins it.",
	"push_aggregate_into_union":   "Aggregates each branch of a UNION ALL, and combines the results.",
	"push_aggregate_below_join":   "Aggregates a table before joining it.",
	"split_count_distinct":        "Counts distinct values by grouping on them first.",
	"read_summary_table":          "Answers from a declared summary table while it is fresh.",
	"split_skewed_join":           "Joins the hot keys and the others separately.",
}
