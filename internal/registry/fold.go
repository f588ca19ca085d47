package registry

import "cmp"

// Folded is the shapes of one family on one line. Counts and times are sums. The rest is
// that of the database that took most time among those in the commonest state.
type Folded struct {
	Summary
	Databases int           `json:"databases"`
	States    map[State]int `json:"states"`
}

// Fold returns a line for each family. Its Database is AllDatabases if it stands for several.
func Fold(summaries []*Summary) []*Folded {
	byFamily := map[string][]*Summary{}
	for _, s := range summaries {
		byFamily[s.Family] = append(byFamily[s.Family], s)
	}
	lines := make([]*Folded, 0, len(byFamily))
	for _, members := range byFamily {
		lines = append(lines, fold(members))
	}
	return lines
}

func fold(members []*Summary) *Folded {
	line := &Folded{States: map[State]int{}}
	for _, s := range members {
		if s.Database != AllDatabases {
			line.Databases++
			line.States[s.State]++
		}
	}
	leader := members[0]
	for _, s := range members {
		order := cmp.Or(cmp.Compare(line.States[s.State], line.States[leader.State]), cmp.Compare(s.Seconds, leader.Seconds), cmp.Compare(s.Digest, leader.Digest))
		if s.Database != AllDatabases && (order > 0 || leader.Database == AllDatabases) {
			leader = s
		}
	}
	line.Summary = *leader
	for _, s := range members {
		if s != leader {
			line.add(s)
		}
	}
	if line.Databases > 1 {
		line.Database = AllDatabases
	}
	return line
}

func (f *Folded) add(s *Summary) {
	f.Calls += s.Calls
	f.RewrittenCalls += s.RewrittenCalls
	f.Errors += s.Errors
	f.Fallbacks += s.Fallbacks
	f.Seconds += s.Seconds
	f.Match += s.Match
	f.Mismatch += s.Mismatch
	f.Inconclusive += s.Inconclusive
	if (s.Basis == Estimated) == (f.Basis == Estimated) {
		f.PotentialSeconds += s.PotentialSeconds
	}
	// An estimate is never added to a measurement.
	switch measured := func(basis Basis) bool { return basis == Shadowed || basis == Live }; {
	case s.SavedBasis == "":
	case f.SavedBasis == "" || measured(s.SavedBasis) && !measured(f.SavedBasis):
		f.SavedSeconds, f.SavedBasis = s.SavedSeconds, s.SavedBasis
	case measured(s.SavedBasis) == measured(f.SavedBasis):
		f.SavedSeconds += s.SavedSeconds
	}
}
