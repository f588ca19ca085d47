package advice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// obstacle is a part of a statement that keeps the server from an index, and that only its author can change.
type obstacle struct {
	Note
	// column is the one that is scanned for a condition, if the obstacle is one.
	column    *query.Column
	condition query.Expr
	// lift removes the obstacle, and returns the way to put it back.
	lift func() (restore func())
}

func swap[T any](place *T, value T) func() func() {
	return func() func() {
		was := *place
		*place = value
		return func() { *place = was }
	}
}

// eachCondition visits the conditions of every WHERE and ON, and those within AND and OR.
func eachCondition(st *query.Statement, visit func(place *query.Expr)) {
	var walk func(list []query.Expr)
	walk = func(list []query.Expr) {
		for i, e := range list {
			if op, ok := e.(*query.Op); ok && op.Operator.IsJunction() {
				walk(op.Args)
			} else {
				visit(&list[i])
			}
		}
	}
	query.EachSelect(st.Root, func(block *query.Select) {
		walk(block.Where)
		for _, join := range query.Joins(block.From) {
			walk(join.On)
		}
	})
}

func nameOf(c *query.Column) string { return c.Source.Table.Name + "." + c.Name }

func baseColumn(e query.Expr) *query.Column {
	if c := query.AsColumn(e); c != nil && c.Source.IsBase() {
		return c
	}
	return nil
}

// blockUnusable hides from the cost model the look-ups that it would count on
// and the server cannot make, so that no index is advised for them.
func (e *example) blockUnusable(st *query.Statement) {
	block := func(place *query.Expr, blocked query.Expr, note Note) {
		e.obstacles = append(e.obstacles, obstacle{Note: note, lift: swap(place, *place)})
		*place = blocked
	}
	eachCondition(st, func(place *query.Expr) {
		op, ok := query.AsOp(*place, query.Eq)
		for i := 0; ok && i < 2; i++ {
			if note, converted := conversion(baseColumn(op.Args[i]), baseColumn(op.Args[1-i])); converted {
				block(&op.Args[i], &query.Call{Name: "CONCAT", Args: []query.Expr{op.Args[i]}}, note)
			}
		}
	})
	root, ok := st.Root.(*query.Select)
	if !ok || !e.oneTable || st.Server.Has(engine.SemijoinsInWrites) {
		return
	}
	for i, condition := range root.Where {
		if subquery, ok := condition.(*query.Subquery); ok && !subquery.Negated && (subquery.Kind == query.InSubquery || subquery.Kind == query.Exists) {
			block(&root.Where[i], query.NewOp(query.IsTrue, condition), Note{
				Kind: "write_subquery", SQL: sqltext.Redact([]byte(e.joinForm), e.state.Dialect()),
				Message: "This server runs the subquery of an UPDATE or DELETE once for each row of " + e.write.table.Table + ".",
				Action:  "Write it in the form for joins and several tables, so that the server can start from the subquery's rows.",
			})
		}
	}
}

// isConverted recognises the call with which blockUnusable hides a column.
func isConverted(e query.Expr) bool {
	call, ok := e.(*query.Call)
	return ok && call.Name == "CONCAT" && len(call.Args) == 1
}

// conversion reports whether the server converts each value of c to compare it with other.
func conversion(c, other *query.Column) (note Note, converted bool) {
	if c == nil || other == nil || c.Source == other.Source || facts.DeclaredType(c.Def).Kind != facts.Text {
		return note, false
	}
	if kind := facts.DeclaredType(other.Def).Kind; kind == facts.Integer || kind == facts.Decimal || kind == facts.Float {
		return Note{
			Kind: "string_as_number", Action: "Give both columns the same type.",
			Message: fmt.Sprintf("The string %s is joined to the number %s, so no index on it can be used.", nameOf(c), nameOf(other)),
		}, true
	}
	// The wider character set wins, and within one the binary collation.
	rank := func(collation string) int {
		rank := 2 * engine.CharacterBytes(collation)
		if strings.HasSuffix(collation, "_bin") {
			rank++
		}
		return rank
	}
	return Note{
		Kind: "mixed_collations", Action: "Give both columns the same character set and collation.",
		Message: fmt.Sprintf("%s (%s) is joined to %s (%s), so no index on it can be used.", nameOf(c), c.Def.Collation, nameOf(other), other.Def.Collation),
	}, other.Def.Collation != "" && rank(c.Def.Collation) < rank(other.Def.Collation)
}

