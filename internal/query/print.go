package query

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/sqltext"
)

// The forms of the model that SQL cannot express.
var (
	errConstantGroupKey = errors.New("a constant group key is not a select item")
	errAmbiguousHaving  = errors.New("an alias in HAVING would be ambiguous")
	errOutOfScope       = errors.New("a column is read outside the scope of its table")
)

type printer struct {
	out       sqltext.Template
	statement *Statement
	first     *Select
	// canonical prints for comparison only: slots by number, sources in order
	// of appearance, and every body in place.
	canonical bool
	aliases   map[*Source]string
	// shared maps each reference to a CTE that is printed once to its name.
	shared    map[*Source]string
	recursive map[*CTE]string
	// scope holds the sources that a column may belong to.
	scope []*Source
	block *blockState
	err   error
}

// blockState is what printing an expression needs to know of its block.
type blockState struct {
	*Select
	names   []string
	windows []*Window
	// windowsPrinted is true once it is too late to add to the WINDOW clause.
	windowsPrinted bool
}

// Print returns the statement's text, with a hole for each literal.
func (s *Statement) Print() (*sqltext.Template, error) {
	p := &printer{statement: s, first: FirstSelect(s.Root)}
	p.chooseAliases(s)
	if len(s.Settings) > 0 {
		p.write("SET STATEMENT ", strings.Join(s.Settings, ", "), " FOR ")
	}
	p.with(s)
	p.query(s.Root, itemNames(s.Root))
	return &p.out, p.err
}

// Text returns the statement with the values that it was bound with.
func (s *Statement) Text() (string, error) {
	template, err := s.Print()
	return string(template.Fill(nil, s.Literals.Peek())), err
}

// Fingerprint returns a text that is equal for two queries exactly if they
// are alike but for their aliases, over the same slots and outer columns.
func Fingerprint(q Query) string {
	p := &printer{canonical: true, aliases: map[*Source]string{}}
	p.query(q, nil)
	return string(p.out.Fill(nil, nil))
}

// ExprKey returns a text that identifies an expression across clones of a
// statement: its columns by table and name, and its literals by slot.
func ExprKey(e Expr) string {
	p := &printer{canonical: true, aliases: map[*Source]string{}, block: &blockState{Select: &Select{}}}
	for _, column := range Columns(e) {
		p.aliases[column.Source] = column.Source.Alias
		if table := column.Source.Table; table != nil {
			p.aliases[column.Source] = table.Schema + "." + table.Name
		}
	}
	p.expr(e)
	return string(p.out.Fill(nil, nil))
}

func itemNames(q Query) []string {
	items := FirstSelect(q).Items
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = item.Name
	}
	return names
}

func columnNames(source *Source) []string {
	names := make([]string, len(source.Columns))
	for i, column := range source.Columns {
		names[i] = column.Name
	}
	return names
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.out.WriteString(part)
	}
}

func (p *printer) separate(i int, first, between string) {
	if i == 0 {
		p.write(first)
	} else {
		p.write(between)
	}
}

// query prints q, with the given names for its columns if they can be seen.
func (p *printer) query(q Query, names []string) {
	set, ok := q.(*SetOp)
	if !ok {
		p.selectBlock(FirstSelect(q), names)
		return
	}
	ownNames := names
	for i, branch := range set.Branches {
		p.separate(i, "", " "+string(set.Operator)+" ")
		// The servers read a nested set operation as a derived table, whose names must differ.
		if _, nested := branch.(*SetOp); nested && names == nil && !p.canonical {
			for n := range branch.Width() {
				names = append(names, "column_"+strconv.Itoa(n+1))
			}
		}
		if needsParentheses(set, i) {
			p.parenthesised(branch, names)
		} else {
			p.query(branch, names)
		}
		names = nil
	}
	p.setOrderBy(set.OrderBy, ownNames)
	p.limit(&set.Tail)
}

// setOrderBy names the columns where it can, on a server that would drop their positions.
func (p *printer) setOrderBy(keys []Order, names []string) {
	distinct := map[string]bool{}
	if !p.canonical && p.statement.Server.Has(engine.DropsUnionOrder.Trait) {
		for _, name := range names {
			distinct[strings.ToLower(name)] = true
		}
	}
	if len(distinct) == 0 || len(distinct) < len(names) {
		p.orderBy(keys)
		return
	}
	for i, key := range keys {
		p.separate(i, " ORDER BY ", ", ")
		if position, ok := key.Expr.(*Position); ok {
			p.write(sqltext.QuoteName(names[position.Index]))
		}
		if key.Desc {
			p.write(" DESC")
		}
	}
}

// needsParentheses spares them where it can. MySQL before 8.0.31 refuses most
// nested set operations, and MariaDB settles the types of an enclosed one early.
func needsParentheses(set *SetOp, i int) bool {
	branch := set.Branches[i]
	if tail := branch.Ending(); len(tail.OrderBy) > 0 || tail.Limit != nil {
		return true
	}
	nested, ok := branch.(*SetOp)
	if !ok {
		return false
	}
	bindsTightly := func(o SetOperator) bool { return o == Intersect || o == IntersectAll }
	return i > 0 || nested.Enclosed || bindsTightly(set.Operator) && !bindsTightly(nested.Operator)
}

func (p *printer) parenthesised(q Query, names []string) {
	p.write("(")
	p.query(q, names)
	p.write(")")
}

