package hint

import (
	"fmt"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// Limits are the hints that the operator's settings allow.
type Limits struct {
	JoinOrder, Indexes, HashJoin, Subqueries bool
	MemoryBytes                              int64
}

// Exceeds says which of the set's hints the limits forbid, or nothing.
func (s Set) Exceeds(limits Limits) string {
	for _, h := range s {
		switch {
		case !limits.allow(h.Kind):
			return fmt.Sprintf("the settings switch %s hints off", h.Kind)
		case h.MemoryBytes > limits.MemoryBytes:
			return "it takes more memory than cost.hash_memory"
		}
	}
	return ""
}

// BufferShare divides memory among joins, in whole kilobytes. The servers round
// a buffer's size down to a multiple of 128 bytes, with a warning that the client would see.
func BufferShare(memory int64, joins int) int64 {
	return max(memory/int64(max(joins, 1))&^1023, engine.DefaultJoinBuffer)
}

// WithinMemory returns the set with a join buffer so small that each of the
// statement's joins can have one. On MySQL nothing else bounds them all together.
func (s Set) WithinMemory(st *query.Statement) Set {
	s = slices.Clone(s)
	for i := range s {
		if h := &s[i]; h.Kind == HashJoin && !st.Server.Optimizer().SetStatement {
			h.BufferBytes = min(h.BufferBytes, BufferShare(h.MemoryBytes, Joins(st)))
		}
	}
	return s
}

func (l Limits) allow(kind Kind) bool {
	switch kind {
	case JoinOrder, GreedyOrder, ShallowOrder, NoFilterEstimates, NoSplit:
		return l.JoinOrder
	case ForceIndex, IgnoreIndex, NoIndexMerge, NoRowidFilter, NoOrderingIndex:
		return l.Indexes
	case IgnoreJoinIndex:
		return l.Indexes || l.HashJoin
	}
	if slices.Contains(bufferKinds, kind) || kind == GatewayHashJoin {
		return l.HashJoin
	}
	return l.Subqueries
}
