package recipe

// Offer is the recipes that the optimizer has for the calls of one decision. It
// is immutable once shared.
type Offer struct {
	// Band names the range of literals that the calls fall in.
	Band string
	// Unsearched says that the candidates were only replayed, with statistics at hand. That
	// takes fewer estimates than the search which found them, so Band may lack some of its words.
	Unsearched bool
	Candidates []Candidate
	// Facts is what the answers rest on, and Definitions changes whenever they may have.
	Facts       Facts
	Definitions uint64
	// Environment is the same for all proxies that see the same definitions and version of the server.
	Environment uint64
	// Conditions changes with whatever could alter speed: an index, the
	// statistics, the server's version.
	Conditions uint64
}

// Candidate is one recipe of an Offer.
type Candidate struct {
	ID     string
	Recipe *Recipe
	// Chosen says that the estimates alone justify it, and Doubtful that they
	// clearly object to it.
	Chosen, Doubtful bool
	Description      *Description
	// Scope is set for a proposal, whose evidence holds only within one: the same
	// definitions, session settings and kinds of value. Constant says that all
	// calls of the scope have the same values.
	Scope    string
	Constant bool
	// Footprint is set if the shape runs in many databases, and the server could be asked.
	Footprint *Footprint
}

// Facts maps each column and view that a statement reads to its type or its
// text's hash. Keys are not among them, since a replay proves those again.
type Facts map[string]string

// Contradict reports whether something that both speak of has changed. A column
// that only one has, as after adding one under SELECT *, changes nothing.
func (f Facts) Contradict(other Facts) bool {
	for name, fact := range f {
		if now, known := other[name]; known && now != fact {
			return true
		}
	}
	return false
}
