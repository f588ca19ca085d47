package recipe

import "slices"

// Footprint is how the server says that it would run an original and one rewrite
// of it. Two databases with like footprints should gain alike.
type Footprint struct {
	// Plans is a hash of the definitions, the server's version, and both plans' tables, accesses and keys.
	Plans uint64
	// Rows has the server's estimate for each line of both plans.
	Rows []float64
}

// Resembles reports whether the plans are the same, and each count of rows within a factor of two. Nil resembles nothing.
func (f *Footprint) Resembles(other *Footprint) bool {
	// So few rows make no difference.
	const factor, few = 2, 10
	return f != nil && other != nil && f.Plans == other.Plans &&
		slices.EqualFunc(f.Rows, other.Rows, func(a, b float64) bool { return max(a, b) <= factor*min(a, b)+few })
}
