package query

import "slices"

// Clone returns a copy of the statement that shares only its Context. Its
// sources keep their IDs, unlike those of a part that a Cloner copies.
func (s *Statement) Clone() *Statement {
	clone := *s
	clone.Settings = slices.Clone(s.Settings)
	clone.Root = (&Cloner{context: s.Context, keepIDs: true}).Query(s.Root)
	return &clone
}

// CloneExpr returns a copy of e that reads the same columns from outside.
func (c *Context) CloneExpr(e Expr) Expr { return c.NewCloner().Expr(e) }

// Cloner copies parts of a statement. A source that it has copied is replaced
// by its copy in all that it copies afterwards.
type Cloner struct {
	context *Context
	sources map[*Source]*Source
	items   map[*Item]*Item
	keepIDs bool
}

// NewCloner returns a Cloner that has copied nothing yet.
func (c *Context) NewCloner() *Cloner { return &Cloner{context: c} }

// Copy returns the copy that was made of a source, or else the source.
func (c *Cloner) Copy(source *Source) *Source {
	if clone, ok := c.sources[source]; ok {
		return clone
	}
	return source
}

// Query copies a query.
func (c *Cloner) Query(q Query) Query {
	set, ok := q.(*SetOp)
	if !ok {
		return c.Select(FirstSelect(q))
	}
	clone := &SetOp{Operator: set.Operator, Enclosed: set.Enclosed, Branches: make([]Query, len(set.Branches)), Tail: c.tail(set.Tail)}
	for i, branch := range set.Branches {
		clone.Branches[i] = c.Query(branch)
	}
	return clone
}

// Select copies a block.
func (c *Cloner) Select(block *Select) *Select {
	clone := *block
	clone.From = c.Relation(block.From)
	clone.Items = make([]*Item, len(block.Items))
	items := make([]Item, len(block.Items))
	for i, item := range block.Items {
		items[i] = *item
		items[i].Expr = c.Expr(item.Expr)
		clone.Items[i] = &items[i]
		if len(block.Having) > 0 {
			if c.items == nil {
				c.items = map[*Item]*Item{}
			}
			c.items[item] = &items[i]
		}
	}
	clone.Where, clone.GroupBy, clone.Having = c.Exprs(block.Where), c.Exprs(block.GroupBy), c.Exprs(block.Having)
	clone.Tail = c.tail(block.Tail)
	clone.Hints = slices.Clone(block.Hints)
	for i, hint := range clone.Hints {
		clone.Hints[i].Sources = make([]*Source, len(hint.Sources))
		for j, source := range hint.Sources {
			clone.Hints[i].Sources[j] = c.Copy(source)
		}
	}
	return &clone
}

func (c *Cloner) tail(tail Tail) Tail {
	tail.OrderBy = c.Orders(tail.OrderBy)
	return tail
}

// Relation copies a FROM clause or a part of one.
func (c *Cloner) Relation(r Relation) Relation {
	switch r := r.(type) {
	case *Source:
		return c.Source(r)
	case *Join:
		clone := *r
		clone.Left = c.Relation(r.Left)
		clone.Right = c.Relation(r.Right)
		clone.On = c.Exprs(r.On)
		return &clone
	}
	return nil
}

// Source copies a source.
func (c *Cloner) Source(source *Source) *Source {
	c.context.Spend(len(source.Columns))
	clone := *source
	if !c.keepIDs {
		c.context.lastID++
		clone.ID = c.context.lastID
	}
	columns := make([]Column, len(source.Columns))
	clone.Columns = make([]*Column, len(columns))
	for i, column := range source.Columns {
		columns[i] = Column{Name: column.Name, Source: &clone, Def: column.Def}
		clone.Columns[i] = &columns[i]
	}
	if source.Query != nil {
		clone.Query = c.Query(source.Query)
	}
	clone.Function = c.Expr(source.Function)
	if c.sources == nil {
		c.sources = map[*Source]*Source{}
	}
	c.sources[source] = &clone
	return &clone
}

// Exprs copies a list of expressions.
func (c *Cloner) Exprs(list []Expr) []Expr {
	clone := slices.Clone(list)
	for i, e := range clone {
		clone[i] = c.Expr(e)
	}
	return clone
}

// Orders copies sort keys.
func (c *Cloner) Orders(keys []Order) []Order {
	clone := slices.Clone(keys)
	for i, key := range clone {
		clone[i].Expr = c.Expr(key.Expr)
	}
	return clone
}

// Expr copies an expression. Leaves are never changed in place, so they are shared.
func (c *Cloner) Expr(e Expr) Expr {
	c.context.Spend(1)
	switch e := e.(type) {
	case *ColumnRef:
		if source, ok := c.sources[e.Column.Source]; ok {
			return Ref(source.Columns[e.Column.Index()])
		}
	case *ItemRef:
		if item, ok := c.items[e.Item]; ok {
			return &ItemRef{Item: item}
		}
	case *Op:
		return &Op{Operator: e.Operator, Negated: e.Negated, Args: c.Exprs(e.Args)}
	case *Call:
		return &Call{Name: e.Name, Syntax: e.Syntax, Args: c.Exprs(e.Args)}
	case *Aggregate:
		clone := *e
		clone.Args, clone.OrderBy = c.Exprs(e.Args), c.Orders(e.OrderBy)
		return &clone
	case *Window:
		clone := *e
		clone.Args, clone.PartitionBy, clone.OrderBy = c.Exprs(e.Args), c.Exprs(e.PartitionBy), c.Orders(e.OrderBy)
		return &clone
	case *Subquery:
		clone := *e
		clone.Left, clone.Query = c.Expr(e.Left), c.Query(e.Query)
		return &clone
	}
	return e
}
