package rewrite

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
)

// keyJoin is an inner join along a foreign key, which finds exactly one parent
// for each child whose key is not NULL, if the key was always enforced.
type keyJoin struct {
	children   []*query.Column
	equalities []query.Expr
}

// trustedJoin returns the foreign key by which a block joins parent, if the
// operator trusts foreign keys. Other conditions may restrict parent too.
func trustedJoin(s *site, parent *query.Source) (join keyJoin, ok bool) {
	block := s.block
	if !s.TrustForeignKeys || !parent.IsBase() || parent.UserClauses != "" || facts.NullExtended(block.From, parent) {
		return keyJoin{}, false
	}
	conditions := slices.DeleteFunc(facts.Conditions(block), func(e query.Expr) bool { return !reads(e, parent) })
	for _, child := range query.Sources(block.From) {
		if child == parent || !child.IsBase() {
			continue
		}
		for _, key := range child.Table.ForeignKeys {
			if join, ok = matchForeignKey(s.Context, child, parent, key, conditions); ok && facts.MatchesAtMostOne(s.Context, parent, join.equalities) {
				return join, facts.ForeignKeysHold(s.Context)
			}
		}
	}
	return keyJoin{}, false
}

func matchForeignKey(c *query.Context, child, parent *query.Source, key schema.ForeignKey, conditions []query.Expr) (keyJoin, bool) {
	if key.ParentSchema != parent.Table.Schema || key.ParentTable != parent.Table.Name || !strings.EqualFold(child.Table.Engine, "innodb") {
		return keyJoin{}, false
	}
	var join keyJoin
	for i, position := range key.Columns {
		from, to := child.Columns[position], parent.Column(key.ParentColumns[i])
		found := slices.IndexFunc(conditions, func(e query.Expr) bool {
			pair, ok := equatedColumns(c, e)
			return ok && (pair == [2]*query.Column{from, to} || pair == [2]*query.Column{to, from})
		})
		// InnoDB checks a CHAR with its padding, which = may count.
		if found < 0 || (from.Def.Type == "char") != (to.Def.Type == "char") && facts.ColumnType(c, from).KeepsSpaces() {
			return keyJoin{}, false
		}
		join.children, join.equalities = append(join.children, from), append(join.equalities, conditions[found])
	}
	return join, true
}
