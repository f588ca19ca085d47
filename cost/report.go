package cost

import (
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/hint"
)

// Estimate is what a statement is expected to return and to take. Costs are
// microseconds of the server's time, with the data in memory.
type Estimate struct {
	// Missing names what the estimate lacks, such as a table's statistics.
	// Unless it is empty, the figures are guesses that decide nothing.
	Missing string
	Rows    float64
	// Cost is for the statement as it stands, and Hinted for the statement
	// with the hints that would pay.
	Cost, Hinted float64
	// Least and Most are how low and how high Hinted may well turn out.
	Least, Most float64
}

// Unhinted returns the estimate for a statement that gets no hints.
func (e Estimate) Unhinted() Estimate {
	if e.Hinted > 0 {
		scale := e.Cost / e.Hinted
		e.Hinted, e.Least, e.Most = e.Cost, e.Least*scale, e.Most*scale
	}
	return e
}

func (e Estimate) scaled(factor float64) Estimate {
	e.Cost, e.Hinted, e.Least, e.Most = e.Cost*factor, e.Hinted*factor, e.Least*factor, e.Most*factor
	return e
}

// Report says how a statement's blocks are planned and which hints it got.
type Report struct {
	// Estimate has the cost before and after the hints.
	Estimate
	// Explained says that the server's plan was read from EXPLAIN. Otherwise
	// the server is taken to find the best plan that needs no hint.
	Explained bool
	// Set holds the hints that were added, and Hints how they are printed.
	Set    hint.Set
	Hints  []string
	Blocks []Block
}

// Block sets the best plan for one query block against the server's.
type Block struct {
	Chosen, Server JoinOrder
	// RunnersUp are the best plans that start with other tables. Only a
	// Thorough model looks for them.
	RunnersUp []JoinOrder
	// Applied says that Chosen is forced on the server, and Note why or why not.
	Applied bool
	Note    string
}

// JoinOrder is an order of tables. Its cost includes grouping and sorting.
type JoinOrder struct {
	Steps []Step
	Cost  float64
}

// Step is one table of a plan, with the rows and the cost so far.
type Step struct {
	Table, Access string
	Rows, Cost    float64
	// CountSQL counts the real rows after this step. It is set only for a
	// Thorough model, and not for a step that cannot run by itself.
	CountSQL string
}

func (c *choice) report() Block {
	b := c.block
	block := Block{Chosen: describeOrder(c.best), Server: describeOrder(c.server), Applied: c.applied, Note: c.note}
	if !b.pass.model.thorough {
		return block
	}
	const mostRunnersUp = 3
	others := b.runnersUp(b.lead(c.best).Node)
	for _, other := range others[:min(len(others), mostRunnersUp)] {
		block.RunnersUp = append(block.RunnersUp, describeOrder(other))
	}
	b.countSteps(c.best, block.Chosen.Steps)
	b.countSteps(c.server, block.Server.Steps)
	return block
}

func describeOrder(p *plan) JoinOrder {
	described := JoinOrder{Cost: p.cost()}
	for _, step := range p.path.Steps() {
		access := step.Access.method
		if step.Access.index != nil {
			access += " (" + step.Access.index.Def.Name + ")"
		}
		described.Steps = append(described.Steps, Step{Table: step.Node.Name(), Access: access, Rows: step.Rows, Cost: step.Cost()})
	}
	return described
}

// countSteps gives each step the SQL that counts its real rows, up to the first that has none.
func (b *blockPlanner) countSteps(p *plan, steps []Step) {
	var order []*joingraph.Node
	for i, step := range p.path.Steps() {
		order = append(order, step.Node)
		count := b.Count(order)
		if count == nil {
			return
		}
		text, err := count.Text()
		if err != nil {
			return
		}
		steps[i].CountSQL = text
	}
}
