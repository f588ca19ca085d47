package registry

import (
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// The bounds on one record. Quarantined recipes are kept beyond them.
const (
	maxRecipes = 16
	maxBands   = 24
)

// Record is what is stored of a shape. It holds no literal.
type Record struct {
	Database string `json:"database"`
	Text     string `json:"text"`
	// Control is the operator's Pinned or Blocked, if any.
	Control State `json:"control,omitempty"`
	// Controls counts the pins, blocks and resets, and Epoch the resets and
	// quarantines, each of which voids the evidence. Merging goes by them.
	Controls uint64 `json:"controls,omitempty"`
	Epoch    uint64 `json:"epoch,omitempty"`
	// First says that the operator wants it proven before all others.
	First bool `json:"first,omitempty"`
	// Quarantine, if set, says why no recipe of the shape may be used.
	Quarantine string   `json:"quarantine,omitempty"`
	Recipes    []*Entry `json:"recipes,omitempty"`
	// Bands ends with that of the latest call.
	Bands    []*Band  `json:"bands,omitempty"`
	Verdicts Verdicts `json:"verdicts"`
	// Environment is where Bands were measured, and Elsewhere the evidence of others, oldest first.
	Environment uint64      `json:"environment,omitempty"`
	Elsewhere   []*Evidence `json:"elsewhere,omitempty"`
	// Search is replaced whole, and never changed.
	Search *Search `json:"search,omitempty"`
	// Partial marks a record of format 1 whose text was stored only in part, so
	// that its digest cannot be worked out. It keeps its old one, and each shape
	// that it turns out to cover takes it over and lists it in Inherited.
	Partial   bool     `json:"partial,omitempty"`
	Inherited []string `json:"inherited,omitempty"`
}

// Verdicts counts a shape's comparisons.
type Verdicts struct {
	Match        uint64 `json:"match"`
	Mismatch     uint64 `json:"mismatch"`
	Inconclusive uint64 `json:"inconclusive"`
}

// Entry is one recipe of a shape.
type Entry struct {
	ID string `json:"id"`
	// Recipe is nil for a plan of format 1, until a candidate turns out to be it.
	Recipe *recipe.Recipe `json:"recipe,omitempty"`
	// Rewritten, Rules and Hints show it before any call has had it made again.
	Rewritten string   `json:"rewritten"`
	Rules     []string `json:"rules,omitempty"`
	Hints     []string `json:"hints,omitempty"`
	// Facts is what its answers were compared under.
	Facts       recipe.Facts `json:"facts,omitempty"`
	Definitions uint64       `json:"definitions,omitempty"`
	// Quarantine says what differed, if an answer ever did.
	Quarantine string `json:"quarantine,omitempty"`
	// Added says that it came from outside the planner, and Withdrawn that it was taken back.
	Added     bool `json:"added,omitempty"`
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Answers is a proposal's evidence, by scope.
	Answers map[string]*Answers `json:"answers,omitempty"`

	// shown is its latest description, and lapsed why it could not be used last time.
	shown  *recipe.Description
	lapsed string
}

// Band is the evidence for one range of the literals.
type Band struct {
	Name string `json:"name"`
	// Original holds the latest times of clients' calls that got the original.
	Original Times `json:"original,omitempty"`
	// Proofs are in the optimizer's order of preference.
	Proofs []*Proof `json:"proofs"`
}

// Times are the latest few of some duration, oldest first.
type Times []time.Duration

const keptTimes = 9

func (t *Times) add(took time.Duration) { *t = keepLast(*t, took, keptTimes) }

// median is the lower middle, or 0 for none.
func (t Times) median() time.Duration {
	if len(t) == 0 {
		return 0
	}
	var room [keptTimes]time.Duration
	sorted := append(room[:0], t...)
	slices.Sort(sorted)
	return sorted[(len(t)-1)/2]
}

func (r *Record) identity(digest string) Identity {
	return Identity{Digest: digest, Database: r.Database, Text: r.Text}
}

func (r *Record) setControl(control State) {
	r.Control = control
	r.Controls++
}

func (r *Record) entry(id string) *Entry {
	for _, e := range r.Recipes {
		if e.ID == id {
			return e
		}
	}
	return nil
}

func (r *Record) band(name string) *Band {
	for _, b := range slices.Backward(r.Bands) {
		if b.Name == name {
			return b
		}
	}
	return nil
}

// bandFor returns the band whose evidence holds for an offer.
func (r *Record) bandFor(offer *recipe.Offer) *Band {
	if b := r.band(offer.Band); b != nil || !offer.Unsearched {
		return b
	}
	for _, b := range slices.Backward(r.Bands) {
		if b.covers(offer.Band) {
			return b
		}
	}
	return nil
}

// covers is false for the bands of proposals, whose names end in a slash and a scope.
func (b *Band) covers(name string) bool {
	own := b.Name
	for word := range strings.FieldsSeq(name) {
		// Both lists of words are sorted.
		for next := ""; next != word; {
			if own == "" {
				return false
			}
			next, own, _ = strings.Cut(own, " ")
		}
	}
	return !strings.Contains(b.Name, "/")
}

func (b *Band) proof(id string) *Proof {
	if b == nil {
		return nil
	}
	for _, p := range b.Proofs {
		if p.Recipe == id {
			return p
		}
	}
	return nil
}

// hasMismatch reports whether any of the shape's rewrites has given another answer.
func (r *Record) hasMismatch() bool {
	return r.Quarantine != "" || slices.ContainsFunc(r.Recipes, (*Entry).blamesRules)
}

func (e *Entry) blamesRules() bool { return e.Quarantine != "" && !e.isProposal() }

// protected records are never evicted.
func (r *Record) protected() bool {
	return r.Control != "" || r.hasMismatch() || slices.ContainsFunc(r.Recipes, (*Entry).isOpenProposal)
}

// barred reports whether a recipe is quarantined, or has every rule of one that
// is. The fault would then be in it too, for the next literals to bring out.
func (r *Record) barred(e *Entry) bool {
	return r.Quarantine != "" || slices.ContainsFunc(r.Recipes, func(wrong *Entry) bool {
		lacks := func(rule string) bool { return !slices.Contains(e.Rules, rule) }
		return wrong.Quarantine != "" && (wrong == e || len(wrong.Rules) > 0 && !slices.ContainsFunc(wrong.Rules, lacks))
	})
}

func (e *Entry) description() *recipe.Description {
	if e.shown != nil {
		return e.shown
	}
	return &recipe.Description{Rewritten: e.Rewritten, Proposed: e.isProposal(), Rules: e.Rules, Hints: e.Hints}
}

func keepLast[List ~[]T, T any](list List, item T, limit int) List {
	if len(list) >= limit {
		list = list[:copy(list, list[len(list)-limit+1:])]
	}
	return append(list, item)
}

// Valid reports whether a record that was read from a store can be used.
func (r *Record) Valid() bool {
	if r.Control != "" && r.Control != Pinned && r.Control != Blocked || slices.Contains(r.Recipes, nil) {
		return false
	}
	isBroken := func(b *Band) bool {
		return b == nil || slices.ContainsFunc(b.Proofs, func(p *Proof) bool { return p == nil || len(p.Original) != len(p.Rewritten) })
	}
	if slices.ContainsFunc(r.Bands, isBroken) ||
		slices.ContainsFunc(r.Elsewhere, func(e *Evidence) bool { return e == nil || slices.ContainsFunc(e.Bands, isBroken) }) {
		return false
	}
	valid := true
	r.eachProof(func(p *Proof) { valid = valid && r.entry(p.Recipe) != nil })
	return valid
}
