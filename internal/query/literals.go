package query

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/sqltext"
)

// Literals stands between planning and a statement's values. A plan is cached
// for the statement's shape and then used with other values, so whatever is
// concluded from a value must be concluded again for those. Every way of
// reading a value therefore records a step, and a cached plan serves a call
// only if its Program gives the same result at each step.
//
// The functions passed in outlive the statement. They must depend on nothing
// but their argument and immutable data, and should capture slot numbers, not
// nodes of the model.
type Literals struct {
	values sqltext.Values
	steps  []step
	tests  map[string]bool
	fixed  map[int]bool
	bands  map[uint64]int
	named  map[string]*Literal
	// bound is the number of steps that binding took.
	bound int
}

type step struct {
	compute func(sqltext.Values) sqltext.Value
	check   func(sqltext.Values) int
	want    int
	// band is the hash of a band's key, and 0 for any other step.
	band uint64
	// label is what stands for that key in a band's name.
	label uint16
}

// NewLiterals copies the values of the call that is being planned.
func NewLiterals(values sqltext.Values) *Literals {
	return &Literals{
		values: values.Clone(),
		tests:  map[string]bool{}, fixed: map[int]bool{}, bands: map[uint64]int{}, named: map[string]*Literal{},
	}
}

// SlotKey returns a key for Test, Band or Compute from a function's name and its inputs.
func SlotKey(name string, inputs ...*Literal) string {
	key := []byte(name)
	for _, input := range inputs {
		key = strconv.AppendInt(append(key, ' '), int64(input.Slot), 10)
	}
	return string(key)
}

// Class returns a value's class, which is part of the shape.
func (l *Literals) Class(slot int) sqltext.Class { return l.values[slot].Class }

// IsBound reports whether a value is a parameter, which is part of the shape.
func (l *Literals) IsBound(slot int) bool { return l.values[slot].Bound }

// IsASCII reports whether a string is all ASCII, which is part of the shape.
func (l *Literals) IsASCII(slot int) bool { return sqltext.IsASCII(l.values[slot].Raw) }

// IsShort reports whether an integer has at most nine digits, which is part of the shape.
func (l *Literals) IsShort(slot int) bool { return len(l.values[slot].Raw) <= sqltext.ShortDigits }

// IsFixed reports whether a value came from Fixed, and so is the same for every call.
func (l *Literals) IsFixed(slot int) bool { return l.fixed[slot] }

// Scale returns a decimal's scale, which is part of the shape.
func (l *Literals) Scale(slot int) int { return l.values[slot].Scale() }

// Exact returns a value, and keeps the plan to calls with exactly that value.
func (l *Literals) Exact(slot int) sqltext.Value {
	value := l.values[slot]
	if !l.fixed[slot] {
		l.Test("exactly "+strconv.Itoa(slot), func(values sqltext.Values) bool { return bytes.Equal(values[slot].Raw, value.Raw) })
	}
	return value
}

// Test returns what test says of the values, and keeps the plan to calls of
// which it says the same. The key must name the test and all its inputs.
func (l *Literals) Test(key string, test func(sqltext.Values) bool) bool {
	if result, ok := l.tests[key]; ok {
		return result
	}
	check := func(values sqltext.Values) int {
		if test(values) {
			return 1
		}
		return 0
	}
	l.steps = append(l.steps, step{check: check, want: check(l.values)})
	l.tests[key] = l.steps[len(l.steps)-1].want == 1
	return l.tests[key]
}

// Band is Test for estimates: it keeps the plan to calls whose values fall in
// the same band. Asking again under the same key records nothing new.
// What follows a semicolon in the key is left out of the BandName.
func (l *Literals) Band(key string, band func(sqltext.Values) int) int {
	hash := xxhash.Sum64String(key) | 1
	if want, ok := l.bands[hash]; ok {
		return want
	}
	want := band(l.values)
	l.bands[hash] = want
	named, _, _ := strings.Cut(key, ";")
	l.steps = append(l.steps, step{check: band, want: want, band: hash, label: uint16(xxhash.Sum64String(named))})
	return want
}

