package optimizer

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/stats"
)

// describe turns a vetted candidate into a plan, which keeps nothing of the model.
func (p *planning) describe(c *candidate) *Plan {
	plan := &Plan{Chosen: c.chosen, Rules: c.variant.Rules(), Costs: c.costs, decision: p.decision, template: c.template}
	plan.columns.Store(c.columns)
	plan.Text = p.text(c.statement)
	plan.ID = fmt.Sprintf("%016x", xxhash.Sum64String(plan.Text))
	kept := references(c.statement)
	plan.dropsReference = p.original.UnusedCTE ||
		slices.ContainsFunc(references(p.original), func(r reference) bool { return !slices.Contains(kept, r) })

	before := p.decision.Text
	if p.forPeople {
		before = string(p.request.sql)
	}
	for _, step := range c.variant.Steps(p.original, p.options) {
		after := before
		if step.After != nil {
			after = p.text(step.After)
		}
		plan.Steps = append(plan.Steps, Step{Rule: step.Rule, Detail: step.Detail, Before: before, After: after})
		before = after
	}
	if c.costs.Missing == "" && c.costs.Hinted > 0 {
		originalCost := c.costs.Cost
		if c.variant.Changed() {
			originalCost = p.model.Estimate(p.original).Cost
		}
		plan.Speedup = originalCost / c.costs.Hinted
	}
	return plan
}

// text prints a statement for display. The servers name a column after a
// literal, and the printer makes an alias of that name, so such names go too.
func (p *planning) text(statement *query.Statement) string {
	text, _ := statement.Text()
	if p.forPeople {
		return text
	}
	return sqltext.RedactNames(sqltext.Redact([]byte(text), p.request.dialect), p.original.LiteralNames)
}

// reference is something that needs a grant: a table, or with column one of its columns.
type reference struct {
	table  *stats.Table
	column *stats.Column
}

// references lists what the printed statement names.
func references(statement *query.Statement) []reference {
	var found []reference
	add := func(r reference) {
		if !slices.Contains(found, r) {
			found = append(found, r)
		}
	}
	var visit func(query.Query)
	visit = func(q query.Query) {
		for _, block := range query.Leaves(q) {
			for _, source := range query.Sources(block.From) {
				if source.Inlined() {
					visit(source.Query)
				} else if source.Table != nil {
					add(reference{table: source.Table})
				}
			}
			block.EachExpr(func(place *query.Expr) {
				query.Walk(*place, func(node query.Expr) bool {
					if subquery, ok := node.(*query.Subquery); ok {
						visit(subquery.Query)
					} else if column := query.AsColumn(node); column != nil && column.Def != nil && slices.Contains(found, reference{table: column.Source.Table}) {
						add(reference{column.Source.Table, column.Def})
					}
					return true
				})
			})
		}
	}
	visit(statement.Root)
	return found
}

func columnNames(statement *query.Statement) []string {
	var names []string
	for _, r := range references(statement) {
		if r.column != nil {
			names = append(names, r.table.Name+"."+r.column.Name)
		}
	}
	return names
}

func schemaHash(tables []*stats.Table) uint64 {
	var definitions []byte
	for _, table := range tables {
		definitions = binary.LittleEndian.AppendUint64(definitions, table.Definition)
	}
	return xxhash.Sum64(definitions)
}
