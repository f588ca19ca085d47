package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/planwright/planwright/stats"
)

func printStats(w io.Writer, tables []*stats.Table, details bool) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if !details {
		fmt.Fprintln(out, "TABLE\tROWS\tROW BYTES\tSAMPLE")
	}
	for i, table := range tables {
		name := statsText(table.Schema+"."+table.Name, 200)
		switch s := table.Stats; {
		case details && i > 0:
			fmt.Fprintln(out)
			fallthrough
		case details:
			printTableDetails(out, name, table)
		case s == nil:
			fmt.Fprintf(out, "%s\t-\t-\t%s\n", name, describeSample(table))
		default:
			fmt.Fprintf(out, "%s\t%.0f\t%.0f\t%s\n", name, s.Rows, s.RowSize, describeSample(table))
		}
	}
	return out.Flush()
}

func describeSample(table *stats.Table) string {
	switch s := table.Stats; {
	case table.View != nil:
		return "none: a view"
	case s == nil || s.Coverage == "":
		return "none"
	case s.Coverage == stats.Whole:
		return "every row"
	case s.Coverage == stats.Head:
		return fmt.Sprintf("the first %d rows", s.Sampled)
	default:
		return fmt.Sprintf("%d rows from all over the table", s.Sampled)
	}
}

func printTableDetails(out io.Writer, name string, table *stats.Table) {
	if table.Stats != nil {
		name += fmt.Sprintf(": %.0f rows of %.0f bytes", table.Stats.Rows, table.Stats.RowSize)
	}
	fmt.Fprintf(out, "%s; sample: %s\n\n", name, describeSample(table))
	fmt.Fprintln(out, "  COLUMN\tTYPE\tDISTINCT\tNULL\tBYTES\tORDER\tVALUES")
	for i, column := range table.Columns {
		fmt.Fprintf(out, "  %s\t%s\t", statsText(column.Name, 64), statsText(column.Type, 64))
		if c := table.Stats.Column(i); c != nil {
			fmt.Fprintf(out, "%.0f\t%.3g%%\t%.0f\t%.2f\t%s\n", c.Distinct, 100*c.NullShare, c.Width, c.Correlation, describeValues(c))
		} else {
			fmt.Fprintln(out, "-\t-\t-\t-\t-")
		}
	}
	if len(table.Indexes) > 0 {
		fmt.Fprintln(out, "\n  INDEX\tCOLUMNS, WITH THE DISTINCT VALUES UP TO EACH")
	}
	for _, index := range table.Indexes {
		parts := make([]string, len(index.Parts))
		for i, part := range index.Parts {
			if parts[i] = "an expression"; part.Column >= 0 {
				parts[i] = statsText(table.Columns[part.Column].Name, 64)
			}
			if s := table.Stats; s != nil && i < len(s.Cardinality[index.Name]) && s.Cardinality[index.Name][i] > 0 {
				parts[i] += fmt.Sprintf(" (%.0f)", s.Cardinality[index.Name][i])
			}
		}
		fmt.Fprintf(out, "  %s\t%s\n", statsText(index.Name, 64), strings.Join(parts, ", "))
	}
}

func describeValues(c *stats.ColumnStats) string {
	const shown, width, notable = 5, 20, 0.001
	var parts []string
	for _, common := range c.Common[:min(len(c.Common), shown)] {
		if len(c.Histogram) == 0 || common.Share >= notable {
			parts = append(parts, fmt.Sprintf("%s %.3g%%", statsText(string(common.Value), width), 100*common.Share))
		}
	}
	if n := len(c.Histogram); n > 0 {
		parts = append(parts, statsText(string(c.Histogram[0].Low), width)+" to "+statsText(string(c.Histogram[n-1].High), width))
	} else if len(c.Common) > shown {
		parts = append(parts, fmt.Sprintf("%d more", len(c.Common)-shown))
	}
	return strings.Join(parts, ", ")
}

// statsText keeps a name or a value from steering the terminal.
func statsText(text string, limit int) string {
	quoted := strconv.Quote(text)
	if text != "" {
		quoted = quoted[1 : len(quoted)-1]
	}
	if letters := []rune(quoted); len(letters) > limit {
		return string(letters[:limit-3]) + "..."
	}
	return quoted
}
