package advice

import (
	"context"
	"slices"
	"time"
)

// Report is the advice for a workload. It holds no literal.
type Report struct {
	Computed time.Time `json:"computed,omitzero"`
	// Seconds is the workload's time. Unless it was Timed, that is the cost model's estimate.
	Seconds float64 `json:"seconds"`
	Timed   bool    `json:"timed"`
	Shares  Shares  `json:"shares"`
	// Indexes are best first, and Statements costliest first.
	Indexes    []*Index     `json:"indexes"`
	Notes      []Note       `json:"notes"`
	Added      []Added      `json:"added"`
	Statements []*Statement `json:"statements"`

	awaitsStatistics bool
}

func newReport() *Report {
	return &Report{Indexes: []*Index{}, Notes: []Note{}, Added: []Added{}, Statements: []*Statement{}}
}

// Shares divide the workload's time by the Help that its statements get. Of a
// statement that has both, the time that its rewrite saves counts as Rewritten.
type Shares struct {
	Rewritten  float64 `json:"rewritten"`
	Advised    float64 `json:"advised"`
	BeyondHelp float64 `json:"beyond_help"`
}

// Index is an index to build.
type Index struct {
	Table   string   `json:"table"`
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
	Create  string   `json:"create"`
	Drop    string   `json:"drop"`
	// Replaces names the indexes that it extends, which may then be dropped.
	Replaces []string `json:"replaces"`
	// Digests are the shapes that it helps, and Speedup is theirs, once the indexes before it exist.
	Digests      []string `json:"digests"`
	Speedup      float64  `json:"estimated_speedup"`
	SavedSeconds float64  `json:"estimated_saved_seconds"`
	Bytes        int64    `json:"estimated_bytes"`
	// NeedsProxy says that the statements use it only as the proxy rewrites them.
	NeedsProxy       bool     `json:"needs_proxy"`
	SlowedWrites     []string `json:"slowed_writes"`
	SlowedWriteCalls uint64   `json:"slowed_write_calls"`
	// MeasuredSpeedup and MeasuredLosses are set by Verify.
	MeasuredSpeedup float64 `json:"measured_speedup,omitempty"`
	MeasuredLosses  []Loss  `json:"measured_losses,omitempty"`

	index *index
	// exposed are the examples that it does not help, and whose plans it could change.
	helped, exposed []*example
}

// Loss is a statement that an index has made clearly slower on the copy.
type Loss struct {
	Digest        string  `json:"digest"`
	BeforeSeconds float64 `json:"before_seconds"`
	AfterSeconds  float64 `json:"after_seconds"`
}

