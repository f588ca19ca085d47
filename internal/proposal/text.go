package proposal

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/sqltext"
)

// text is the operator's SQL, with a marker in place of each of :1, :2 and so on.
type text struct {
	sql []byte
	words
	reading *Reading
	// numbers and positions are by a marker's offset.
	numbers   map[int]int
	positions map[int]bool
}

func parseText(sql string, values int, server engine.Server) (*text, error) {
	if !utf8.ValidString(sql) {
		return nil, errors.New("the proposal is not UTF-8")
	}
	t, source, copied := &text{numbers: map[int]int{}}, []byte(sql), 0
	all := split(source, sqltext.Dialect{})
	for i, w := range all {
		if err := checkWord(w, server); err != nil {
			return nil, err
		}
		if w.upper != ":" {
			continue
		}
		digits := all.at(i + 1)
		n, err := strconv.Atoi(digits.upper)
		if err != nil || digits.Start != w.End {
			return nil, errors.New("a colon in the proposal must be followed by a value's number, as in :1")
		}
		if n < 1 || n > values {
			return nil, fmt.Errorf("the proposal has :%d, but values are counted from 1, and the shape has %d", n, values)
		}
		t.sql, copied = append(t.sql, source[copied:w.Start]...), digits.End
		t.numbers[len(t.sql)] = n
		t.sql = append(t.sql, '?')
	}
	t.sql = append(t.sql, source[copied:]...)
	t.words, t.positions = split(t.sql, sqltext.Dialect{}), sqltext.Positions(t.sql, sqltext.Dialect{})
	var err error
	if t.reading, err = Read(t.sql, sqltext.Dialect{}, server); err != nil {
		return nil, fmt.Errorf("the proposal must be one SELECT without side effects, but %w", err)
	}
	return t, nil
}

// checkWord makes sure that the text splits into the same tokens under every sql_mode.
func checkWord(w word, server engine.Server) error {
	switch {
	case w.Kind == sqltext.Marker:
		return errors.New("the proposal has a ?; write :1, :2 and so on for the shape's values")
	case w.Kind == sqltext.Hint:
		_, err := parseHints(w.upper, server)
		return err
	case w.Kind != sqltext.Literal:
	case w.upper[0] == '"' || bytes.IndexByte([]byte(w.upper), '\\') >= 0:
		return errors.New("the meaning of double quotes and backslashes depends on the client's sql_mode; write 'text' and `name`")
	}
	return nil
}

func (t *text) constants() (constants Constants) {
	for _, w := range t.words {
		if w.Kind == sqltext.Literal {
			constants = append(constants, sqltext.Value{Raw: w.Of(t.sql), Class: w.Class})
		}
	}
	return constants
}

// wholeList finds out whether the word at i opens an IN list that is written as
// one of the shape's was numbered. closing is 0 if not.
func (t *text) wholeList(i int, numbers []number) (operand, closing int) {
	if t.at(i).upper != "(" || !t.at(i-1).among("IN") {
		return 0, 0
	}
	if closing = t.closing(i); closing == len(t.words) {
		return 0, 0
	}
	var found []number
	for _, w := range t.words[i:closing] {
		if w.Kind == sqltext.Literal {
			return 0, 0
		}
		if w.Kind == sqltext.Marker {
			found = append(found, numbers[t.numbers[w.Start]-1])
		}
	}
	for place, n := range found {
		if n.operand != found[0].operand || n.value != place {
			return 0, 0
		}
	}
	if len(found) == 0 || found[0].list != spelling(t.sql[t.at(i).End:t.at(closing).Start], sqltext.Dialect{}) {
		return 0, 0
	}
	return found[0].operand, closing
}
