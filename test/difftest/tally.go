package difftest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/test/difftest/answer"
	"github.com/planwright/planwright/test/difftest/gen"
)

// Tally counts what happened to the queries of any number of rounds.
type Tally struct {
	// Sent counts all queries, and Compared those that a rewritten text answered.
	Sent, Compared, Failures int
	// These count among the compared.
	WithRows, Cached, Prepared, Hinted, Hashed, InTransactions int
	// Fired counts the compared queries by rule, and Rejected the shapes that vetting stopped.
	Fired, Rejected map[string]int

	Declined, Invalid, Objections, Fallbacks, Excused Causes
}

// Causes counts events by cause, and keeps the shortest example of each.
type Causes map[string]*cause

type cause struct {
	count   int
	example string
}

func (c Causes) add(name, example string) {
	if c[name] == nil {
		c[name] = &cause{example: example}
	}
	if c[name].count++; len(example) < len(c[name].example) {
		c[name].example = example
	}
}

// NewTally returns an empty tally.
func NewTally() *Tally {
	return &Tally{
		Fired: map[string]int{}, Rejected: map[string]int{},
		Declined: Causes{}, Invalid: Causes{}, Objections: Causes{}, Fallbacks: Causes{}, Excused: Causes{},
	}
}

var digits = regexp.MustCompile(`column \d+`)

func (t *Tally) note(q gen.Query, did *trace, got answer.Answer) {
	t.Sent++
	switch {
	case did.rewritten():
		t.noteRewrite(q, did, got)
	case got.Err != nil:
		t.Invalid.add(fmt.Sprint("error ", got.Err.Code), q.Text+"\n"+got.Err.Message)
	case did.plan != nil:
		t.Fallbacks.add(fmt.Sprint(did.fallback, " ", did.fallbackCode), q.Text+"\n"+did.sent)
	case did.decision != nil && did.decision.Declined:
		t.Declined.add(did.decision.Reason, q.Text+"\n"+did.decision.Detail)
	}
}

func (t *Tally) noteRewrite(q gen.Query, did *trace, got answer.Answer) {
	count := func(counter *int, condition bool) {
		if condition {
			*counter++
		}
	}
	t.Compared++
	count(&t.WithRows, len(got.Rows) > 0)
	count(&t.Cached, did.hit)
	count(&t.Prepared, len(q.Params) > 0)
	count(&t.Hinted, len(did.plan.Costs.Hints) > 0)
	count(&t.Hashed, did.plan.Costs.HashesInGateway())
	for _, rule := range did.plan.Description.Rules {
		t.Fired[rule]++
	}
}

// Report returns the counts as text, with an example of each cause if asked.
func (t *Tally) Report(examples bool) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%d queries, %d rewritten and compared (%d with rows, %d from the cache, %d with parameters, %d hinted, %d in transactions), %d failures\n",
		t.Sent, t.Compared, t.WithRows, t.Cached, t.Prepared, t.Hinted, t.InTransactions, t.Failures)
	for _, rule := range rewrite.Names() {
		fmt.Fprintf(&out, "%8d fired %6d rejected  %s\n", t.Fired[rule], t.Rejected[rule], rule)
	}
	titles := []string{"refused by the server", "not bound", "rejected in vetting", "fell back", "excused"}
	for i, causes := range []Causes{t.Invalid, t.Declined, t.Objections, t.Fallbacks, t.Excused} {
		for _, name := range slices.Sorted(maps.Keys(causes)) {
			fmt.Fprintf(&out, "%8d %s: %s\n", causes[name].count, titles[i], name)
			if examples {
				fmt.Fprintf(&out, "\t%s\n", strings.ReplaceAll(causes[name].example, "\n", "\n\t"))
			}
		}
	}
	return out.String()
}
