package schema

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/vtgate"
)

// Placement is where Vitess keeps a table's rows.
type Placement struct {
	Kind PlacementKind `json:"kind"`
	// Columns are a sharded table's sharding key, by position, and Vindex the
	// name and type of the primary vindex that maps them to a shard.
	Columns []int  `json:"columns,omitempty"`
	Vindex  string `json:"vindex,omitempty"`
	// Shards is how many the keyspace has. Only estimates rest on it.
	Shards int `json:"shards,omitempty"`
}

// PlacementKind says how a table's rows are spread.
type PlacementKind string

// The kinds of placement.
const (
	// Sharded puts each row in one of several shards.
	Sharded PlacementKind = "sharded"
	// Reference puts all rows in every shard.
	Reference PlacementKind = "reference"
	// Unsharded is a table of a keyspace with one shard.
	Unsharded PlacementKind = "unsharded"
)

// IsSharded reports whether different shards hold different rows of the table.
func (t *Table) IsSharded() bool { return t.Placement != nil && t.Placement.Kind == Sharded }

// HoldsAcrossShards reports whether rows that agree on an index's columns lie
// in one shard. Only then does a unique index, which each shard enforces for
// itself, keep the table's rows apart.
func (t *Table) HoldsAcrossShards(index *Index) bool {
	if !t.IsSharded() {
		return true
	}
	return t.ShardsByValue() && !slices.ContainsFunc(t.Placement.Columns, func(column int) bool {
		return !slices.ContainsFunc(index.Parts, func(part IndexPart) bool { return part.Column == column && part.Prefix == 0 })
	})
}

// computedVindexes are functions of a key alone. The others read a table or a file.
var computedVindexes = []string{"hash", "xxhash", "numeric", "reverse_bits", "binary", "binary_md5", "multicol"}

// ShardsByValue reports whether equal sharding keys always lead to one shard.
// A vindex hashes bytes, so 'a' and 'A' part although a collation holds them equal.
func (t *Table) ShardsByValue() bool {
	kind := t.Placement.Vindex[strings.LastIndexByte(t.Placement.Vindex, ' ')+1:]
	return slices.Contains(computedVindexes, kind) && !slices.ContainsFunc(t.Placement.Columns, func(position int) bool {
		switch column := t.Columns[position]; column.Type {
		case "tinyint", "smallint", "mediumint", "int", "bigint":
			return column.Zerofill
		case "varchar":
			return column.Collation != "utf8mb4_0900_bin"
		default:
			return column.Type != "varbinary"
		}
	})
}

// PlacementQueries ask vtgate where it sends a read of the table, and for its vindexes.
func (t *Table) PlacementQueries() (route, vindexes string) {
	name := t.QualifiedName().Quoted()
	return vtgate.Explain + "SELECT 1 FROM " + name, "SHOW VSCHEMA VINDEXES ON " + name
}

// ReadPlacement reads the answers to PlacementQueries. It returns nil if vtgate
// reads something else under the table's name, as a routing rule or a view makes it.
func (t *Table) ReadPlacement(route, vindexes [][]string) *Placement {
	plan, err := vtgate.ReadPlan(route)
	if err != nil || !plan.IsRoute() || plan.Keyspace.Name != t.Schema || !strings.HasSuffix(strings.ReplaceAll(plan.Query, "`", ""), " from "+t.Name) {
		return nil
	}
	switch {
	case plan.Variant == vtgate.Unsharded:
		return &Placement{Kind: Unsharded}
	case plan.Variant == vtgate.Reference:
		return &Placement{Kind: Reference}
	case plan.Variant != vtgate.Scatter || len(vindexes) == 0 || len(vindexes[0]) < 3:
		return nil
	}
	primary := vindexes[0]
	placement := &Placement{Kind: Sharded, Vindex: primary[1] + " " + primary[2]}
	for name := range strings.SplitSeq(primary[0], ", ") {
		placement.Columns = append(placement.Columns, t.ColumnIndex(name))
	}
	if slices.Contains(placement.Columns, -1) {
		return nil
	}
	return placement
}

// Equal reports whether two placements spread rows alike. other may be nil.
func (p *Placement) Equal(other *Placement) bool {
	return other != nil && p.Kind == other.Kind && p.Vindex == other.Vindex && slices.Equal(p.Columns, other.Columns)
}
