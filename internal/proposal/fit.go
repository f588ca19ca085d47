package proposal

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/sqltext"
)

// Fitted is a proposal, made for the calls that are spelled like one.
type Fitted struct {
	// Template has a hole wherever a call's value goes.
	Template *sqltext.Template
	// Original and Proposed are what the two texts read.
	Original, Proposed *Reading
	// Unused are the slots of the call's values that the text has no hole for.
	// It can be right only for calls that have one of its own constants there.
	Unused []int
	// Positions are the slots that name a column in ORDER BY or GROUP BY, and Items those in a select list.
	Positions, Items []int

	call      *sqltext.Lexed
	operands  []sqltext.Operand
	slots     map[int]int // by a value's offset
	constants Constants
}

// Fit makes the proposal for a call of its shape. Every check is made anew, so
// a stored proposal needs no trust. An error holds no value of the call's.
func (p *Proposal) Fit(call *sqltext.Lexed, server engine.Server) (*Fitted, error) {
	original, err := Read(call.SQL, call.Dialect, server)
	if err != nil {
		return nil, fmt.Errorf("the shape takes no proposal, since %w", err)
	}
	f := &Fitted{
		Template: new(sqltext.Template), Original: original, Proposed: original,
		call: call, operands: sqltext.Operands(call.SQL, call.Dialect), slots: map[int]int{},
	}
	positions := sqltext.Positions(call.SQL, call.Dialect)
	for _, operand := range f.operands {
		for _, value := range operand.Values {
			slot := len(f.slots)
			if f.slots[value.Start] = slot; positions[value.Start] {
				f.Positions = append(f.Positions, slot)
			} else if original.Items[value.Start] {
				f.Items = append(f.Items, slot)
			}
		}
	}
	if p.SQL == "" {
		return f, f.writeHints(p.Hints, server)
	}
	return f, f.writeText(p, server)
}

// copyCall writes a part of the call's own text, with holes for its values and without its comments.
func (f *Fitted) copyCall(span sqltext.Span) {
	text, end := span.Of(f.call.SQL), 0
	for _, w := range split(text, f.call.Dialect) {
		f.writeGap(text[end:w.Start])
		if end = w.End; w.isValue() {
			f.Template.WriteSlot(f.slots[span.Start+w.Start])
		} else {
			f.Template.WriteString(string(w.Of(text)))
		}
	}
}

// writeGap keeps spacing, since a column is named after its text.
func (f *Fitted) writeGap(gap []byte) {
	if len(bytes.TrimSpace(gap)) > 0 {
		gap = []byte(" ")
	}
	f.Template.WriteString(string(gap))
}

// number is what one of :1, :2 and so on stands for: a value of an operand.
type number struct {
	operand, value int
	// list spells the operand as it was numbered, and is empty unless that is a list.
	list string
}

func (f *Fitted) numbers(lists []string) (numbers []number, err error) {
	for i, operand := range f.operands {
		if !operand.List {
			numbers = append(numbers, number{operand: i})
			continue
		}
		if len(lists) == 0 {
			return nil, errors.New("the proposal was made for another shape")
		}
		for value := range strings.Count(lists[0], "?") {
			numbers = append(numbers, number{i, value, lists[0]})
		}
		lists = lists[1:]
	}
	return numbers, nil
}

func (f *Fitted) writeText(p *Proposal, server engine.Server) error {
	numbers, err := f.numbers(p.Lists)
	if err != nil {
		return err
	}
	t, err := parseText(p.SQL, len(numbers), server)
	if err != nil {
		return err
	}
	if err := f.checkOptions(t); err != nil {
		return err
	}
	f.Proposed, f.constants = t.reading, t.constants()
	for i, end := 0, t.at(0).Start; i < len(t.words); i++ {
		w := t.words[i]
		f.writeGap(t.sql[end:w.Start])
		if list, closing := t.wholeList(i, numbers); closing > 0 {
			f.Template.WriteString("(")
			f.copyCall(f.operands[list].Span)
			f.Template.WriteString(")")
			i = closing
		} else if w.Kind != sqltext.Marker {
			f.Template.WriteString(string(w.Of(t.sql)))
		} else if err := f.writeValue(t, i, numbers); err != nil {
			return err
		}
		end = t.at(i).End
	}
	return f.findUnused(numbers)
}

// checkOptions refuses a text that would drop or add what the client asked of the statement as a whole.
func (f *Fitted) checkOptions(t *text) error {
	original := split(f.call.SQL, f.call.Dialect)
	counts := func(w word) bool { return w.among("SQL_CALC_FOUND_ROWS") }
	if slices.ContainsFunc(original, counts) != slices.ContainsFunc(t.words, counts) {
		return errors.New("SQL_CALC_FOUND_ROWS must be in both the shape and the proposal, or in neither")
	}
	for _, w := range original {
		if w.Kind == sqltext.Hint && slices.ContainsFunc(hintsBeyondPlans, func(name string) bool { return strings.Contains(w.upper, name) }) {
			return errors.New("the shape has a hint that sets a limit or a variable, which another text would drop; propose hints instead")
		}
	}
	return nil
}

