package ledger

import (
	"math"
	"time"
)

// Plan is what the optimizer made of a statement, in words for people. It is
// immutable once shared, and unless it answers an explain request its texts
// hold no literals.
type Plan struct {
	// Rewritten is the text that would be sent, or empty if nothing changes.
	Rewritten string `json:"rewritten"`
	// Rules names each rule that fired once, in the order of first firing.
	Rules []string `json:"rules"`
	Steps []Step   `json:"steps"`
	Hints []string `json:"hints"`
	Joins []Join   `json:"joins"`
	// Tables (schema.table) and Columns (table.column) are what is read.
	Tables  []string `json:"tables"`
	Columns []string `json:"columns"`
	// Reason says why nothing changes, from a fixed set of words, and Declined says more.
	Reason   string `json:"reason"`
	Declined string `json:"declined"`
	// EstimatedSpeedup is the original's estimated cost over the rewritten
	// text's, or 0 if there is no estimate.
	EstimatedSpeedup float64 `json:"estimated_speedup"`
}

// Step is one firing of a rule.
type Step struct {
	Rule   string `json:"rule"`
	Detail string `json:"detail"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Join sets the optimizer's plan for one query block against the server's.
type Join struct {
	Chosen     []JoinTable `json:"chosen"`
	ChosenCost float64     `json:"chosen_cost"`
	Server     []JoinTable `json:"server"`
	ServerCost float64     `json:"server_cost"`
	// Applied says that the chosen plan is forced on the server, and Note why or why not.
	Applied bool   `json:"applied"`
	Note    string `json:"note"`
}

// JoinTable is one table of a join order, with the estimates after joining it.
type JoinTable struct {
	Table  string  `json:"table"`
	Access string  `json:"access"`
	Rows   float64 `json:"rows"`
	Cost   float64 `json:"cost"`
}

// Encodable returns a copy that JSON shows well: with empty lists in place of
// nil ones, and with no estimate infinite or NaN.
func (p *Plan) Encodable() *Plan {
	if p == nil {
		return nil
	}
	out := *p
	out.Rules, out.Steps, out.Hints = listed(p.Rules), listed(p.Steps), listed(p.Hints)
	out.Joins, out.Tables, out.Columns = listed(p.Joins), listed(p.Tables), listed(p.Columns)
	out.EstimatedSpeedup = finite(p.EstimatedSpeedup)
	for i := range out.Joins {
		join := &out.Joins[i]
		join.Chosen, join.ChosenCost = finiteTables(join.Chosen), finite(join.ChosenCost)
		join.Server, join.ServerCost = finiteTables(join.Server), finite(join.ServerCost)
	}
	return &out
}

func listed[T any](list []T) []T { return append([]T{}, list...) }

func finiteTables(tables []JoinTable) []JoinTable {
	tables = listed(tables)
	for i := range tables {
		tables[i].Rows, tables[i].Cost = finite(tables[i].Rows), finite(tables[i].Cost)
	}
	return tables
}

// finite returns 0, which stands for unknown, in place of infinity or NaN.
func finite(x float64) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return 0
	}
	return x
}

// Outcome is what the proxy did with a statement.
type Outcome uint8

// The outcomes, from least to most involved.
const (
	// Relayed statements never reached the optimizer.
	Relayed Outcome = iota
	// LeftAlone statements were looked at, and have no rewrite.
	LeftAlone
	// Held statements have a rewrite that the mode or their state keeps back.
	Held
	// Rewritten statements were answered by their rewrite.
	Rewritten
	// FellBack statements were answered by the original after the rewrite failed.
	FellBack
	// Outcomes is the number of outcomes.
	Outcomes
)

func (o Outcome) String() string {
	return [...]string{"relayed", "left_alone", "held", "rewritten", "fallback"}[o]
}

// State is where a shape stands. Until one is set, a shape's state follows its
// last call: Untouched, Proving or Active.
type State string

// The states of a shape.
const (
	Untouched   State = "untouched"
	Active      State = "rewritten"
	Proving     State = "proving"
	Promoted    State = "promoted"
	Rejected    State = "rejected"
	Demoted     State = "demoted"
	Quarantined State = "quarantined"
	Pinned      State = "pinned"
	Blocked     State = "blocked"
)

// States lists every state.
func States() []State {
	return []State{Untouched, Active, Proving, Promoted, Rejected, Demoted, Quarantined, Pinned, Blocked}
}

// Verdict is how a comparison of the two texts' answers ended.
type Verdict string

// The verdicts.
const (
	Match        Verdict = "match"
	Mismatch     Verdict = "mismatch"
	Inconclusive Verdict = "inconclusive"
)

// Comparison is one shadow run of both texts.
type Comparison struct {
	Verdict Verdict
	// Reason says what differed, or why nothing can be said, without row values.
	Reason string
	// Original and Rewritten are the two run times, or 0 where not measured.
	Original, Rewritten time.Duration
}

// Evidence sums up a shape's comparisons.
type Evidence struct {
	Match, Mismatch, Inconclusive uint64
	// Timed counts the comparisons that make up Original and Rewritten, which are sums.
	Timed               uint64
	Original, Rewritten time.Duration
}
