package bind

import (
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/query"
)

// cteScope is one CTE, and through previous all that its body can see.
type cteScope struct {
	previous *cteScope
	clause   *ast.WithClause
	node     *ast.CommonTableExpression
	identity *query.CTE
	used     bool
	// recursiveNames are the columns of a recursive CTE, once its body is being bound.
	recursiveNames []string
}

func (b *binder) withCTEs(with *ast.WithClause, s *scope, bindBody func(*scope) query.Query) query.Query {
	// The parser hangs one clause on both a parenthesised query and its content.
	if with == nil || s.ctes != nil && s.ctes.clause == with {
		return bindBody(s)
	}
	b.seen[with] = true
	inner := *s
	for i, node := range with.CTEs {
		for _, later := range with.CTEs[i+1:] {
			if later.Name.L == node.Name.L || with.IsRecursive && mentions(node.Query, later.Name.L) {
				decline(Unsupported, "a CTE that is defined twice or used before its definition")
			}
		}
		inner.ctes = &cteScope{previous: inner.ctes, clause: with, node: node, identity: &query.CTE{Name: node.Name.O}}
	}
	body := bindBody(&inner)
	for cte := inner.ctes; cte != s.ctes; cte = cte.previous {
		if !cte.used {
			b.statement.UnusedCTE = true
			b.cteReference(cte, cte.node.Name.O)
		}
	}
	return body
}

func (b *binder) findCTE(name string, s *scope) *cteScope {
	for cte := s.ctes; cte != nil; cte = cte.previous {
		if cte.node.Name.O == name {
			return cte
		}
		if strings.EqualFold(cte.node.Name.O, name) {
			decline(Ambiguous, "the servers differ on the case of CTE", name)
		}
	}
	return nil
}

func (b *binder) cteReference(cte *cteScope, alias string) *query.Source {
	cte.used = true
	if !cte.clause.IsRecursive || !mentions(cte.node.Query, cte.node.Name.L) {
		source := b.derived(alias, b.query(cte.node.Query, &scope{ctes: cte.previous}, true), cte.node.ColNameList)
		source.CTE = cte.identity
		return source
	}
	if cte.recursiveNames == nil {
		b.defineRecursive(cte)
	}
	source := b.statement.NewSource(alias)
	source.CTE = cte.identity
	setColumns(source, cte.recursiveNames)
	return source
}

func (b *binder) defineRecursive(cte *cteScope) {
	set, ok := cte.node.Query.Query.(*ast.SetOprStmt)
	if !ok || b.view != nil || set.With != nil || mentions(set.SelectList.Selects[0], cte.node.Name.L) {
		decline(Unsupported, "this form of recursive CTE")
	}
	anchor := b.query(set.SelectList.Selects[0], &scope{ctes: cte.previous}, true)
	cte.recursiveNames = derivedNames(anchor, cte.node.ColNameList)
	definition := b.derived(cte.node.Name.O, b.query(set, &scope{ctes: cte}, true), cte.node.ColNameList)
	definition.CTE = cte.identity
	b.statement.Recursive = append(b.statement.Recursive, definition)
}

// mentions reports whether node reads a table of that name, given in lower case.
func mentions(node ast.Node, name string) bool {
	finder := &tableFinder{name: name}
	node.Accept(finder)
	return finder.found
}

type tableFinder struct {
	name  string
	found bool
}

func (f *tableFinder) Enter(node ast.Node) (ast.Node, bool) {
	if table, ok := node.(*ast.TableName); ok && table.Schema.O == "" && table.Name.L == f.name {
		f.found = true
	}
	return node, f.found
}

func (f *tableFinder) Leave(node ast.Node) (ast.Node, bool) { return node, true }
