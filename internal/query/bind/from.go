package bind

import (
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// relation binds a part of a FROM clause. s has the block's outer scope, and
// as its names the tables to the left, which only LATERAL can see.
func (b *binder) relation(node ast.ResultSetNode, s *scope) (query.Relation, names) {
	switch node := node.(type) {
	case *ast.Join:
		if node.Right == nil {
			return b.relation(node.Left, s)
		}
		return b.join(node, s)
	case *ast.TableSource:
		source := b.source(node, s)
		b.countNodes(len(source.Columns))
		return source, names{sources: []*query.Source{source}, columns: source.Columns}
	}
	unsupported(node)
	return nil, names{}
}

func (n names) beside(right names) names {
	return names{sources: slices.Concat(n.sources, right.sources), columns: slices.Concat(n.columns, right.columns)}
}

func (b *binder) join(node *ast.Join, s *scope) (query.Relation, names) {
	// The parser leaves the type unset for a NATURAL or STRAIGHT inner join.
	if !slices.Contains([]ast.JoinType{0, ast.CrossJoin, ast.LeftJoin, ast.RightJoin}, node.Tp) {
		decline(Unsupported, "this kind of join")
	}
	left, leftNames := b.relation(node.Left, s)
	afterLeft := *s
	if node.Tp != ast.RightJoin {
		afterLeft.names = s.beside(leftNames)
	}
	right, rightNames := b.relation(node.Right, &afterLeft)
	join := &query.Join{Left: left, Right: right, Straight: node.StraightJoin, Outer: node.Tp == ast.LeftJoin || node.Tp == ast.RightJoin}
	b.statement.UserHinted = b.statement.UserHinted || node.StraightJoin
	both := leftNames.beside(rightNames)
	if node.Tp == ast.RightJoin {
		join.Left, join.Right, leftNames, rightNames = right, left, rightNames, leftNames
	}
	switch {
	case node.NaturalJoin || len(node.Using) > 0:
		both.columns = joinByName(node, join, leftNames, rightNames)
	case node.On != nil:
		on := *s
		on.names = both
		join.On = query.Split(b.expr(node.On.Expr, &on), query.And)
	}
	return join, both
}

// joinByName gives a USING or NATURAL join its condition and returns its
// columns: the common ones as the preserved side has them, and then the rest.
func joinByName(node *ast.Join, join *query.Join, left, right names) []*query.Column {
	var common, matched []*query.Column
	for _, column := range left.columns {
		listed := slices.ContainsFunc(node.Using, func(name *ast.ColumnName) bool { return strings.EqualFold(name.Name.O, column.Name) })
		if !listed && !node.NaturalJoin {
			continue
		}
		other := right.find(column.Name)
		if other == nil {
			continue
		}
		if isInvisible(left.find(column.Name)) || isInvisible(other) {
			decline(Unsupported, "a join by the name of an invisible column")
		}
		common, matched = append(common, column), append(matched, column, other)
		join.On = append(join.On, query.NewOp(query.Eq, query.Ref(column), query.Ref(other)))
	}
	if !node.NaturalJoin && len(common) != len(node.Using) {
		decline(UnknownColumn, "in USING")
	}
	rest := slices.DeleteFunc(slices.Concat(left.columns, right.columns), func(column *query.Column) bool {
		return slices.Contains(matched, column)
	})
	return append(common, rest...)
}

func isInvisible(column *query.Column) bool { return column.Def != nil && column.Def.Invisible }

func (b *binder) source(node *ast.TableSource, s *scope) *query.Source {
	if table, ok := node.Source.(*ast.TableName); ok {
		return b.namedSource(table, node.AsName.O, s)
	}
	if node.AsName.O == "" {
		decline(Syntax, "a derived table without an alias")
	}
	if source := b.jsonTable(node, s); source != nil {
		return source
	}
	inner := *s
	if !node.Lateral {
		inner.names = names{}
	}
	source := b.derived(node.AsName.O, b.query(node.Source, &inner, true), node.ColumnNames)
	source.Lateral = node.Lateral
	return source
}

func (b *binder) derived(alias string, body query.Query, listed []ast.CIStr) *query.Source {
	source := b.statement.NewSource(alias)
	source.Query = body
	setColumns(source, derivedNames(body, listed))
	return source
}

func derivedNames(body query.Query, listed []ast.CIStr) []string {
	if len(listed) > 0 && len(listed) != body.Width() {
		decline(Syntax, "a column list of the wrong length")
	}
	var columnNames []string
	for i, item := range query.FirstSelect(body).Items {
		if len(listed) > 0 {
			columnNames = append(columnNames, listed[i].O)
		} else {
			columnNames = append(columnNames, item.Name)
		}
	}
	return columnNames
}

func setColumns(source *query.Source, columnNames []string) {
	for _, name := range columnNames {
		if source.Column(name) != nil {
			decline(Ambiguous, "two columns of one name in", source.Alias)
		}
		source.Columns = append(source.Columns, &query.Column{Name: name, Source: source})
	}
}

func (b *binder) namedSource(node *ast.TableName, alias string, s *scope) *query.Source {
	if node.TableSample != nil || node.AsOf != nil {
		unsupported(node)
	}
	if alias == "" {
		alias = node.Name.O
	}
	schema := node.Schema.O
	if schema == "" {
		if cte := b.findCTE(node.Name.O, s); cte != nil {
			if len(node.IndexHints)+len(node.PartitionNames) > 0 {
				decline(Unsupported, "an index hint on a CTE")
			}
			return b.cteReference(cte, alias)
		}
		schema = b.database
	}
	table := b.catalog.Definition(schema, node.Name.O)
	if table == nil {
		decline(UnknownTable, schema+"."+node.Name.O)
	}
	source := b.statement.NewTable(alias, table)
	if b.view == nil && !slices.Contains(b.statement.Named, table) {
		b.statement.Named = append(b.statement.Named, table)
	}
	source.Qualified = node.Schema.O != "" || b.view != nil
	if len(node.PartitionNames) > 0 {
		source.UserClauses = "PARTITION " + nameList(node.PartitionNames)
	}
	source.UserIndexHints = indexHints(node.IndexHints)
	b.statement.UserHinted = b.statement.UserHinted || len(node.IndexHints) > 0
	if table.View != nil {
		b.attachView(source)
	}
	return source
}

var (
	indexHintVerbs  = map[ast.IndexHintType]string{ast.HintUse: "USE", ast.HintIgnore: "IGNORE", ast.HintForce: "FORCE"}
	indexHintScopes = map[ast.IndexHintScope]string{ast.HintForJoin: "FOR JOIN ", ast.HintForOrderBy: "FOR ORDER BY ", ast.HintForGroupBy: "FOR GROUP BY "}
)

func indexHints(hints []*ast.IndexHint) string {
	texts := make([]string, len(hints))
	for i, hint := range hints {
		texts[i] = indexHintVerbs[hint.HintType] + " INDEX " + indexHintScopes[hint.HintScope] + nameList(hint.IndexNames)
	}
	return strings.Join(texts, " ")
}

func nameList(list []ast.CIStr) string {
	quoted := make([]string, len(list))
	for i, name := range list {
		quoted[i] = sqltext.QuoteName(name.O)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}
