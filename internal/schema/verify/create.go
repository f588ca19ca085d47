package verify

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

// phrase is a run of tokens, in which a pair of parentheses counts as one.
type phrase []term

type term struct {
	kind sqltext.TokenKind
	// text is a name without its quotes, or any other token as it is written.
	text string
	// list holds what stands between parentheses, split at the commas.
	list []phrase
}

// scanList reads up to the parenthesis that closes the list, or to the end.
func scanList(scanner *sqltext.Scanner, sql []byte) []phrase {
	list := []phrase{nil}
	for {
		token, last := scanner.NextCode(), &list[len(list)-1]
		switch {
		case token.Kind == sqltext.End, token.IsSymbol(sql, ')'):
			return list
		case token.IsSymbol(sql, ','):
			list = append(list, nil)
		case token.IsSymbol(sql, '('):
			*last = append(*last, term{kind: sqltext.Symbol, list: scanList(scanner, sql)})
		case token.Kind == sqltext.QuotedName:
			*last = append(*last, term{kind: token.Kind, text: token.Name(sql)})
		default:
			*last = append(*last, term{kind: token.Kind, text: string(token.Of(sql))})
		}
	}
}

// at returns the zero term past either end.
func (p phrase) at(i int) term {
	if i < 0 || i >= len(p) {
		return term{}
	}
	return p[i]
}

func (t term) is(keywords ...string) bool {
	return t.kind == sqltext.Word && slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(t.text, keyword) })
}

// after returns what follows the first run of the keywords.
func (p phrase) after(keywords ...string) (rest phrase, found bool) {
	for i := 0; i+len(keywords) <= len(p); i++ {
		if slices.EqualFunc(p[i:i+len(keywords)], keywords, func(t term, keyword string) bool { return t.is(keyword) }) {
			return p[i+len(keywords):], true
		}
	}
	return nil, false
}

func (p phrase) has(keywords ...string) bool {
	_, found := p.after(keywords...)
	return found
}

// value returns the word after the keywords and an optional equals sign.
func (p phrase) value(keywords ...string) string {
	rest, _ := p.after(keywords...)
	if rest.at(0).text == "=" {
		return rest.at(1).text
	}
	return rest.at(0).text
}

// before cuts the phrase at the first of the keywords.
func (p phrase) before(keywords ...string) phrase {
	if at := slices.IndexFunc(p, func(t term) bool { return t.is(keywords...) }); at >= 0 {
		return p[:at]
	}
	return p
}

// firstList returns the first list in parentheses, and the terms around it.
func (p phrase) firstList() (head phrase, list []phrase, tail phrase) {
	at := slices.IndexFunc(p, func(t term) bool { return t.list != nil })
	if at < 0 {
		return p, nil, nil
	}
	return p[:at], p[at].list, p[at+1:]
}

// invisible finds MariaDB's keywords, and MySQL's in a versioned comment.
func (p phrase) invisible() bool {
	return slices.ContainsFunc(p, func(t term) bool {
		return t.is("INVISIBLE", "IGNORED") || t.kind == sqltext.Conditional && strings.HasSuffix(t.text, " INVISIBLE */")
	})
}

// mentions reports whether a name stands at any depth, quoted as it is in its definition.
func (t term) mentions(name term) bool {
	return t.kind == name.kind && strings.EqualFold(t.text, name.text) ||
		slices.ContainsFunc(slices.Concat(t.list...), func(inner term) bool { return inner.mentions(name) })
}

func number(p phrase) int {
	n, _ := strconv.Atoi(p.at(0).text) // An ENUM's member counts as 0.
	return n
}

// parseTable reads the answer to SHOW CREATE TABLE, however its names are
// quoted. A column's Length and Scale are 0 unless its type spells them out, and its Expression is only a list of names.
// Some values of sql_mode leave the table's options out, and then Engine is empty.
func parseTable(database, statement string) *schema.Table {
	sql := []byte(statement)
	scanner := sqltext.NewScanner(sql, sqltext.Dialect{ANSIQuotes: true})
	_, elements, options := scanList(&scanner, sql)[0].firstList()
	table := &schema.Table{Engine: options.value("ENGINE"), Versioned: options.has("WITH", "SYSTEM", "VERSIONING")}
	collation := collationOf(options.value("DEFAULT", "CHARSET"), options.value("COLLATE"))
	for _, element := range elements {
		switch first := element.at(0); {
		case first.is("CONSTRAINT", "FOREIGN", "CHECK"):
			if reference, found := element.after("FOREIGN", "KEY"); found {
				table.ForeignKeys = append(table.ForeignKeys, parseForeignKey(table, database, reference))
			}
		case first.is("PERIOD") && element.at(1).is("FOR"):
		case first.is("KEY") || element.at(1).is("KEY"):
			table.Indexes = append(table.Indexes, parseIndex(table, element))
		case len(element) > 1:
			table.Columns = append(table.Columns, parseColumn(element, elements, collation))
		}
	}
	if table.Versioned && !slices.ContainsFunc(elements, func(element phrase) bool { return element.has("ROW", "START") }) {
		table.Columns = append(table.Columns, schema.ImplicitPeriod()...)
	}
	return table
}

