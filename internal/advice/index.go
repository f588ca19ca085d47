package advice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/stats"
)

const (
	// mostParts is well below the servers' 16: wider indexes cost more than they save.
	mostParts = 7
	// longestWhole is the most characters of a column that is indexed whole if a prefix would serve.
	longestWhole = 255
)

// index is an index that does not exist. There is one value for each.
type index struct {
	schema.Index
	table *table
}

// table is a table that may get indexes.
type table struct {
	*stats.Table
	// planned is the table as the cost model is to see it.
	planned schema.Table
	// partLimit and keyLimit are in bytes.
	partLimit, keyLimit int
	indexes             map[string]*index
}

// hypothesis is a catalog that has some indexes more than the server's.
type hypothesis struct {
	*stats.Snapshot
	tables map[schema.Name]*table
	added  []*index
	// shown holds the tables with those indexes.
	shown map[*table]*stats.Table
}

func newHypothesis(catalog *stats.Snapshot) *hypothesis {
	h := &hypothesis{tables: map[schema.Name]*table{}, shown: map[*table]*stats.Table{}}
	h.Snapshot = catalog.Altered(h.show)
	return h
}

func (h *hypothesis) suppose(added []*index) {
	h.added = added
	clear(h.shown)
}

func (h *hypothesis) supposes(def *schema.Index) bool {
	return slices.ContainsFunc(h.added, func(x *index) bool { return &x.Index == def })
}

func (h *hypothesis) show(real *stats.Table) *stats.Table {
	t := h.tables[real.QualifiedName()]
	if t == nil {
		t = &table{Table: real, planned: *real.Table, indexes: map[string]*index{}}
		t.planned.Indexes = t.withoutBluntParts()
		h.tables[real.QualifiedName()] = t
	}
	if h.shown[t] == nil {
		definition := t.planned
		definition.Indexes = slices.Clone(definition.Indexes)
		for _, x := range h.added {
			if x.table == t {
				definition.Indexes = append(definition.Indexes, &x.Index)
			}
		}
		h.shown[t] = &stats.Table{Table: &definition, Stats: real.Stats}
	}
	return h.shown[t]
}

// withoutBluntParts cuts each index off at a prefix that is too short to tell
// the values apart, since the cost model takes every prefix to do so.
func (t *table) withoutBluntParts() (indexes []*schema.Index) {
	const blunt = 0.2
	for _, x := range t.Indexes {
		at := slices.IndexFunc(x.Parts, func(part schema.IndexPart) bool {
			return part.Prefix > 0 && t.sharpness(part.Column, part.Prefix) < blunt
		})
		switch {
		case at < 0 || x.Unique:
			indexes = append(indexes, x)
		case at > 0:
			indexes = append(indexes, &schema.Index{Name: x.Name, Parts: x.Parts[:at], Kind: x.Kind, Invisible: x.Invisible})
		}
	}
	return indexes
}

// sharpness returns the share of a column's known values that differ in their first bytes.
func (t *table) sharpness(column, length int) float64 {
	known := t.Stats.Column(column)
	if known == nil {
		return 1
	}
	whole, cut := map[stats.Value]bool{"": true}, map[stats.Value]bool{"": true}
	note := func(v stats.Value) { whole[v], cut[v[:min(len(v), length)]] = true, true }
	for _, common := range known.Common {
		note(common.Value)
	}
	for _, bucket := range known.Histogram {
		note(bucket.Low)
	}
	return float64(len(cut)) / float64(len(whole))
}

// readLimits asks the server how long the table's keys may be. Without an
// answer it assumes the oldest row format.
func (t *table) readLimits(conn session.Conn) {
	if t.keyLimit > 0 {
		return
	}
	format, pageSize := "Compact", 16<<10
	rows, err := conn.Query([]byte("SELECT ROW_FORMAT, @@innodb_page_size FROM information_schema.TABLES WHERE TABLE_SCHEMA = " +
		account.Text(t.Schema) + " AND TABLE_NAME = " + account.Text(t.Name)))
	if err == nil && len(rows.Values) > 0 {
		format = rows.Values[0][0]
		pageSize, _ = strconv.Atoi(rows.Values[0][1]) // The variable is a number.
	}
	t.partLimit, t.keyLimit = engine.KeyLimits(t.Engine, format, pageSize)
}

// newIndex returns the index on as many of the parts as the engine takes, with
// prefixes for long text. It returns nil if the table has that one already.
func (t *table) newIndex(wanted []schema.IndexPart) *index {
	var parts []schema.IndexPart
	room := t.keyLimit
	for _, part := range wanted {
		if slices.ContainsFunc(parts, func(other schema.IndexPart) bool { return other.Column == part.Column }) {
			continue
		}
		var bytes int
		if part.Prefix, bytes = t.fit(part.Column, min(room, t.partLimit)); bytes == 0 || len(parts) == mostParts {
			break
		}
		parts, room = append(parts, part), room-bytes
	}
	if len(parts) == 0 || len(t.Indexes) >= engine.MostIndexes || t.has(parts) {
		return nil
	}
	// InnoDB ends every index with the clustered key.
	for i := 1; i < len(parts); i++ {
		if startsWith(t.implicitParts(), parts[i:]) {
			parts = parts[:i]
		}
	}
	key := fmt.Sprint(parts)
	if t.indexes[key] == nil {
		t.indexes[key] = &index{table: t, Index: schema.Index{Name: t.QualifiedName().String() + key, Parts: parts, Kind: "BTREE"}}
	}
	return t.indexes[key]
}

