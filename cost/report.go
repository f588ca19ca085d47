package cost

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
	// Doubt is the factor, 1 or more, by which Hinted may well be too low.
	Doubt float64
}

// Report says how a statement's blocks are planned and which hints it got.
type Report struct {
	// Estimate has the cost before and after the hints.
	Estimate
	// Explained says that the server's plan was read from EXPLAIN. Otherwise
	// the server is taken to find the best plan that needs no hint.
	Explained bool
	// Hints are the hints that were added, as they are printed.
	Hints  []string
	Blocks []Block
}

// Block sets the best plan for one query block against the server's.
type Block struct {
	Chosen, Server Plan
	// RunnersUp are the best plans that start with other tables.
	RunnersUp []Plan
	// Applied says that Chosen is forced on the server, and Note why or why not.
	Applied bool
	Note    string
}

// Plan is an order of tables. Its cost includes grouping and sorting.
type Plan struct {
	Steps []Step
	Cost  float64
}

// Step is one table of a plan, with the rows and the cost so far.
type Step struct {
	Table, Access string
	Rows, Cost    float64
	// CountSQL counts the real rows after this step. Only Model.Analyze sets
	// it, and not for a step that cannot run by itself.
	CountSQL string
}
