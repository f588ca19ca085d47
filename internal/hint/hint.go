// Package hint holds optimizer hints as data, and writes them into a statement
// in its server's dialect.
//
// A Set names blocks by their place and tables by their alias. It holds no
// literal and no position of a column or index, so it fits every binding of
// one shape after the same rule steps, and applying it needs no statistics.
package hint

import (
	"strconv"

	"github.com/planwright/planwright/internal/query"
)

// Set is the hints of one statement, in the order in which they are written.
type Set []Hint

// Kind says what a hint asks of the server. The names are stored.
type Kind string

// The kinds of hint.
const (
	// JoinOrder joins Tables in their order in Block, which they belong to or
	// are merged into.
	JoinOrder Kind = "join_order"
	// ForceIndex reads one table by Indexes.
	ForceIndex Kind = "force_index"
	// IgnoreIndex keeps one table from being read by Indexes.
	IgnoreIndex Kind = "ignore_index"
	// IgnoreJoinIndex keeps rows of one table from being looked up in Indexes,
	// which leaves a hash join.
	IgnoreJoinIndex Kind = "ignore_join_index"
	// HashJoin allows hash joins, and gives each BufferBytes and all together
	// MemoryBytes. Tables are those that the server would not hash by itself.
	HashJoin Kind = "hash_join"
	// GatewayHashJoin has vtgate read Tables once, and join the rest of Block to them in its own memory.
	GatewayHashJoin Kind = "gateway_hash_join"
	// FirstMatch runs the subquery Block for each outer row, up to its first match.
	FirstMatch Kind = "first_match"
	// NoSplit fills grouped derived tables at once, not group by group.
	NoSplit Kind = "no_split"
)

// Hint is one demand on a plan. Its Kind says which fields it uses.
type Hint struct {
	Kind        Kind     `json:"kind"`
	Block       Path     `json:"block,omitempty"`
	Tables      []Table  `json:"tables,omitempty"`
	Indexes     []string `json:"indexes,omitempty"`
	BufferBytes int64    `json:"buffer_bytes,omitempty"`
	MemoryBytes int64    `json:"memory_bytes,omitempty"`
	// Leads keeps the tables that a JoinOrder does not name, those of semijoins, behind it.
	Leads bool `json:"leads,omitempty"`
}

// Path is a block's place in its statement. The outermost query has the empty
// path, and "/2/1" is the first query inside the second one inside that.
type Path string

// Table is a table of a block's FROM, by the alias that it is printed with.
type Table struct {
	Block Path   `json:"block,omitempty"`
	Alias string `json:"alias"`
}

// Names are what a Set calls the parts of one statement. Applying a set can
// move those parts, so they are good only until then.
type Names struct {
	Blocks map[*query.Select]Path
	Tables map[*query.Source]Table
}

// NamesOf names a statement's blocks and tables.
func NamesOf(st *query.Statement) Names {
	names, aliases := Names{map[*query.Select]Path{}, map[*query.Source]Table{}}, st.Aliases()
	var visit func(query.Query, Path)
	visit = func(q query.Query, path Path) {
		if block, ok := q.(*query.Select); ok {
			names.Blocks[block] = path
			for _, source := range query.Sources(block.From) {
				names.Tables[source] = Table{path, aliases[source]}
			}
		}
		children := 0
		query.EachChild(q, func(child *query.Query) {
			children++
			visit(*child, path+"/"+Path(strconv.Itoa(children)))
		})
	}
	visit(st.Root, "")
	return names
}
