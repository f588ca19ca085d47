package bind

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/query"
)

var setOperators = map[ast.SetOprType]query.SetOperator{
	ast.Union: query.Union, ast.UnionAll: query.UnionAll,
	ast.Intersect: query.Intersect, ast.IntersectAll: query.IntersectAll,
	ast.Except: query.Except, ast.ExceptAll: query.ExceptAll,
}

// query binds a query that stands in scope s. named says that the names of
// its columns can be seen from outside.
func (b *binder) query(node ast.Node, s *scope, named bool) query.Query {
	switch node := node.(type) {
	case *ast.SelectStmt:
		return b.withCTEs(node.With, s, func(s *scope) query.Query { return b.selectBlock(node, s, named) })
	case *ast.SetOprStmt:
		return b.withCTEs(node.With, s, func(s *scope) query.Query {
			return b.setOperation(node.SelectList.Selects, node.OrderBy, node.Limit, s, named)
		})
	case *ast.SetOprSelectList:
		return b.withCTEs(node.With, s, func(s *scope) query.Query {
			return b.setOperation(node.Selects, node.OrderBy, node.Limit, s, named)
		})
	case *ast.SubqueryExpr:
		return b.query(node.Query, s, named)
	}
	unsupported(node)
	return nil
}

func (b *binder) setOperation(nodes []ast.Node, orderBy *ast.OrderByClause, limit *ast.Limit, s *scope, named bool) query.Query {
	// INTERSECT binds more tightly, so its chains are made first.
	var terms []chain
	var operators []query.SetOperator
	for i, node := range nodes {
		branch := b.query(node, s, i == 0 && (named || orderBy != nil))
		if nested, ok := branch.(*query.SetOp); ok {
			nested.Enclosed = true
		}
		if i == 0 {
			terms = append(terms, chain{Query: branch})
			continue
		}
		if _, nested := branch.(*query.SetOp); nested && sortsByName(node) {
			// MySQL looks the name up in the first branch of the enclosing set operation, and MariaDB in its own.
			decline(Unsupported, "a column's name in the ORDER BY of a nested set operation")
		}
		if operator := operatorBefore(node); operator == query.Intersect || operator == query.IntersectAll {
			terms[len(terms)-1].add(operator, branch)
		} else {
			terms, operators = append(terms, chain{Query: branch}), append(operators, operator)
		}
	}
	whole := chain{Query: terms[0].Query}
	for i, operator := range operators {
		whole.add(operator, terms[i+1].Query)
	}
	if orderBy != nil || limit != nil {
		b.setTail(whole.Query, orderBy, limit)
	}
	return whole.Query
}

// sortsByName reports whether a set operation, or one within it, has a sort key that is no position.
func sortsByName(node ast.Node) bool {
	isName := func(key *ast.ByItem) bool {
		_, isPosition := key.Expr.(*ast.PositionExpr)
		return !isPosition
	}
	switch node := node.(type) {
	case *ast.SetOprStmt:
		return node.OrderBy != nil && slices.ContainsFunc(node.OrderBy.Items, isName) || sortsByName(node.SelectList)
	case *ast.SetOprSelectList:
		return node.OrderBy != nil && slices.ContainsFunc(node.OrderBy.Items, isName) || slices.ContainsFunc(node.Selects, sortsByName)
	}
	return false
}

// chain is a set operation being built from left to right.
type chain struct {
	query.Query
	open *query.SetOp
}

func (c *chain) add(operator query.SetOperator, branch query.Query) {
	if branch.Width() != c.Width() {
		decline(Unsupported, "branches with different numbers of columns")
	}
	if c.open == nil || c.open.Operator != operator {
		c.open = &query.SetOp{Operator: operator, Branches: []query.Query{c.Query}}
		c.Query = c.open
	}
	c.open.Branches = append(c.open.Branches, branch)
}

func operatorBefore(node ast.Node) query.SetOperator {
	var operator *ast.SetOprType
	switch node := node.(type) {
	case *ast.SelectStmt:
		operator = node.AfterSetOperator
	case *ast.SetOprSelectList:
		operator = node.AfterSetOperator
	}
	if operator == nil {
		unsupported(node)
	}
	return setOperators[*operator]
}

// setTail binds the ORDER BY and LIMIT that follow a set operation or parentheses.
func (b *binder) setTail(q query.Query, orderBy *ast.OrderByClause, limit *ast.Limit) {
	tail := q.Ending()
	if tail.Limit != nil || len(tail.OrderBy) > 0 {
		decline(Unsupported, "ORDER BY or LIMIT both inside and after parentheses")
	}
	if slices.Contains(query.FirstSelect(q).Options, query.CalcFoundRows) {
		decline(Unsupported, query.CalcFoundRows, "in a set operation or in parentheses")
	}
	b.limit(limit, tail)
	if orderBy == nil {
		return
	}
	b.seen[orderBy] = true
	items := query.FirstSelect(q).Items
	for _, key := range orderBy.Items {
		index := b.resultColumn(key.Expr, items)
		var e query.Expr = &query.Position{Index: index}
		if _, isSelect := q.(*query.Select); isSelect {
			e = b.statement.CloneExpr(items[index].Expr)
		}
		tail.OrderBy = append(tail.OrderBy, query.Order{Expr: e, Desc: key.Desc})
	}
}

func (b *binder) resultColumn(node ast.ExprNode, items []*query.Item) int {
	if position, ok := node.(*ast.PositionExpr); ok {
		return b.position(position, len(items))
	}
	column, ok := node.(*ast.ColumnNameExpr)
	if !ok || column.Name.Table.O != "" {
		decline(Unsupported, "an expression in the ORDER BY of a set operation")
	}
	matches := func(item *query.Item) bool { return strings.EqualFold(item.Name, column.Name.Name.O) }
	index := slices.IndexFunc(items, matches)
	if index < 0 {
		decline(UnknownColumn, column.Name.Name.O)
	}
	if slices.ContainsFunc(items[index+1:], matches) {
		decline(Ambiguous, "column", column.Name.Name.O)
	}
	return index
}
