package cost

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// hinter writes decisions into a statement, in its server's dialect.
type hinter struct {
	*Model
	st    *query.Statement
	hints []string
	// buffer is the largest build side of the hashJoins.
	buffer    float64
	hashJoins int
	// switches are for MariaDB's optimizer_switch.
	switches []string
	// done holds the blocks that have their hints, and named those with a QB_NAME.
	done, named []*query.Select
}

func (m *Model) apply(st *query.Statement, decisions []*decision) []string {
	h := &hinter{Model: m, st: st}
	for _, d := range decisions {
		if d.applied && !slices.Contains(h.done, d.graph.block) {
			h.done = append(h.done, d.graph.block)
			h.block(d)
		}
	}
	if h.hashJoins > 0 {
		h.allowHashJoins()
	}
	if len(h.switches) > 0 {
		h.set("optimizer_switch='" + strings.Join(h.switches, ",") + "'")
	}
	return h.hints
}

func (h *hinter) block(d *decision) {
	steps := d.best.path.steps()
	if d.ordersTables() {
		h.order(d, steps)
	}
	for _, step := range steps {
		if indexes := d.ignored(step); len(indexes) > 0 {
			h.ignore(step, indexes)
		}
		if step.way.method == hashJoin && (step.way.hinted || step.way.buffer > defaultJoinBuffer) && h.config.HashJoin {
			h.hashJoins, h.buffer = h.hashJoins+1, max(h.buffer, step.way.buffer)
		}
		if d.undoesSplit(step) {
			h.switchOff("split_materialized")
		}
		if d.needsFirstMatch(step) && h.config.FirstMatch && h.can.firstMatchHint {
			h.firstMatch(step.node.semi)
		}
	}
}

func (h *hinter) comment(block *query.Select, hint query.Hint) {
	block.Hints = append(block.Hints, hint)
	names := make([]string, len(hint.Sources))
	for i, source := range hint.Sources {
		names[i] = source.Alias
	}
	h.hints = append(h.hints, hint.Name+"("+strings.TrimSpace(strings.Join(names, ", ")+" "+hint.Args)+")")
}

func (h *hinter) set(setting string) {
	h.st.Settings, h.hints = append(h.st.Settings, setting), append(h.hints, setting)
}

func (h *hinter) order(d *decision, steps []*path) {
	var sources []*query.Source
	var names []string
	for _, step := range steps {
		if source := step.node.source; source != nil {
			sources, names = append(sources, source), append(names, source.Alias)
		}
	}
	if h.can.orderComment {
		h.joinOrder(d, steps)
		return
	}
	joins := reorder(d.owner, sources)
	// The SELECT option is lost in a merge, and keeps subqueries from becoming semijoins.
	if d.owner.StraightJoin = d.owner == d.graph.block && !d.graph.nested && d.graph.request.role != inExpression; !d.owner.StraightJoin {
		for _, join := range joins {
			join.Straight = !join.Outer
		}
	}
	h.hints = append(h.hints, "STRAIGHT_JOIN("+strings.Join(names, ", ")+")")
}

// joinOrder names the tables of a merged derived table through its block,
// since a JOIN_ORDER inside one is ignored.
func (h *hinter) joinOrder(d *decision, steps []*path) {
	block := d.graph.block
	if d.owner == block {
		h.comment(block, query.Hint{Name: "JOIN_ORDER", Sources: sourcesOf(d.best.path)})
		return
	}
	aliases := h.st.Aliases()
	var names []string
	for _, step := range steps {
		n := step.node
		if n.source == nil {
			continue
		}
		name := sqltext.QuoteName(aliases[n.source])
		if n.owner != block {
			name += "@" + h.nameBlock(n.owner)
		}
		names = append(names, name)
	}
	h.comment(block, query.Hint{Name: "JOIN_ORDER", Args: strings.Join(names, ", ")})
}

func (h *hinter) nameBlock(block *query.Select) string {
	if !slices.Contains(h.named, block) {
		h.named = append(h.named, block)
		block.Hints = append(block.Hints, query.Hint{Name: "QB_NAME", Args: "merged" + strconv.Itoa(len(h.named))})
	}
	return "merged" + strconv.Itoa(slices.Index(h.named, block)+1)
}

func (h *hinter) ignore(step *path, indexes []*index) {
	names := make([]string, len(indexes))
	for i, x := range indexes {
		if names[i] = x.def.Name; names[i] != "PRIMARY" {
			names[i] = sqltext.QuoteName(names[i])
		}
	}
	n, list := step.node, strings.Join(names, ", ")
	comment, clause := "NO_INDEX", "IGNORE INDEX"
	if step.way.method == hashJoin {
		comment, clause = "NO_JOIN_INDEX", "IGNORE INDEX FOR JOIN"
	}
	if h.can.indexComment {
		h.comment(n.owner, query.Hint{Name: comment, Sources: []*query.Source{n.source}, Args: list})
		return
	}
	n.source.IndexHints = clause + " (" + list + ")"
	h.hints = append(h.hints, n.source.Alias+" "+n.source.IndexHints)
}

// breaksComment is true for a name that would end a hint's comment.
func breaksComment(n *node) bool {
	return strings.Contains(n.source.Alias, "*/") || slices.ContainsFunc(n.indexes, func(x *index) bool { return strings.Contains(x.def.Name, "*/") })
}

func (h *hinter) firstMatch(semi *semijoin) {
	if !h.can.maria {
		h.comment(query.FirstSelect(semi.subquery.Query), query.Hint{Name: "SEMIJOIN", Args: "FIRSTMATCH"})
	} else {
		h.switchOff("materialization")
		h.switchOff("loosescan")
	}
}

func (h *hinter) switchOff(name string) {
	if !slices.Contains(h.switches, name+"=off") {
		h.switches = append(h.switches, name+"=off")
	}
}

func (h *hinter) allowHashJoins() {
	wanted := int64(1) << bits.Len64(uint64(min(h.buffer*bufferReserve, float64(h.config.HashMemory))))
	size := max(min(wanted, h.config.HashMemory/int64(h.hashJoins)), defaultJoinBuffer)
	setting := "join_buffer_size=" + strconv.FormatInt(size, 10)
	if !h.can.maria {
		if size > defaultJoinBuffer {
			h.comment(query.FirstSelect(h.st.Root), query.Hint{Name: "SET_VAR", Args: setting})
		}
		return
	}
	// At levels 3 and 4 MariaDB hashes every join, even those that an index
	// serves. It would also shrink the buffer to its own estimate.
	h.set("join_cache_level=6")
	if size > defaultJoinBuffer {
		h.set(setting)
		h.set("join_buffer_space_limit=" + strconv.FormatInt(h.config.HashMemory, 10))
	}
	h.switchOff("optimize_join_buffer_size")
}