func (p *printer) selectBlock(s *Select, names []string) {
	outerBlock, outerScope := p.block, len(p.scope)
	defer func() { p.block, p.scope = outerBlock, p.scope[:outerScope] }()
	p.block = &blockState{Select: s, names: names}
	if names == nil && len(s.Having) > 0 {
		p.block.names = itemNames(s)
	}
	sources := Sources(s.From)
	p.scope = append(p.scope, sources...)
	if p.canonical {
		for _, source := range sources {
			p.aliases[source] = "t" + strconv.Itoa(len(p.aliases))
		}
	}

	p.write("SELECT ")
	p.modifiers(s)
	p.items(s)
	if s.From != nil {
		p.write(" FROM ")
		p.relation(s.From)
	} else if len(s.Where)+len(s.GroupBy)+len(s.Having) > 0 {
		p.write(" FROM DUAL")
	}
	p.conjuncts(" WHERE ", s.Where)
	for i, key := range s.GroupBy {
		p.separate(i, " GROUP BY ", ", ")
		p.key(key)
	}
	if s.Rollup {
		p.write(" WITH ROLLUP")
	}
	p.conjuncts(" HAVING ", s.Having)
	p.windowClause()
	p.orderBy(s.OrderBy)
	p.limit(&s.Tail)
}

func (p *printer) modifiers(s *Select) {
	userHints, options := s.UserHints, s.Options
	if s == p.first {
		userHints, options = userHints+p.statement.UserHints, slices.Concat(options, p.statement.Options)
	}
	if userHints != "" || len(s.Hints) > 0 {
		p.write("/*+ ")
		if userHints != "" {
			p.write(userHints, " ")
		}
		for _, hint := range s.Hints {
			p.write(hint.Name, "(")
			for i, source := range hint.Sources {
				p.separate(i, "", ", ")
				p.write(p.alias(source))
			}
			if len(hint.Sources) > 0 && hint.Args != "" {
				p.write(" ")
			}
			p.write(hint.Args, ") ")
		}
		p.write("*/ ")
	}
	if s.Distinct {
		p.write("DISTINCT ")
	}
	if s.StraightJoin {
		p.write("STRAIGHT_JOIN ")
	}
	for _, option := range options {
		p.write(option, " ")
	}
}

func (p *printer) items(s *Select) {
	for i := 0; i < len(s.Items); i++ {
		p.separate(i, "", ", ")
		if source, width := p.starAt(i); source != nil {
			p.write(p.alias(source), ".*")
			i += width - 1
			continue
		}
		item := s.Items[i]
		p.expr(item.Expr)
		if p.block.names == nil || p.canonical {
			continue
		}
		_, isLiteral := item.Expr.(*Literal)
		name, column := p.block.names[i], AsColumn(item.Expr)
		if (column == nil || column.Name != name) && (!isLiteral || !item.Unaliased || item.Name != name) {
			p.write(" AS ", sqltext.QuoteName(name))
		}
	}
}

// starAt returns the source whose * the items from start on still spell out.
// Printing it as * again keeps the answer right if the table gains a column
// before the catalog hears of it.
func (p *printer) starAt(start int) (source *Source, width int) {
	items := p.block.Items
	first := AsColumn(items[start].Expr)
	if !items[start].Star || first == nil || p.canonical {
		return nil, 0
	}
	next := start
	for _, column := range first.Source.Columns {
		if column.Def != nil && column.Def.Invisible {
			continue
		}
		if next == len(items) || !items[next].Star || AsColumn(items[next].Expr) != column ||
			p.block.names != nil && p.block.names[next] != column.Name {
			return nil, 0
		}
		next++
	}
	if next == start {
		return nil, 0
	}
	return first.Source, next - start
}

func (p *printer) conjuncts(keyword string, conjuncts []Expr) {
	for i, conjunct := range conjuncts {
		p.separate(i, keyword, " AND ")
		if len(conjuncts) == 1 {
			p.expr(conjunct)
		} else {
			p.operand(conjunct, precedenceNot)
		}
	}
}

func (p *printer) orderBy(keys []Order) {
	printed := 0
	for _, key := range keys {
		if readsAsPosition(key.Expr) && p.itemIndex(key.Expr) < 0 {
			continue
		}
		p.separate(printed, " ORDER BY ", ", ")
		printed++
		p.key(key.Expr)
		if key.Desc {
			p.write(" DESC")
		}
	}
}

// key prints a sort or group key. A computed select item goes by its
// position, which no alias can capture and no server evaluates twice.
func (p *printer) key(e Expr) {
	if position, ok := e.(*Position); ok {
		p.write(strconv.Itoa(position.Index + 1))
	} else if i := p.itemIndex(e); i >= 0 && AsColumn(e) == nil {
		p.write(strconv.Itoa(i + 1))
	} else if readsAsPosition(e) {
		p.err = errConstantGroupKey
	} else {
		p.expr(e)
	}
}

func (p *printer) itemIndex(e Expr) int {
	return slices.IndexFunc(p.block.Items, func(item *Item) bool { return Identical(item.Expr, e) })
}

func readsAsPosition(e Expr) bool {
	switch e := e.(type) {
	case *Literal:
		return true
	case *Constant:
		return e.Text != "NULL"
	case *Op:
		return e.Operator == Negate && readsAsPosition(e.Args[0])
	}
	return false
}

func (p *printer) limit(tail *Tail) {
	if tail.Limit == nil {
		return
	}
	p.write(" LIMIT ")
	p.expr(tail.Limit)
	if tail.Offset != nil {
		p.write(" OFFSET ")
		p.expr(tail.Offset)
	}
}
