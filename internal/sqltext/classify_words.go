package sqltext

import "bytes"

// lexeme is a token with the text that it points into.
type lexeme struct {
	token Token
	sql   []byte
}

func (l lexeme) text() []byte { return l.token.Of(l.sql) }

func (l lexeme) isSymbol(symbol byte) bool { return l.token.IsSymbol(l.sql, symbol) }

func (l lexeme) is(keywords ...string) bool {
	for _, keyword := range keywords {
		if l.token.Is(l.sql, keyword) {
			return true
		}
	}
	return false
}

// words walks a text one statement at a time, with or without the content of
// its conditional comments.
type words struct {
	outer, inner   Scanner
	current        lexeme
	started        bool
	runConditional bool
	sawConditional bool
}

func newWords(sql []byte, dialect Dialect, runConditional bool) words {
	return words{outer: NewScanner(sql, dialect), runConditional: runConditional}
}

func (w *words) advance() {
	for {
		if token := w.inner.NextCode(); token.Kind != End {
			w.current = lexeme{token, w.inner.sql}
			return
		}
		w.current = lexeme{w.outer.NextCode(), w.outer.sql}
		if w.current.token.Kind != Conditional {
			return
		}
		w.sawConditional = true
		if w.runConditional {
			_, content, _ := bytes.Cut(bytes.TrimSuffix(w.current.text(), []byte("*/")), []byte("!"))
			w.inner = NewScanner(bytes.TrimLeft(content, "0123456789"), w.outer.dialect)
		}
	}
}

// nextStatement moves to the first word of the next statement, if there is one.
func (w *words) nextStatement() bool {
	if !w.started {
		w.started = true
		w.advance()
	} else {
		w.skipTo()
	}
	for w.current.isSymbol(';') {
		w.advance()
	}
	return !w.atEnd()
}

func (w *words) atEnd() bool { return w.current.token.Kind == End || w.current.isSymbol(';') }

// take returns the current word and moves on, but not past the statement's end.
func (w *words) take() lexeme {
	taken := w.current
	if !w.atEnd() {
		w.advance()
	}
	return taken
}

func (w *words) accept(keywords ...string) bool {
	found := w.current.is(keywords...)
	if found {
		w.advance()
	}
	return found
}

func (w *words) acceptSymbol(symbol byte) bool {
	found := w.current.isSymbol(symbol)
	if found {
		w.advance()
	}
	return found
}

// skipTo moves past the first of the keywords, or else to the statement's end.
func (w *words) skipTo(keywords ...string) bool {
	for !w.atEnd() {
		if w.take().is(keywords...) {
			return true
		}
	}
	return false
}

// name takes an identifier. One that is not ASCII counts as unreadable, since
// its bytes depend on the client's character set.
func (w *words) name() (string, bool) {
	word := w.take()
	if kind := word.token.Kind; kind != Word && kind != QuotedName || !IsASCII(word.text()) {
		return "", false
	}
	name := word.token.Name(word.sql)
	return name, name != ""
}
