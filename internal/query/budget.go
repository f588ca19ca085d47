package query

// OverBudget is the value that Spend panics with. A short text can stand for
// a huge expression, as a chain of CTEs that each use a column twice does, and
// every walk over it would have to carry an error out otherwise.
type OverBudget struct{}

// maxSteps is some hundreds of milliseconds of work. It is a count and not a
// time, so that a busy machine decides as an idle one does.
const maxSteps = 3_000_000

// HalfSpent tells a search to end, and to leave the other steps to the work on what it has found.
func (c *Context) HalfSpent() bool { return c.steps > maxSteps/2 }

// Spend counts steps of work on a statement and its clones, and panics with
// OverBudget past the limit.
func (c *Context) Spend(steps int) {
	if c.steps += steps; c.steps > maxSteps {
		panic(OverBudget{})
	}
}
