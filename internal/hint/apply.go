package hint

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// Apply writes a set into a statement that has no hints yet, and returns the
// hints as people are shown them. It leaves the statement as it was if a hint
// could change the answer, names something that is gone, or is one that the
// server lacks. The error then says which.
func Apply(st *query.Statement, set Set) (shown []string, err error) {
	if len(set) == 0 {
		return nil, nil
	}
	if obstacle := Obstacle(st); obstacle != "" {
		return nil, errors.New(obstacle)
	}
	hints, err := bind(st, set)
	if err != nil {
		return nil, err
	}
	w := &writer{st: st, can: st.Server.Optimizer()}
	for _, hint := range hints {
		w.write(hint)
	}
	if len(w.switches) > 0 {
		w.set("optimizer_switch='" + strings.Join(w.switches, ",") + "'")
	}
	return w.shown, nil
}

// writer spells hints in a server's dialect.
type writer struct {
	st    *query.Statement
	can   engine.Optimizer
	shown []string
	// switches are for optimizer_switch, which is set once.
	switches []string
	// named holds the blocks that have a QB_NAME.
	named []*query.Select
}

func (w *writer) write(hint bound) {
	switch hint.Kind {
	case JoinOrder:
		if !w.can.JoinOrderComment || hint.isSharded() && CanReorder(hint.owners[0], hint.sources) {
			w.straightJoin(hint)
		} else {
			w.joinOrder(hint)
		}
	case ForceIndex:
		w.index(hint, "INDEX", "FORCE INDEX")
	case IgnoreIndex:
		w.index(hint, "NO_INDEX", "IGNORE INDEX")
	case IgnoreJoinIndex:
		w.index(hint, "NO_JOIN_INDEX", "IGNORE INDEX FOR JOIN")
	case HashJoin:
		w.hashJoin(hint)
	case GatewayHashJoin:
		w.hashInGateway(hint)
	case FirstMatch:
		if w.can.SetStatement {
			w.switchOff("materialization", "loosescan")
		} else {
			w.comment(hint.block, query.Hint{Name: "SEMIJOIN", Args: "FIRSTMATCH"})
		}
	case NoSplit:
		w.switchOff("split_materialized")
	default:
		w.strategy(hint)
	}
}

func (w *writer) comment(block *query.Select, hint query.Hint) {
	block.Hints = append(block.Hints, hint)
	w.shown = append(w.shown, hint.Name+"("+strings.TrimSpace(aliasList(hint.Sources)+" "+hint.Args)+")")
}

func aliasList(sources []*query.Source) string {
	aliases := make([]string, len(sources))
	for i, source := range sources {
		aliases[i] = source.Alias
	}
	return strings.Join(aliases, ", ")
}

func (w *writer) set(setting string) {
	if !w.can.SetStatement {
		w.comment(query.FirstSelect(w.st.Root), query.Hint{Name: "SET_VAR", Args: setting})
		return
	}
	w.st.Settings, w.shown = append(w.st.Settings, setting), append(w.shown, setting)
}

func (w *writer) switchOff(names ...string) {
	for _, name := range names {
		if !slices.Contains(w.switches, name+"=off") {
			w.switches = append(w.switches, name+"=off")
		}
	}
}

// joinOrder names the tables of a merged derived table through its block,
// since MySQL ignores a JOIN_ORDER inside one.
func (w *writer) joinOrder(hint bound) {
	name := "JOIN_ORDER"
	if hint.Leads {
		name = "JOIN_PREFIX"
	}
	if !slices.ContainsFunc(hint.owners, func(owner *query.Select) bool { return owner != hint.block }) {
		w.comment(hint.block, query.Hint{Name: name, Sources: hint.sources})
		return
	}
	names := make([]string, len(hint.Tables))
	for i, table := range hint.Tables {
		if names[i] = sqltext.QuoteName(table.Alias); hint.owners[i] != hint.block {
			names[i] += "@" + w.nameBlock(hint.owners[i])
		}
	}
	w.comment(hint.block, query.Hint{Name: name, Args: strings.Join(names, ", ")})
}