func (f *Fitted) writeValue(t *text, i int, numbers []number) error {
	w, before, after := t.at(i), t.at(i-1), t.at(i+1)
	name := t.numbers[w.Start]
	n := numbers[name-1]
	operand := f.operands[n.operand]
	if operand.List && spelling(operand.Of(f.call.SQL), f.call.Dialect) != n.list {
		return fmt.Errorf("the proposal uses :%d apart from its IN list, so it serves only calls whose list is like the one that was numbered", name)
	}
	value := operand.Values[n.value]
	slot := f.slots[value.Start]
	if t.positions[w.Start] && !slices.Contains(f.Positions, slot) {
		return fmt.Errorf(":%d is a value in the shape, and would name a column in the proposal's ORDER BY or GROUP BY", name)
	}
	// No value may run into its neighbour, as 'a' would after x, or -1 after a minus.
	if before.End == w.Start && (before.Kind != sqltext.Symbol || before.upper == "." || before.upper == "-" && f.isNegated(operand)) {
		f.Template.WriteString(" ")
	}
	if f.isNegated(operand) {
		f.Template.WriteString("-")
	}
	f.Template.WriteSlot(slot)
	if after.Start == w.End && (after.Kind != sqltext.Symbol || after.upper == ".") {
		f.Template.WriteString(" ")
	}
	return nil
}

func (f *Fitted) isNegated(operand sqltext.Operand) bool {
	return !operand.List && operand.Start < operand.Values[0].Start
}

func (f *Fitted) findUnused(numbers []number) error {
	used := make([]bool, len(f.slots))
	f.Template.MarkSlots(used)
	all := split(f.call.SQL, f.call.Dialect)
	for i, w := range all {
		// Nothing reads the 1 of EXISTS (SELECT 1 FROM ...).
		idle := all.at(i-3).among("EXISTS") && all.at(i-1).among("SELECT") && all.at(i+1).among("FROM")
		if w.isValue() && !used[f.slots[w.Start]] && !idle {
			f.Unused = append(f.Unused, f.slots[w.Start])
		}
	}
	for _, slot := range f.Unused {
		switch name := f.name(slot, numbers); {
		case len(f.constants) == 0:
			return fmt.Errorf("the proposal does not use %s, which can differ from call to call", name)
		case f.constants.quote(name):
			return fmt.Errorf("the proposal has %[1]s only in quotes, where it is plain text; write %[1]s, or CONCAT(%[1]s, '%%')", name)
		}
	}
	return nil
}

func (f *Fitted) name(slot int, numbers []number) string {
	for i, n := range numbers {
		if values := f.operands[n.operand].Values; n.value < len(values) && f.slots[values[n.value].Start] == slot {
			return ":" + strconv.Itoa(i+1)
		}
	}
	return "a value of an IN list"
}

// Varies reports whether calls of one Form can differ in a value that the text uses.
func (f *Fitted) Varies() bool {
	used := make([]bool, len(f.slots))
	f.Template.MarkSlots(used)
	for _, slot := range f.Positions {
		used[slot] = false
	}
	return slices.Contains(used, true)
}

// Constants returns the proposal's own literals.
func (f *Fitted) Constants() Constants { return f.constants }

// Constants are the literals that the operator wrote.
type Constants []sqltext.Value

// Index returns the place of the first that is spelled like a call's value, or -1.
func (c Constants) Index(value sqltext.Value) int {
	return slices.IndexFunc(c, func(own sqltext.Value) bool {
		return own.Class == value.Class && bytes.Equal(own.Content(), value.Content())
	})
}

// quotedName does not match within a time of day.
var quotedName = regexp.MustCompile(`\B:\d+`)

// quote reports whether a string among them spells a value's name, such as :1.
func (c Constants) quote(name string) bool {
	return slices.ContainsFunc(c, func(own sqltext.Value) bool {
		return slices.Contains(quotedName.FindAllString(string(own.Raw), -1), name)
	})
}

// Form tells apart the calls for which evidence on one says nothing of the
// other: by the kinds of their values, the columns that they sort by, and what
// they have where the proposal has no hole. It holds no value.
func (f *Fitted) Form() (kinds, fixed string) {
	values := f.call.Values
	for _, operand := range f.operands {
		var classes []sqltext.Class
		for _, value := range operand.Values {
			if class := values[f.slots[value.Start]].Class; !slices.Contains(classes, class) {
				classes = append(classes, class)
			}
		}
		slices.Sort(classes)
		kinds += fmt.Sprintf("%d", classes)
		isUnused := func(value sqltext.Token) bool { return slices.Contains(f.Unused, f.slots[value.Start]) }
		if len(operand.Values) == 0 || slices.ContainsFunc(operand.Values, isUnused) {
			fixed += spelling(operand.Of(f.call.SQL), f.call.Dialect) + ";"
		}
	}
	for _, slot := range f.Positions {
		if position, isNumber := values[slot].Uint(); isNumber {
			kinds += fmt.Sprint(" by ", position)
		}
	}
	for _, slot := range f.Unused {
		fixed += fmt.Sprint(" ", slot, "=", f.constants.Index(values[slot]))
	}
	return kinds, fixed
}
