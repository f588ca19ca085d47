package cost

import "math"

// access is how a node is read and joined.
type access struct {
	method string
	// setup is spent before the first row, and run on all rows.
	setup, run float64
	index      *index
	// merged are the indexes of an index merge.
	merged []*index
	// entries is how many its index ranges have.
	entries float64
	// skipped is the part of setup that goes to the rows before the first match.
	skipped float64
	// joined says that a look-up takes a value from an earlier table.
	joined bool
	// hinted says that the server would not choose it by itself.
	hinted bool
	// buffer is the bytes of a hash join's build side.
	buffer float64
	// inner is the plan that fills the node, so many times.
	inner *result
	times float64
}

var impossibleAccess = access{run: math.Inf(1)}

func (a access) Costs() (setup, run float64) { return a.setup, a.run }

func (a access) cost() float64 { return a.setup + a.run }

func cheaper(a, b access) access {
	if b.cost() < a.cost() {
		return b
	}
	return a
}

// indexRange is a part of an index: a share of its entries, in so many ranges.
type indexRange struct{ share, ranges float64 }

var wholeIndex = indexRange{share: 1}

func (r indexRange) narrows() bool { return r.ranges > 0 }

// The methods by which one server reads a table.
const (
	tableScan   = "scan"
	indexScan   = "index scan"
	rangeScan   = "range"
	indexMerge  = "index merge"
	textSearch  = "full-text search"
	lookup      = "look-up"
	hashJoin    = "hash join"
	nestedLoop  = "nested loop"
	materialise = "materialise"
	keyedTemp   = "materialise with a key"
	perRow      = "run per row"
	firstMatch  = "first match"
)
