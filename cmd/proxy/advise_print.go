package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/planwright/planwright/internal/advice"
)

//go:embed advise.html
var advicePage string

func printAdvicePage(out io.Writer, report *advice.Report) error {
	page, err := template.New("").Funcs(template.FuncMap{"summary": adviceSummary, "facts": indexFacts, "seconds": secondsText}).Parse(advicePage)
	if err != nil {
		return err
	}
	return page.Execute(out, report)
}

func adviceSummary(report *advice.Report) string {
	source := "by the log's own times"
	if !report.Timed {
		source = "by estimate, since the input has no times"
	}
	return fmt.Sprintf("The statements take %s, %s. Of that, %.0f%% has advice, %.0f%% is rewritten by the proxy, and %.0f%% is beyond help.",
		secondsText(report.Seconds), source, 100*report.Shares.Advised, 100*report.Shares.Rewritten, 100*report.Shares.BeyondHelp)
}

// indexFacts says in sentences what an index gains and costs.
func indexFacts(x *advice.Index) []string {
	facts := []string{fmt.Sprintf("Estimated: %s faster, saves %s, takes %.1f MB.", speedupText(x.Speedup), secondsText(x.SavedSeconds), float64(x.Bytes)/1e6)}
	if x.MeasuredSpeedup > 0 {
		facts = append(facts, "Measured on the copy: "+speedupText(x.MeasuredSpeedup)+".")
	}
	for _, loss := range x.MeasuredLosses {
		facts = append(facts, fmt.Sprintf("It made %s slower there, from %s to %s.", loss.Digest, secondsText(loss.BeforeSeconds), secondsText(loss.AfterSeconds)))
	}
	if x.NeedsProxy {
		facts = append(facts, "It helps only with the proxy's rewrite.")
	}
	if len(x.Replaces) > 0 {
		facts = append(facts, "It extends "+strings.Join(x.Replaces, " and ")+", which may then be needless.")
	}
	if x.SlowedWriteCalls > 0 {
		facts = append(facts, fmt.Sprintf("It slows %d of the input's writes.", x.SlowedWriteCalls))
	}
	return facts
}

func printAdvice(out io.Writer, report *advice.Report) {
	const mostHelped, mostListed = 3, 20
	fmt.Fprintln(out, adviceSummary(report))
	texts := map[string]string{}
	for _, s := range report.Statements {
		texts[s.Digest] = s.Digest + "  " + excerpt(s.Text)
	}
	if len(report.Indexes) == 0 {
		fmt.Fprintln(out, "\nNo index is worth adding.")
	}
	for i, x := range report.Indexes {
		fmt.Fprintf(out, "\n%d. %s;\n   %s\n", i+1, printable(x.Create), printable(strings.Join(indexFacts(x), " ")))
		for _, digest := range x.Digests[:min(len(x.Digests), mostHelped)] {
			fmt.Fprintln(out, "   Helps", texts[digest])
		}
		if more := len(x.Digests) - mostHelped; more > 0 {
			fmt.Fprintf(out, "   and %d more\n", more)
		}
		fmt.Fprintf(out, "   Undo: %s;\n", printable(x.Drop))
	}
	for _, note := range report.Notes {
		fmt.Fprintf(out, "\n%s\n   %s\n   %s\n", texts[note.Digest], printable(note.Message), note.Action)
		if note.SQL != "" {
			fmt.Fprintln(out, "  ", printable(note.SQL))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTIME\tCALLS\tSTATEMENT\tHELP")
	for _, s := range report.Statements[:min(len(report.Statements), mostListed)] {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\n", secondsText(s.Seconds), s.Calls, texts[s.Digest], printable(cmp.Or(s.Reason, string(s.Help))))
	}
	_ = table.Flush()
}