// fit returns the prefix that a column needs, and the bytes of its key; 0 if it cannot be indexed in so many.
func (t *table) fit(column, room int) (prefix, bytes int) {
	const fixed, lengthBytes, shortest = 16, 3, 16
	c := t.Columns[column]
	isLong := strings.HasSuffix(c.Type, "text") || strings.HasSuffix(c.Type, "blob")
	if !isLong && !strings.HasSuffix(c.Type, "char") && !strings.HasSuffix(c.Type, "binary") {
		const indexable = " tinyint smallint mediumint int bigint decimal float double bit date datetime timestamp time year enum set uuid inet4 inet6 "
		if room < 2*fixed || !strings.Contains(indexable, " "+c.Type+" ") {
			return 0, 0
		}
		return 0, 2 * fixed
	}
	each := engine.CharacterBytes(c.Collation)
	most := (room - lengthBytes) / each
	if !isLong && int(c.Length) <= min(most, longestWhole) {
		return 0, int(c.Length)*each + lengthBytes
	}
	const sharp = 0.95
	for prefix = 64; prefix < most && t.sharpness(column, prefix) < sharp; {
		prefix *= 2
	}
	if prefix = min(prefix, most, int(c.Length-1)/shrink(isLong, each)); prefix < shortest {
		return 0, 0
	}
	return prefix, prefix*each + lengthBytes
}

// shrink turns a column's declared length into characters: that of a TEXT counts bytes.
func shrink(isLong bool, characterBytes int) int {
	if isLong {
		return characterBytes
	}
	return 1
}

func (t *table) implicitParts() []schema.IndexPart {
	if clustered := t.ClusteredIndex(); clustered != nil && t.Engine == "InnoDB" {
		return clustered.Parts
	}
	return nil
}

// has reports whether an index starts with the parts, or is a unique key that they start with.
func (t *table) has(parts []schema.IndexPart) bool {
	return slices.ContainsFunc(t.Indexes, func(x *schema.Index) bool {
		return isOrdered(x) && (startsWith(slices.Concat(x.Parts, t.implicitParts()), parts) || x.Unique && startsWith(x.Parts, parts[:min(len(parts), len(x.Parts))]))
	})
}

func isOrdered(x *schema.Index) bool { return x.Kind == "BTREE" || x.Kind == "" }

// startsWith reports whether an index on parts does all that one on start does.
func startsWith(parts, start []schema.IndexPart) bool {
	return len(start) <= len(parts) && slices.EqualFunc(parts[:len(start)], start, func(a, b schema.IndexPart) bool {
		return a.Column == b.Column && a.Descending == b.Descending && (a.Prefix == 0 || b.Prefix > 0 && a.Prefix >= b.Prefix)
	})
}

// replaces returns the table's indexes that x extends.
func (x *index) replaces() (names []string) {
	for _, old := range x.table.Indexes {
		if !old.Unique && isOrdered(old) && startsWith(x.Parts, old.Parts) {
			names = append(names, old.Name)
		}
	}
	return names
}

// entryBytes estimates one entry of the index.
func (x *index) entryBytes() float64 {
	const header, usual = 6, 5
	bytes := float64(header)
	for _, part := range slices.Concat(x.Parts, x.table.implicitParts()) {
		width := float64(usual)
		if known := x.table.Stats.Column(part.Column); known != nil && x.table.Columns[part.Column].Collation != "" {
			width = known.Width + 1
		}
		if part.Prefix > 0 {
			width = min(width, float64(part.Prefix))
		}
		bytes += width
	}
	return bytes
}

func (t *table) columnList(parts []schema.IndexPart) (list []string) {
	for _, part := range parts {
		column := sqltext.QuoteName(t.Columns[part.Column].Name)
		if part.Prefix > 0 {
			column += "(" + strconv.Itoa(part.Prefix) + ")"
		}
		if part.Descending {
			column += " DESC"
		}
		list = append(list, column)
	}
	return list
}

// name returns a name that neither the table nor taken has.
func (x *index) name(taken []string) string {
	const suffixRoom = 4
	name := "idx"
	for _, part := range x.Parts {
		name += "_" + x.table.Columns[part.Column].Name
	}
	for _, old := range x.table.Indexes {
		taken = append(slices.Clip(taken), old.Name)
	}
	letters := []rune(name)
	stem := strings.TrimRight(string(letters[:min(len(letters), engine.LongestName-suffixRoom)]), " _")
	name = stem
	for n := 2; containsFold(taken, name); n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	return name
}

// statements returns the SQL that builds the index under a name, and the SQL that undoes that.
func (x *index) statements(name string) (create, drop string) {
	t, name := x.table, sqltext.QuoteName(name)
	list := func(parts []schema.IndexPart) string { return " (" + strings.Join(t.columnList(parts), ", ") + ")" }
	drop = "DROP INDEX " + name + " ON " + t.QualifiedName().Quoted()
	// An index that the server made for a foreign key vanishes when another can serve
	// that key, which then cannot be dropped. Declaring the old one keeps it.
	var keep strings.Builder
	for _, old := range t.Indexes {
		forKey := slices.ContainsFunc(t.ForeignKeys, func(key schema.ForeignKey) bool {
			return slices.EqualFunc(key.Columns, old.Parts, func(column int, part schema.IndexPart) bool { return column == part.Column })
		})
		if forKey && !old.Invisible && slices.Contains(x.replaces(), old.Name) {
			fmt.Fprintf(&keep, "DROP INDEX %[1]s, ADD INDEX %[1]s%s, ", sqltext.QuoteName(old.Name), list(old.Parts))
		}
	}
	if keep.Len() > 0 {
		return "ALTER TABLE " + t.QualifiedName().Quoted() + " " + keep.String() + "ADD INDEX " + name + list(x.Parts), drop
	}
	return "CREATE INDEX " + name + " ON " + t.QualifiedName().Quoted() + list(x.Parts), drop
}