// conditionObstacle looks at one side of a condition.
func conditionObstacle(st *query.Statement, op *query.Op, side int) (note Note, column *query.Column) {
	tested, value := op.Args[side], op.Args[1-side]
	literal, _ := value.(*query.Literal)
	if column = baseColumn(tested); column == nil {
		columns := query.Columns(tested)
		if isConverted(tested) || len(columns) != 1 || !columns[0].Source.IsBase() || query.Has[*query.Subquery](tested) ||
			slices.ContainsFunc(query.Columns(value), func(c *query.Column) bool { return c.Source == columns[0].Source }) {
			return note, nil
		}
		return Note{
			Kind: "function_on_column", Message: "The condition is on an expression of " + nameOf(columns[0]) + ", so no index on that column can be used.",
			Action: "Compare the bare column and index it, or store the expression in a generated column and index that.",
		}, columns[0]
	}
	if literal == nil || facts.DeclaredType(column.Def).Kind != facts.Text {
		return note, nil
	}
	switch v := st.Literals.Peek()[literal.Slot]; {
	case op.Operator == query.Like && strings.IndexAny(string(v.Content()), "%_") == 0:
		return Note{
			Kind: "leading_wildcard", Message: "The pattern for " + nameOf(column) + " starts with a wildcard, so every row has to be read.",
			Action: "Anchor the pattern at its start, or search words with a FULLTEXT index and MATCH.",
		}, column
	case op.Operator != query.Like && v.Class >= sqltext.Integer && v.Class <= sqltext.Float:
		return Note{
			Kind: "string_as_number", Message: "The string " + nameOf(column) + " is compared with a number, so no index on it can be used.",
			Action: "Quote the value or bind it as a string, and index the column if it has no index.",
		}, column
	}
	return note, nil
}

// obstaclesOf finds the obstacles that the cost model knows for what they are.
func obstaclesOf(st *query.Statement) (found []obstacle) {
	eachCondition(st, func(place *query.Expr) {
		op, ok := (*place).(*query.Op)
		if !ok || op.Negated || op.Operator == query.Ne {
			return
		}
		sides := 0
		if op.Operator.IsComparison() {
			sides = 2
		} else if op.Operator == query.In || op.Operator == query.Between || op.Operator == query.Like {
			sides = 1
		}
		for side := range sides {
			if note, column := conditionObstacle(st, op, side); column != nil {
				// What the author would write is not known. An equality with some value stands in for it.
				value := op.Args[1-side]
				if len(query.Columns(value)) == 0 {
					value = &query.Call{Name: unknownValue}
				}
				found = append(found, obstacle{note, column, op, swap[query.Expr](place, query.NewOp(query.Eq, query.Ref(column), value))})
			}
		}
	})
	query.EachSelect(st.Root, func(block *query.Select) {
		if block.Offset != nil {
			found = append(found, obstacle{lift: swap(&block.Offset, nil), Note: Note{
				Kind: "deep_offset", Message: "The OFFSET has the server read and throw away every row before the page.",
				Action: "Page by key: ask for the rows that sort after the last one of the page before.",
			}})
		}
	})
	return found
}

// notes returns the obstacles that explain most of the time that the indexes leave.
func (e *example) notes(indexes []*index) (notes []Note) {
	const explains, scanShare = 3, 0.3
	st, left := e.texts[0], e.price(indexes).best
	for _, o := range slices.Concat(e.obstacles, obstaclesOf(st)) {
		if o.column != nil && len(query.Columns(o.condition)) == 1 {
			scan := &query.Select{Items: []*query.Item{query.NewItem(query.Ref(o.column))}, From: o.column.Source, Where: []query.Expr{o.condition}}
			if e.costOf(&query.Statement{Root: scan, Context: st.Context}, nil) < left*scanShare {
				continue
			}
		}
		restore := o.lift()
		lifted := indexes
		if o.Kind != "deep_offset" {
			lifted = include(indexes, e.candidates(st)...)
		}
		after := e.costOf(st, lifted)
		restore()
		if e.gains(min(left, e.costOf(st, lifted)), after, explains) {
			o.Digest = e.shape.digest
			notes = append(notes, o.Note)
		}
	}
	return append(notes, e.scatterNotes(st)...)
}