// Note is advice that only the application or the schema can follow.
type Note struct {
	Digest  string `json:"digest"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Action  string `json:"action"`
	// SQL is a text to use in the statement's place, with ? for each literal.
	SQL string `json:"sql,omitempty"`
}

// Help is what can be done for a statement.
type Help string

// The kinds of help. A statement that is rewritten and has advice too counts as Advised.
const (
	Rewritten Help = "rewritten"
	Advised   Help = "advised"
	Unhelped  Help = "none"
)

// Statement is one shape of the workload.
type Statement struct {
	Digest   string  `json:"digest"`
	Database string  `json:"database"`
	Text     string  `json:"text"`
	Calls    uint64  `json:"calls"`
	Seconds  float64 `json:"seconds"`
	Help     Help    `json:"help"`
	// Reason says why there is no help.
	Reason string `json:"reason,omitempty"`
	// Speedup is what all the indexes together should gain, beyond any rewrite.
	Speedup float64 `json:"estimated_speedup,omitempty"`

	examples []*example
}

// fill completes a report for the chosen indexes.
func (r *round) fill(ctx context.Context, report *Report, chosen []*index) {
	report.Computed, report.Indexes, report.awaitsStatistics = time.Now(), r.describe(chosen), r.awaitsStatistics
	var rewritten, advised float64
	for _, s := range report.Statements {
		var byRewrite, before, after float64
		for _, e := range s.examples {
			byRewrite, before, after = byRewrite+e.weight*(e.direct-e.now), before+e.weight*e.now, after+e.weight*e.cost(chosen)
		}
		if after > 0 {
			s.Speedup, s.Reason = before/after, "no index would gain enough"
		}
		notes := len(report.Notes)
		for _, e := range s.examples {
			if ctx.Err() == nil && len(report.Notes) == notes {
				report.Notes = append(report.Notes, slices.Compact(e.notes(chosen))...)
			}
		}
		switch {
		case len(report.Notes) > notes || slices.ContainsFunc(report.Indexes, func(x *Index) bool { return slices.Contains(x.Digests, s.Digest) }):
			s.Help, s.Reason, rewritten, advised = Advised, "", rewritten+byRewrite, advised+s.Seconds-byRewrite
		case slices.ContainsFunc(s.examples, func(e *example) bool { return e.rewritten }) || r.InUse != nil && r.InUse(s.Digest):
			s.Help, s.Reason, rewritten = Rewritten, "", rewritten+s.Seconds
		case len(s.examples) > 0 && ctx.Err() != nil:
			s.Reason = "the time for advice ran out"
		case slices.ContainsFunc(s.examples, func(e *example) bool { return e.gains(e.now, e.cost(e.own), leastSpeedup) }):
			s.Reason = "an index would help it, but saves too little of the whole"
		case slices.ContainsFunc(s.examples, func(e *example) bool { return e.confined }):
			s.Reason = "its FORCE INDEX or USE INDEX would rule out a new index"
		}
		s.examples = nil
	}
	if total := report.Seconds; total > 0 {
		report.Shares = Shares{Rewritten: rewritten / total, Advised: advised / total, BeyondHelp: max(1-(rewritten+advised)/total, 0)}
	}
}

// describe shares each example's saving out among the indexes that it uses, so that the savings add up.
func (r *round) describe(chosen []*index) []*Index {
	described, names := []*Index{}, map[*table][]string{}
	claims, claimed := make([]map[*example]float64, len(chosen)), map[*example]float64{}
	for i, x := range chosen {
		d := r.newIndex(x, x.name(names[x.table]))
		described, names[x.table], claims[i] = append(described, d), append(names[x.table], d.Name), map[*example]float64{}
		var before, after float64
		for _, e := range r.examples {
			lacking, having := chosen[:i], chosen[:i+1]
			if !e.gains(e.cost(lacking), e.cost(having), leastSpeedup) {
				lacking, having = without(chosen, x), chosen // It may gain only with a later one.
			}
			was, is := e.cost(lacking), e.cost(having)
			if !e.gains(was, is, rewriteMargin) {
				if e.mayUse(x) {
					d.exposed = append(d.exposed, e)
				}
				continue
			}
			before, after, d.helped = before+e.weight*was, after+e.weight*is, append(d.helped, e)
			claims[i][e], claimed[e] = was-is, claimed[e]+was-is
			d.NeedsProxy = d.NeedsProxy && !e.gains(e.price(lacking).original, e.price(having).original, rewriteMargin)
			if !slices.Contains(d.Digests, e.shape.digest) {
				d.Digests = append(d.Digests, e.shape.digest)
			}
		}
		if after > 0 {
			d.Speedup = before / after
		}
	}
	for i, d := range described {
		for _, e := range d.helped {
			d.SavedSeconds += e.weight * (e.now - e.cost(chosen)) * claims[i][e] / claimed[e]
		}
	}
	return slices.DeleteFunc(described, func(d *Index) bool { return d.Speedup == 0 })
}

func (r *round) newIndex(x *index, name string) *Index {
	const pageFill = 0.85
	d := &Index{
		index: x, Table: x.table.QualifiedName().String(), Name: name, Columns: x.table.columnList(x.Parts), NeedsProxy: true,
		Replaces: append([]string{}, x.replaces()...), Bytes: int64(x.table.Stats.Rows * x.entryBytes() / pageFill),
	}
	d.Create, d.Drop = x.statements(name)
	slowed, calls := r.writesSlowedBy(x)
	d.SlowedWrites, d.SlowedWriteCalls = append([]string{}, first(slowed, r.MostShapes)...), calls
	return d
}
