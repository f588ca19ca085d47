package main

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/planwright/planwright/internal/dispatch"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/tuner"
)

// newProgress prints each gain and each proof, and a sign of life between them.
func (c *tuneCommand) newProgress() func(tuner.Progress) {
	const longestSilence = 15 * time.Second
	last := time.Now()
	return func(p tuner.Progress) {
		r, news := p.Result, ""
		switch {
		case p.Ended && r.Verdict != tuner.Unchanged:
			news = fmt.Sprintf("%s: %s %s", r.Place, r.Verdict, speedupText(r.Speedup))
		case p.Gained && r.Speedup > 0:
			news = fmt.Sprintf("%s: %s -> %s so far", r.Place, secondsText(r.BeforeSeconds), secondsText(r.AfterSeconds))
		case time.Since(last) < longestSilence:
			return
		}
		last = time.Now()
		fmt.Fprintf(c.ErrOrStderr(), "[%s, %d/%d shapes, %d runs] %s\n", time.Since(c.start).Round(time.Second), p.Closed, p.Shapes, p.Runs, news)
	}
}

func printTuned(out io.Writer, report *tuneReport, kept dispatch.Config) {
	const mostUnchanged = 20
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	counts, runs := map[tuner.Verdict]int{}, 0
	var logSum float64
	var notes strings.Builder
	for i, r := range report.Shapes {
		counts[r.Verdict]++
		if runs += r.Search.Runs; r.Speedup == 0 {
			if r.Verdict == tuner.Mismatch || counts[r.Verdict] <= mostUnchanged {
				fmt.Fprintf(&notes, "%s: %s: %s\n", r.Place, r.Verdict, printable(r.Reason))
			}
			continue
		}
		if i == 0 {
			fmt.Fprintln(table, "CALLS\tBEFORE\tAFTER\tSPEEDUP\tVERDICT\tTRIED\tWHERE\tHOW")
		}
		if r.Verdict == tuner.Proven {
			logSum += math.Log(r.Speedup)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%d\t%s\t%s\n", r.Calls, secondsText(r.BeforeSeconds), secondsText(r.AfterSeconds),
			speedupText(r.Speedup), r.Verdict, r.Search.Runs, r.Place, printable(tuner.How(&recipe.Description{Rules: r.Rules, Hints: r.Hints})))
	}
	_ = table.Flush()
	if notes.Len() > 0 {
		fmt.Fprint(out, "\n", notes.String())
	}
	fmt.Fprintf(out, "\nShapes: %d proven, %d yet to be proven, %d unchanged, %d with a different answer. Candidates run in %s: %d.\n",
		counts[tuner.Proven], counts[tuner.Candidate], counts[tuner.Unchanged], counts[tuner.Mismatch], secondsText(report.Seconds), runs)
	if counts[tuner.Proven] > 0 {
		fmt.Fprintf(out, "The geometric mean of the proven gains over all shapes is %.2fx.\n", math.Exp(logSum/float64(len(report.Shapes))))
	}
	switch {
	case kept.Store.URL != "":
		fmt.Fprintf(out, "Every proxy with --store %s uses them.\n", kept.Store.URL)
	case kept.StateDir != "":
		fmt.Fprintf(out, "proxy serve --state-dir %s uses them.\n", kept.StateDir)
	default:
		fmt.Fprintln(out, "Nothing was stored; give --state-dir or --store to keep the recipes.")
	}
}
