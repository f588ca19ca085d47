package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/sqltext"
)

func (p *printer) relation(r Relation) {
	switch r := r.(type) {
	case *Source:
		p.source(r)
	case *Join:
		p.join(r)
	}
}

func (p *printer) join(join *Join) {
	p.relation(join.Left)
	switch {
	case join.Outer:
		p.write(" LEFT JOIN ")
	case join.Straight:
		p.write(" STRAIGHT_JOIN ")
	case len(join.On) == 0:
		p.write(" CROSS JOIN ")
	default:
		p.write(" JOIN ")
	}
	if join.Hint != "" {
		p.write("[", join.Hint, "] ")
	}
	if nested, ok := join.Right.(*Join); ok {
		p.write("(")
		p.join(nested)
		p.write(")")
	} else {
		p.relation(join.Right)
	}
	p.conjuncts(" ON ", join.On)
	if join.Outer && len(join.On) == 0 {
		p.write(" ON TRUE")
	}
}

func (p *printer) source(source *Source) {
	alias := p.alias(source)
	name, isShared := p.shared[source]
	switch {
	case isShared:
	case source.Function != nil:
		p.expr(source.Function)
	case source.Query != nil && (p.canonical || source.Inlined()):
		if source.Lateral {
			p.write("LATERAL ")
		}
		p.parenthesised(source.Query, columnNames(source))
	case source.Table == nil && p.canonical:
		name = source.CTE.Name
	case source.Table == nil:
		name = p.recursive[source.CTE]
	default:
		if source.Qualified || p.canonical {
			p.write(sqltext.QuoteName(source.Table.Schema), ".")
		}
		name = sqltext.QuoteName(source.Table.Name)
	}
	p.write(name)
	if source.UserClauses != "" {
		p.write(" ", source.UserClauses)
	}
	if alias != name {
		p.write(" ", alias)
	}
	for _, hints := range []string{source.UserIndexHints, source.IndexHints} {
		if hints != "" {
			p.write(" ", hints)
		}
	}
}

func (p *printer) alias(source *Source) string {
	if alias, ok := p.aliases[source]; ok {
		return alias
	}
	return "outer" + strconv.Itoa(source.ID)
}

// Aliases returns the name that Print gives each source, unquoted, which is
// what EXPLAIN calls it.
func (s *Statement) Aliases() map[*Source]string {
	aliases := map[*Source]string{}
	name := func(block *Select) {
		sources := Sources(block.From)
		if len(sources) == 0 {
			return
		}
		var taken []string
		if len(aliases) > 0 {
			for _, column := range OuterColumns(block) {
				taken = append(taken, aliases[column.Source])
			}
		}
		for _, source := range sources {
			aliases[source] = freeName(source.Alias, taken)
			taken = append(taken, aliases[source])
		}
	}
	EachSelect(s.Root, name)
	for _, recursive := range s.Recursive {
		EachSelect(recursive.Query, name)
	}
	return aliases
}

// chooseAliases keeps each source's alias unless a sibling has it, or it
// would hide a table of an enclosing block that is read inside.
func (p *printer) chooseAliases(s *Statement) {
	p.aliases = s.Aliases()
	for source, alias := range p.aliases {
		p.aliases[source] = sqltext.QuoteName(alias)
	}
}

func freeName(name string, taken []string) string {
	free := name
	isTaken := func(other string) bool { return strings.EqualFold(other, free) }
	for n := 2; slices.ContainsFunc(taken, isTaken); n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	return free
}

// SharedCTEs groups the references to each CTE that are still alike, and so
// are printed as one. A group comes after those that its body uses.
func (s *Statement) SharedCTEs() [][]*Source {
	var groups [][]*Source
	index := map[string]int{}
	var visit func(Query)
	visit = func(q Query) {
		EachChild(q, func(child *Query) { visit(*child) })
		block, ok := q.(*Select)
		if !ok {
			return
		}
		for _, source := range Sources(block.From) {
			if source.CTE == nil || source.Query == nil || len(OuterColumns(source.Query)) > 0 {
				continue
			}
			key := strings.Join(append(columnNames(source), source.CTE.Name, Fingerprint(source.Query)), "\x00")
			if i, seen := index[key]; seen {
				groups[i] = append(groups[i], source)
			} else {
				index[key] = len(groups)
				groups = append(groups, []*Source{source})
			}
		}
	}
	visit(s.Root)
	return slices.DeleteFunc(groups, func(group []*Source) bool { return len(group) < 2 })
}

// with prints the statement's one WITH clause, whose names must hide no table.
func (p *printer) with(s *Statement) {
	var taken []string
	for _, table := range s.Tables {
		taken = append(taken, table.Name)
	}
	keyword := "WITH "
	if len(s.Recursive) > 0 {
		keyword = "WITH RECURSIVE "
	}
	p.shared, p.recursive = map[*Source]string{}, map[*CTE]string{}
	define := func(source *Source) string {
		name := freeName(source.CTE.Name, taken)
		taken = append(taken, name)
		name = sqltext.QuoteName(name)
		p.recursive[source.CTE] = name
		p.write(keyword, name, " AS ")
		p.parenthesised(source.Query, columnNames(source))
		keyword = ", "
		return name
	}
	for _, source := range s.Recursive {
		define(source)
	}
	for _, group := range s.SharedCTEs() {
		name := define(group[0])
		for _, source := range group {
			p.shared[source] = name
		}
	}
	if keyword == ", " {
		p.write(" ")
	}
}
