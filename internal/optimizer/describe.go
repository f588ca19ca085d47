package optimizer

import (
	"slices"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/sqltext"
)

// describe turns a vetted candidate into a plan, which keeps nothing of the model.
func (p *planning) describe(c *candidate) *Plan {
	shown := p.decision.description(c.costs)
	shown.Rewritten, shown.Rules, shown.Hints, shown.EstimatedSpeedup = p.text(c.template), c.variant.Rules(), c.costs.Hints, c.speedup
	made := c.recipe()
	plan := &Plan{
		Candidate: recipe.Candidate{ID: made.ID(), Recipe: made, Chosen: c.chosen, Doubtful: c.doubtful, Description: shown},
		Costs:     c.costs, decision: p.decision, template: c.template, check: p.newCheck(c.statement), textOnly: p.garbles(c.gatewayPlan),
	}
	plan.columns.Store(c.columns)
	kept := references(c.statement)
	plan.dropsReference = p.original.UnusedCTE || p.dropsString(c.template) ||
		slices.ContainsFunc(references(p.original), func(r reference) bool { return !slices.Contains(kept, r) })

	before := recipe.Clip(p.decision.Text)
	if p.forPeople {
		before = string(p.request.sql)
	}
	for _, step := range c.variant.Trace(p.original, p.options) {
		after := before
		if step.After == c.variant.Statement && len(c.costs.Hints) == 0 {
			after = shown.Rewritten
		} else if step.After != nil {
			template, _ := step.After.Print() // A step on the way need not be valid SQL.
			after = p.text(template)
		}
		shown.Steps = append(shown.Steps, recipe.Firing{Rule: step.Rule, Detail: step.Detail, Before: before, After: after})
		before = after
	}
	return plan
}

// described puts the decision to leave the statement alone into words.
func (d *Decision) described() *Decision {
	d.Refusal = d.description(d.Costs)
	d.Refusal.Reason, d.Refusal.Declined = d.Reason, d.Detail
	return d
}

func (d *Decision) description(costs cost.Report) *recipe.Description {
	shown := &recipe.Description{Columns: d.Columns}
	for _, table := range d.Tables {
		shown.Tables = append(shown.Tables, table.Schema+"."+table.Name)
	}
	for _, block := range costs.Blocks {
		shown.Joins = append(shown.Joins, recipe.Join{
			Chosen: joinOrder(block.Chosen), ChosenCost: block.Chosen.Cost,
			Server: joinOrder(block.Server), ServerCost: block.Server.Cost,
			Applied: block.Applied, Note: block.Note,
		})
	}
	return shown
}

func joinOrder(order cost.JoinOrder) []recipe.JoinTable {
	tables := make([]recipe.JoinTable, len(order.Steps))
	for i, step := range order.Steps {
		tables[i] = recipe.JoinTable{Table: step.Table, Access: step.Access, Rows: step.Rows, Cost: step.Cost}
	}
	return tables
}

// dropsString reports whether a string is gone from the text. MySQL refuses a
// statement for one that is no valid date, even where no row would meet it.
func (p *planning) dropsString(template *sqltext.Template) bool {
	used := make([]bool, len(p.original.Literals.Peek()))
	template.MarkSlots(used)
	for slot, value := range p.request.shape.Values {
		if !used[slot] && value.Class == sqltext.String {
			return true
		}
	}
	return false
}

// text fills a template for display. The servers name a column after a
// literal, and the printer makes an alias of that name, so such names go too.
func (p *planning) text(template *sqltext.Template) string {
	text := template.Fill(nil, p.original.Literals.Peek())
	if p.forPeople {
		return string(text)
	}
	return recipe.Clip(sqltext.RedactNames(sqltext.RedactRewritten(text, p.request.dialect), p.original.LiteralNames))
}
