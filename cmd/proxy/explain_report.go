package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// explainReport is the object that explain --json prints. Costs are estimated microseconds.
type explainReport struct {
	Digest   string   `json:"digest"`
	Original string   `json:"original"`
	SQL      string   `json:"sql"`
	Changed  bool     `json:"changed"`
	Rules    []string `json:"rules"`
	Hints    []string `json:"hints"`
	// Declined is empty for a statement that was understood, changed or not.
	Declined         string        `json:"declined"`
	Reason           string        `json:"reason"`
	Steps            []explainStep `json:"steps"`
	Joins            []explainJoin `json:"joins"`
	EstimatedSpeedup float64       `json:"estimated_speedup,omitempty"`
	// NoEstimate says what the cost model lacked.
	NoEstimate string         `json:"no_estimate,omitempty"`
	Measured   *explainTimes  `json:"measured,omitempty"`
	Tuning     *explainTuning `json:"tuning,omitempty"`
}

type explainStep struct {
	Rule   string `json:"rule"`
	Detail string `json:"detail"`
	After  string `json:"after"`
}

type explainJoin struct {
	Chosen    explainOrder   `json:"chosen"`
	Server    explainOrder   `json:"server"`
	RunnersUp []explainOrder `json:"runners_up"`
	Applied   bool           `json:"applied"`
	Note      string         `json:"note"`
}

type explainOrder struct {
	Tables []explainTable `json:"tables"`
	Cost   float64        `json:"cost"`
}

type explainTable struct {
	Table  string  `json:"table"`
	Access string  `json:"access"`
	Rows   float64 `json:"rows"`
	Cost   float64 `json:"cost"`
	// RealRows and RealMicros are those of counting the rows up to this table.
	RealRows   *uint64 `json:"real_rows,omitempty"`
	RealMicros int64   `json:"real_us,omitempty"`
	countSQL   string
}

type explainTimes struct {
	Rows            uint64 `json:"rows"`
	OriginalMicros  int64  `json:"original_us"`
	RewrittenMicros int64  `json:"rewritten_us,omitempty"`
}

func newExplainReport(sql []byte, state *session.State, explanation optimizer.Explanation) *explainReport {
	report := &explainReport{Original: string(sql), SQL: explanation.SQL, Rules: []string{}, Hints: []string{}, Steps: []explainStep{}}
	report.Digest = sqltext.Digest(state.Database, sql, state.Dialect())
	costs := explanation.Costs
	if plan := explanation.Chosen(); plan != nil {
		costs, report.Changed, report.EstimatedSpeedup = plan.Costs, true, rounded(plan.Description.EstimatedSpeedup)
		report.Rules, report.Hints = append(report.Rules, plan.Description.Rules...), append(report.Hints, costs.Hints...)
		for _, step := range plan.Description.Steps {
			report.Steps = append(report.Steps, explainStep{step.Rule, step.Detail, step.After})
		}
	} else if report.Reason = explanation.Reason + ": " + explanation.Detail; explanation.Declined {
		report.Declined = report.Reason
	}
	report.Joins, report.NoEstimate = explainJoins(costs), costs.Missing
	return report
}

func explainJoins(costs cost.Report) []explainJoin {
	joins := []explainJoin{}
	for _, block := range costs.Blocks {
		join := explainJoin{Chosen: orderOf(block.Chosen), Server: orderOf(block.Server), RunnersUp: []explainOrder{}, Applied: block.Applied, Note: block.Note}
		for _, plan := range block.RunnersUp {
			join.RunnersUp = append(join.RunnersUp, orderOf(plan))
		}
		joins = append(joins, join)
	}
	return joins
}

func orderOf(plan cost.JoinOrder) explainOrder {
	order := explainOrder{Tables: []explainTable{}, Cost: rounded(plan.Cost)}
	for _, step := range plan.Steps {
		order.Tables = append(order.Tables, explainTable{Table: step.Table, Access: step.Access, Rows: rounded(step.Rows), Cost: rounded(step.Cost), countSQL: step.CountSQL})
	}
	return order
}

// rounded keeps an estimate within what JSON can hold.
func rounded(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return math.Round(min(x, 1e18)*100) / 100
}

func (r *explainReport) print(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "Before\n  %s\n\n", strings.ReplaceAll(r.Original, "\n", "\n  "))
	if r.Changed {
		fmt.Fprintf(&out, "After\n  %s\n", strings.ReplaceAll(r.SQL, "\n", "\n  "))
	} else {
		fmt.Fprintf(&out, "Left alone (%s)\n", r.Reason)
	}
	if len(r.Steps) > 0 {
		out.WriteString("\nRules\n")
	}
	for i, step := range r.Steps {
		fmt.Fprintf(&out, "  %d. %s: %s\n", i+1, step.Rule, step.Detail)
	}
	if len(r.Hints) > 0 {
		fmt.Fprintf(&out, "\nHints\n  %s\n", strings.Join(r.Hints, "\n  "))
	}
	for _, join := range r.Joins {
		join.print(&out)
	}
	if r.NoEstimate != "" {
		fmt.Fprintf(&out, "\nNo estimate: %s\n", r.NoEstimate)
	} else if r.EstimatedSpeedup > 0 {
		fmt.Fprintf(&out, "\nEstimated speed-up: %.1fx\n", r.EstimatedSpeedup)
	}
	if m := r.Measured; m != nil {
		fmt.Fprintf(&out, "\nMeasured: %d rows, %s as written", m.Rows, micros(float64(m.OriginalMicros)))
		if r.Changed {
			fmt.Fprintf(&out, ", %s rewritten", micros(float64(m.RewrittenMicros)))
		}
		out.WriteString("\n")
	}
	if r.Tuning != nil {
		r.Tuning.print(&out, r.Digest)
	}
	_, err := out.WriteTo(w)
	return err
}

func (j explainJoin) print(out *bytes.Buffer) {
	fmt.Fprintf(out, "\nPlan of %s: %s\n", j.Chosen.names(), j.Note)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	j.Chosen.print(table, "chosen")
	if j.Applied || j.Server.names() != j.Chosen.names() {
		j.Server.print(table, "server's")
	}
	_ = table.Flush() // It writes to memory.
	for _, order := range j.RunnersUp {
		fmt.Fprintf(out, "  runner-up: %s, cost %s\n", order.names(), micros(order.Cost))
	}
}

func (o explainOrder) print(w io.Writer, title string) {
	if len(o.Tables) == 0 {
		return
	}
	_, _ = fmt.Fprintf(w, "  %s\tcost %s\trows\tcost so far\t\n", title, micros(o.Cost))
	for _, t := range o.Tables {
		measured := ""
		if t.RealRows != nil {
			measured = fmt.Sprintf("real: %d rows in %s", *t.RealRows, micros(float64(t.RealMicros)))
		}
		_, _ = fmt.Fprintf(w, "    %s\t%s\t%.0f\t%s\t%s\n", t.Table, t.Access, t.Rows, micros(t.Cost), measured)
	}
}

func (o explainOrder) names() string {
	names := make([]string, len(o.Tables))
	for i, t := range o.Tables {
		names[i] = t.Table
	}
	return strings.Join(names, ", ")
}

func micros(n float64) string {
	switch year := float64(365 * 24 * time.Hour / time.Microsecond); {
	case n > year:
		return "over a year"
	case n >= 1e6:
		return fmt.Sprintf("%.1f s", n/1e6)
	}
	return fmt.Sprintf("%.2f ms", n/1e3)
}