func (w *writer) nameBlock(block *query.Select) string {
	if !slices.Contains(w.named, block) {
		w.named = append(w.named, block)
		block.Hints = append(block.Hints, query.Hint{Name: "QB_NAME", Args: "merged" + strconv.Itoa(len(w.named))})
	}
	return "merged" + strconv.Itoa(slices.Index(w.named, block)+1)
}

// straightJoin prefers the SELECT option to the operator. But the option is
// lost when its block is merged, and keeps subqueries from becoming semijoins.
func (w *writer) straightJoin(hint bound) {
	owner := hint.owners[0]
	joins := reorder(owner, hint.sources)
	owner.StraightJoin = owner == hint.block && !hint.isSharded() && !isOrHasSubquery(w.st, owner)
	for _, join := range joins {
		join.Straight = !owner.StraightJoin && !join.Outer
	}
	w.shown = append(w.shown, "STRAIGHT_JOIN("+aliasList(hint.sources)+")")
}

// isSharded is true for a join that vtgate may run itself. It obeys only the STRAIGHT_JOIN operator.
func (b *bound) isSharded() bool {
	found := false
	for _, owner := range b.owners {
		query.EachSelect(owner, func(block *query.Select) {
			found = found || slices.ContainsFunc(query.Sources(block.From), func(s *query.Source) bool { return s.IsBase() && s.Table.IsSharded() })
		})
	}
	return found
}

func isOrHasSubquery(st *query.Statement, block *query.Select) bool {
	found := false
	query.EachSelect(st.Root, func(outer *query.Select) {
		outer.EachExpr(func(place *query.Expr) {
			query.Walk(*place, func(node query.Expr) bool {
				subquery, ok := node.(*query.Subquery)
				found = found || ok && (outer == block || slices.Contains(query.Leaves(subquery.Query), block))
				return !found
			})
		})
	})
	return found
}

func (w *writer) index(hint bound, comment, clause string) {
	names := slices.Clone(hint.Indexes)
	for i, name := range names {
		if name != "PRIMARY" {
			names[i] = sqltext.QuoteName(name)
		}
	}
	source, list := hint.sources[0], strings.Join(names, ", ")
	if w.can.IndexComment {
		w.comment(hint.owners[0], query.Hint{Name: comment, Sources: hint.sources, Args: list})
		return
	}
	clause += " (" + list + ")"
	source.IndexHints = strings.TrimSpace(source.IndexHints + " " + clause)
	w.shown = append(w.shown, source.Alias+" "+clause)
}

const joinBufferSize = "join_buffer_size="

// RaisesJoinBuffer reports whether a HashJoin hint has given the statement a larger buffer.
func RaisesJoinBuffer(st *query.Statement) bool {
	raises := func(setting string) bool { return strings.HasPrefix(setting, joinBufferSize) }
	return slices.ContainsFunc(st.Settings, raises) ||
		slices.ContainsFunc(query.FirstSelect(st.Root).Hints, func(h query.Hint) bool { return raises(h.Args) })
}

func (w *writer) hashJoin(hint bound) {
	raises := hint.BufferBytes > engine.DefaultJoinBuffer
	size := joinBufferSize + strconv.FormatInt(hint.BufferBytes, 10)
	if !w.can.SetStatement {
		if raises {
			w.set(size)
		}
		return
	}
	// At levels 3 and 4 MariaDB hashes every join, even those that an index
	// serves. It would also shrink the buffer to its own estimate.
	w.set("join_cache_level=6")
	if raises {
		w.set(size)
		w.set("join_buffer_space_limit=" + strconv.FormatInt(hint.MemoryBytes, 10))
	}
	w.switchOff("optimize_join_buffer_size")
}
