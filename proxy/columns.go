package proxy

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

// decodingFlags say how to decode a value, so they stay true to the rows.
const decodingFlags = mysql.UNSIGNED_FLAG | mysql.ZEROFILL_FLAG

// restoreColumns returns a rewritten statement's definitions as the original
// would have had them, or false if its values may not read as the original's.
// Binary rows must then be converted, unless the Retyper is nil.
// converted says that the server converts text to the session's character set.
func restoreColumns(definitions [][]byte, rewrite *Rewrite, capabilities wire.Capabilities, converted bool) ([][]byte, *wire.Retyper, bool) {
	if len(rewrite.Original) == 0 && len(rewrite.Rewritten) == 0 {
		return definitions, nil, true
	}
	if len(definitions) != len(rewrite.Original) || len(definitions) != len(rewrite.Rewritten) {
		return nil, nil, false
	}
	restored := make([][]byte, len(definitions))
	sent, shown := make([]session.Column, len(definitions)), make([]session.Column, len(definitions))
	for i, definition := range definitions {
		actual, err := wire.ParseColumn(definition, capabilities)
		original, rewritten := inSessionOf(&actual, rewrite.Original[i], converted), inSessionOf(&actual, rewrite.Rewritten[i], converted)
		if err != nil || !isUsable(&actual, &original, &rewritten, len(rewrite.Params) > 0) {
			return nil, nil, false
		}
		restored[i], sent[i], shown[i] = definition, actual, restoreColumn(actual, &original, &rewritten)
		if i < len(rewrite.Executed) && rewrite.Executed[i] != nil {
			executed := inSessionOf(&actual, rewrite.Executed[i].Column, converted)
			if rewrite.Executed[i].Resized {
				executed.Type, executed.Length, executed.Decimals, executed.Collation = shown[i].Type, shown[i].Length, shown[i].Decimals, shown[i].Collation
				executed.Flags = executed.Flags&^decodingFlags | actual.Flags&decodingFlags
			}
			if !readsAlike(&actual, &executed) {
				return nil, nil, false
			}
			executed.Name, executed.Extended = shown[i].Name, shown[i].Extended
			shown[i] = executed
		}
		if shown[i] != actual {
			if restored[i], err = wire.ReplaceColumn(definition, shown[i], capabilities); err != nil {
				return nil, nil, false
			}
		}
	}
	return restored, wire.NewRetyper(sent, shown), true
}

// inSessionOf returns a column that was vetted in another session as this one would be sent it.
// Converted text carries the collation that the session named with its character set, in
// the handshake or in SET NAMES. No variable shows that collation, so equal states can differ in it.
func inSessionOf(actual *session.Column, vetted session.Column, converted bool) session.Column {
	const binary = 63
	if converted && actual.Collation != binary && vetted.Collation != binary {
		vetted.Collation = actual.Collation
	}
	return vetted
}

// readsAlike reports whether values mean the same under both definitions. The server's plan can
// decide that: in MySQL a temporary table makes an integer of YEAR(), and pads the MAX of a ZEROFILL column.
func readsAlike(a, b *session.Column) bool {
	return kindOf(a) == kindOf(b) && (a.Flags^b.Flags)&mysql.ZEROFILL_FLAG == 0
}

// restoreColumn undoes what the two texts' prepares showed to differ.
func restoreColumn(actual session.Column, original, rewritten *session.Column) session.Column {
	restore(&actual.Schema, original.Schema, rewritten.Schema)
	restore(&actual.Table, original.Table, rewritten.Table)
	restore(&actual.OriginalTable, original.OriginalTable, rewritten.OriginalTable)
	restore(&actual.OriginalName, original.OriginalName, rewritten.OriginalName)
	// A name or a length can follow a literal that has changed since the vetting.
	if actual.Name == rewritten.Name {
		actual.Name = original.Name
	}
	if actual.Length == rewritten.Length {
		actual.Length = original.Length
	}
	// A string's scale only says whether it is a column or computed.
	if actual.Type == mysql.MYSQL_TYPE_VAR_STRING && original.Decimals != rewritten.Decimals {
		actual.Decimals = original.Decimals
	}
	differing := (original.Flags ^ rewritten.Flags) &^ decodingFlags
	actual.Flags = actual.Flags&^differing | original.Flags&differing
	return actual
}

func restore(actual *string, original, rewritten string) {
	if original != rewritten {
		*actual = original
	}
}

// isUsable allows for what a server itself changes between preparing and
// running a statement: a temporary table narrows an integer, makes one of
// YEAR() or turns a string into a blob, and a parameter brings its own type.
func isUsable(actual, original, rewritten *session.Column, hasParams bool) bool {
	got, want := kindOf(actual), kindOf(original)
	if got == want && actual.Type == original.Type {
		return true
	}
	if want.family == mysql.MYSQL_TYPE_YEAR && got.family == mysql.MYSQL_TYPE_LONGLONG {
		got = want
	}
	return original.Type == rewritten.Type && want == kindOf(rewritten) && (got == want || hasParams)
}

// kind is what decides how a column's values read.
type kind struct {
	family    byte
	unsigned  bool
	scale     uint8
	collation uint16
}

func kindOf(c *session.Column) kind {
	unsigned := c.Flags&mysql.UNSIGNED_FLAG != 0
	switch c.Type {
	case mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_LONGLONG:
		return kind{family: mysql.MYSQL_TYPE_LONGLONG, unsigned: unsigned}
	case mysql.MYSQL_TYPE_DECIMAL, mysql.MYSQL_TYPE_NEWDECIMAL:
		return kind{family: mysql.MYSQL_TYPE_NEWDECIMAL, scale: c.Decimals}
	case mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP, mysql.MYSQL_TYPE_TIME:
		return kind{family: c.Type, scale: c.Decimals}
	case mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_STRING, mysql.MYSQL_TYPE_ENUM, mysql.MYSQL_TYPE_SET,
		mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB, mysql.MYSQL_TYPE_BLOB:
		return kind{family: mysql.MYSQL_TYPE_STRING, collation: c.Collation}
	}
	return kind{family: c.Type}
}

// passRetypedRows passes a twin's rows, and leaves their end unconsumed.
func (c *connection) passRetypedRows(retyper *wire.Retyper) error {
	const longestRow = 1 << 30
	for {
		packet, err := c.nextPacket()
		if err != nil || packet.IsEnd() || packet.IsError() {
			return err
		}
		row, err := c.backend.Take(longestRow)
		if err == nil {
			c.scratch, err = retyper.Append(c.scratch[:0], row)
		}
		if err != nil {
			return err
		}
		c.backend.Insert(c.scratch)
		c.outcome.Rows++
	}
}