// Peek returns the values and records nothing. It is for estimates, beside a
// Band, and for display; never for anything that an answer rests on.
func (l *Literals) Peek() sqltext.Values { return l.values }

// Compute returns a literal that is worked out anew for each call, and must
// have the same class each time. It is an Integer or a String, and becomes a
// parameter if from is one. A key, which must name the function and all its
// inputs, always gives the same literal.
func (l *Literals) Compute(key string, from []*Literal, compute func(sqltext.Values) sqltext.Value) *Literal {
	if literal, ok := l.named[key]; ok {
		return literal
	}
	if slices.ContainsFunc(from, func(input *Literal) bool { return l.IsBound(input.Slot) }) {
		asLiteral := compute
		compute = func(values sqltext.Values) sqltext.Value {
			value := asLiteral(values)
			return sqltext.Value{Raw: value.Content(), Class: value.Class, Bound: true}
		}
	}
	l.steps = append(l.steps, step{compute: compute})
	l.values = append(l.values, compute(l.values))
	l.named[key] = &Literal{Slot: len(l.values) - 1}
	return l.named[key]
}

// Fixed returns a literal that is the same for every call, such as a view's.
func (l *Literals) Fixed(value sqltext.Value) *Literal {
	literal := l.Compute("fixed "+string(value.Raw), nil, func(sqltext.Values) sqltext.Value { return value })
	l.fixed[literal.Slot] = true
	return literal
}

// EndBinding marks the steps so far as the binder's.
func (l *Literals) EndBinding() { l.bound = len(l.steps) }

// Program returns the steps that a plan rests on.
func (l *Literals) Program() Program { return Program{steps: slices.Clone(l.steps)} }

// ProgramWithoutBinding returns the steps that a decision to leave the
// statement alone rests on. That is right whichever exact values the binder read.
func (l *Literals) ProgramWithoutBinding() Program {
	var steps []step
	for i, s := range l.steps {
		if i >= l.bound || s.compute != nil {
			steps = append(steps, s)
		}
	}
	if !slices.ContainsFunc(steps, func(s step) bool { return s.check != nil }) {
		return Program{}
	}
	return Program{steps: steps}
}

// Program is what planning concluded from the literals, ready to be run on
// those of another call of the same shape.
type Program struct{ steps []step }

// BandMemo spares Programs that are run on the same values from working out
// a band twice.
type BandMemo struct {
	keys  []uint64
	bands []int
}

// Reset forgets the bands, for a new call.
func (m *BandMemo) Reset() { m.keys, m.bands = m.keys[:0], m.bands[:0] }

// Run appends the computed values to a call's own, and reports whether every
// conclusion holds for them.
func (p Program) Run(values sqltext.Values, memo *BandMemo) (sqltext.Values, bool) {
	// No program has a band twice, so only those of earlier ones can be of use.
	earlier := memo.keys
	for i := range p.steps {
		s := &p.steps[i]
		if s.compute != nil {
			values = append(values, s.compute(values))
		} else if s.result(values, memo, earlier) != s.want {
			return values, false
		}
	}
	return values, true
}

func (s *step) result(values sqltext.Values, memo *BandMemo, earlier []uint64) int {
	if s.band == 0 {
		return s.check(values)
	}
	if i := slices.Index(earlier, s.band); i >= 0 {
		return memo.bands[i]
	}
	band := s.check(values)
	memo.keys, memo.bands = append(memo.keys, s.band), append(memo.bands, band)
	return band
}

// BandName has a word for each estimate that the program holds to, with its band.
// The order in which planning came to them makes no difference.
func (p Program) BandName() string {
	var words []string
	for _, s := range p.steps {
		if s.band != 0 {
			words = append(words, fmt.Sprintf("%x:%d", s.label, s.want))
		}
	}
	slices.Sort(words)
	return strings.Join(slices.Compact(words), " ")
}

// Len returns the number of steps.
func (p Program) Len() int { return len(p.steps) }
