package rewrite_test

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/rewrite"
)

// summaryDefinitions are the queries that more.sql fills its summary tables from.
var summaryDefinitions = map[string]string{
	"daily": "SELECT day, shop, kind, COUNT(*) AS n, SUM(amount) AS amount, SUM(qty) AS qty, COUNT(qty) AS counted, MAX(amount) AS most " +
		"FROM sales GROUP BY day, shop, kind",
	"regional": "SELECT h.region, MONTH(s.day) AS month, SUM(s.amount) AS amount FROM sales s JOIN shops h ON h.id = s.shop " +
		"WHERE s.kind = 'web' GROUP BY h.region, month",
	"web": "SELECT shop, COUNT(*) AS n FROM sales WHERE kind = 'web' GROUP BY shop",
}

// configure applies a fixture's option to the rules' settings.
func configure(t *testing.T, config *rewrite.Config, name, value, database string) {
	t.Helper()
	switch name {
	case "trust_foreign_keys":
		config.TrustForeignKeys = value == "true"
	case "threshold":
		config.OrToInThreshold, _ = strconv.Atoi(value)
	case "summary":
		table, definition, _ := strings.Cut(value, " = ")
		config.SummaryTables = append(config.SummaryTables, rewrite.SummaryTable{
			Table: database + "." + table, Query: cmp.Or(definition, summaryDefinitions[table]), MaxStaleness: time.Hour, RefreshedAt: "SELECT NOW()",
		})
	case "refreshed_at":
		config.SummaryTables[0].RefreshedAt = value
	default:
		t.Fatalf("unknown option %q", name)
	}
}

func TestSummaryDeclarationsAreValidated(t *testing.T) {
	for key, spoil := range map[string]func(*rewrite.SummaryTable){
		"table":         func(s *rewrite.SummaryTable) { s.Table = "daily" },
		"query":         func(s *rewrite.SummaryTable) { s.Query = `SELECT "a"` },
		"max_staleness": func(s *rewrite.SummaryTable) { s.MaxStaleness = 0 },
		"refreshed_at":  func(s *rewrite.SummaryTable) { s.RefreshedAt = "SELECT NOW();" },
	} {
		config := rewrite.DefaultConfig()
		configure(t, &config, "summary", "daily", "shop")
		if err := config.Validate(); err != nil {
			t.Fatal(err)
		}
		spoil(&config.SummaryTables[0])
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), "summary_tables: entry 1: "+key+":") {
			t.Errorf("a bad %s gives %v", key, err)
		}
	}
}