func parseColumn(element phrase, elements []phrase, tableCollation string) *schema.Column {
	// What follows these words may be any expression.
	attributes := element[2:].before("DEFAULT", "CHECK")
	column := &schema.Column{
		Name: element[0].text, Type: strings.ToLower(element[1].text),
		Collation: collationOf(attributes.value("CHARACTER", "SET"), attributes.value("COLLATE")),
		Nullable:  !attributes.has("NOT", "NULL") && !attributes.has("AS", "ROW"),
		Unsigned:  attributes.has("unsigned"), Zerofill: attributes.has("zerofill"),
		Generated: attributes.has("GENERATED"), Invisible: element[2:].invisible(),
	}
	if rest, found := attributes.after("ALWAYS", "AS"); found && rest.at(0).list != nil {
		column.Virtual = rest.at(1).is("VIRTUAL")
		for _, other := range elements {
			if rest[0].mentions(other.at(0)) {
				column.Expression += sqltext.QuoteName(other.at(0).text) + " "
			}
		}
	}
	if column.Collation == "" {
		column.Collation = tableCollation
	}
	if size := attributes.at(0).list; size != nil {
		if column.Length = int64(number(size[0])); len(size) > 1 {
			column.Scale = number(size[1])
		}
	}
	if column.Type == "time" || column.Type == "datetime" || column.Type == "timestamp" {
		column.Length, column.Scale = 0, int(column.Length)
	}
	return column
}

// defaultLanguages names each character set's default collation where that is
// not general. Servers print a collation unless it is the default, and MySQL 8
// prints its own default for utf8mb4 too.
var defaultLanguages = map[string]string{
	"latin1": "swedish", "dec8": "swedish", "swe7": "swedish", "hp8": "english", "latin5": "turkish", "tis620": "thai", "euckr": "korean",
	"big5": "chinese", "gb2312": "chinese", "gbk": "chinese", "gb18030": "chinese",
	"ujis": "japanese", "sjis": "japanese", "cp932": "japanese", "eucjpms": "japanese",
}

func collationOf(charset, collation string) string {
	switch {
	case collation != "" || charset == "":
		return collation
	case charset == "binary":
		return charset
	case defaultLanguages[charset] != "":
		return charset + "_" + defaultLanguages[charset] + "_ci"
	}
	return charset + "_general_ci"
}

func parseIndex(table *schema.Table, element phrase) *schema.Index {
	head, parts, options := element.firstList()
	index := &schema.Index{Name: head.value("KEY"), Unique: head.at(0).is("PRIMARY", "UNIQUE"), Invisible: options.invisible()}
	if head.at(0).is("PRIMARY") {
		index.Name = "PRIMARY"
	} else if options.has("USING", "HASH") {
		index.Kind = "HASH"
	}
	for _, part := range parts {
		if part.has("WITHOUT", "OVERLAPS") { // A period stands for its two columns.
			index.Parts = append(index.Parts, schema.IndexPart{Column: period}, schema.IndexPart{Column: period})
			continue
		}
		parsed := schema.IndexPart{Column: table.ExactColumnIndex(part.at(0).text), Descending: len(part) > 1 && part[len(part)-1].is("DESC")}
		if prefix := part.at(1).list; prefix != nil {
			parsed.Prefix = number(prefix[0])
		}
		index.Parts = append(index.Parts, parsed)
	}
	return index
}

// period takes a column's place in an index over one of MariaDB's periods.
const period = -2

// parseForeignKey reads (columns) REFERENCES [schema.]table (columns).
func parseForeignKey(table *schema.Table, database string, reference phrase) schema.ForeignKey {
	_, columns, rest := reference.firstList()
	parent, parentColumns, _ := rest.firstList()
	key := schema.ForeignKey{ParentSchema: database, ParentTable: parent.at(len(parent) - 1).text}
	if parent.at(2).text == "." {
		key.ParentSchema = parent[1].text
	}
	for _, column := range columns {
		key.Columns = append(key.Columns, table.ExactColumnIndex(column.at(0).text))
	}
	for _, column := range parentColumns {
		key.ParentColumns = append(key.ParentColumns, column.at(0).text)
	}
	return key
}
