package hint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// bound is a hint whose names have been found in a statement.
type bound struct {
	Hint
	block   *query.Select
	sources []*query.Source
	// owners holds the block whose FROM names each source.
	owners []*query.Select
}

var errUnsupported = errors.New("the server has no such hint")

// bind finds and checks all that a set names, and changes nothing.
func bind(st *query.Statement, set Set) ([]bound, error) {
	names := NamesOf(st)
	blocks, sources := inverse(names.Blocks), inverse(names.Tables)
	hints := make([]bound, len(set))
	for i, hint := range set {
		b := bound{Hint: hint, block: blocks[hint.Block]}
		for _, table := range hint.Tables {
			if sources[table] == nil {
				return nil, fmt.Errorf("%s hint: the statement has no table %s in block %q", hint.Kind, table.Alias, table.Block)
			}
			b.sources, b.owners = append(b.sources, sources[table]), append(b.owners, blocks[table.Block])
		}
		err := b.check(st.Server.Optimizer(), hints[:i])
		if err == nil && hint.Kind.isStrategy() {
			err = b.checkStrategy(st, set)
		}
		// It takes the block apart, so no other hint would find what it names.
		if hint.Kind == GatewayHashJoin && (len(set) > 1 || !CanHashInGateway(st, b.block, b.sources)) {
			err = errors.New("vtgate cannot hash this join")
		}
		if err != nil {
			return nil, fmt.Errorf("%s hint: %w", hint.Kind, err)
		}
		hints[i] = b
	}
	return hints, nil
}

func inverse[K, V comparable](m map[K]V) map[V]K {
	inverted := make(map[V]K, len(m))
	for key, value := range m {
		inverted[value] = key
	}
	return inverted
}

func (b *bound) check(can engine.Optimizer, earlier []bound) error {
	if slices.ContainsFunc(b.Indexes, EndsComment) || slices.ContainsFunc(b.Tables, func(t Table) bool { return EndsComment(t.Alias) }) {
		return errors.New("a name in it would end the comment")
	}
	if b.block == nil && (b.Kind == JoinOrder || b.Kind == FirstMatch) {
		return fmt.Errorf("the statement has no block %q", b.Block)
	}
	switch b.Kind {
	case JoinOrder:
		return b.checkOrder(can, earlier)
	case ForceIndex, IgnoreIndex, IgnoreJoinIndex:
		return b.checkIndexes()
	case HashJoin:
		return b.checkHashJoin(can)
	case FirstMatch:
		return supported(can.FirstMatchHint)
	case NoSplit:
		return supported(can.SplitsDerived)
	}
	if b.Kind.isStrategy() || b.Kind == GatewayHashJoin {
		return nil
	}
	return errors.New("this version of Planwright does not know it")
}

func supported(has bool) error {
	if !has {
		return errUnsupported
	}
	return nil
}

// EndsComment is true for a name that no hint may hold.
func EndsComment(name string) bool { return strings.Contains(name, "*/") }

func (b *bound) checkOrder(can engine.Optimizer, earlier []bound) error {
	if len(b.sources) == 0 {
		return errors.New("it names no table")
	}
	for i, source := range b.sources {
		orders := func(other bound) bool { return other.Kind == JoinOrder && slices.Contains(other.owners, b.owners[i]) }
		if slices.Contains(b.sources[:i], source) || slices.ContainsFunc(earlier, orders) {
			return fmt.Errorf("the place of %s is given twice", source.Alias)
		}
	}
	if !can.JoinOrderComment && !CanReorder(b.owners[0], b.sources) {
		return errors.New("no FROM clause has this order")
	}
	return nil
}

func (b *bound) checkIndexes() error {
	if len(b.sources) != 1 || !b.sources[0].IsBase() || len(b.Indexes) == 0 {
		return errors.New("it needs one base table, and an index")
	}
	table := b.sources[0].Table
	for _, name := range b.Indexes {
		if !slices.ContainsFunc(table.Indexes, func(x *schema.Index) bool { return strings.EqualFold(x.Name, name) && !x.Invisible }) {
			return fmt.Errorf("%s.%s has no visible index %s", table.Schema, table.Name, name)
		}
	}
	return nil
}

func (b *bound) checkHashJoin(can engine.Optimizer) error {
	if !can.HashJoinHint {
		return errUnsupported
	}
	if b.BufferBytes <= 0 || b.MemoryBytes < b.BufferBytes {
		return errors.New("buffer_bytes must be positive, and at most memory_bytes")
	}
	for i, source := range b.sources {
		if !keysHashAlike(b.owners[i], source) {
			return fmt.Errorf("%s is joined on columns that do not hash alike", source.Alias)
		}
	}
	return nil
}
