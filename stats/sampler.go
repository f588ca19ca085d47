package stats

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

const (
	minSampleRows = 100
	// A sample takes fewer rows if they would hold more bytes or values than these.
	maxSampleBytes, maxSampleValues = 64 << 20, 1_500_000
)

// Other engines may be remote, or unable to seek.
var sampledEngines = []string{"innodb", "myisam", "aria", "memory", "rocksdb", "tokudb"}

// size is the server's own account of a table.
type size struct {
	rows, rowBytes float64
	updated        string
}

// source is a connection to the server that is sampled.
type source struct{ *backend.Conn }

// sourceLogin returns the login for that server.
func (c Config) sourceLogin(login account.Config) account.Config {
	if c.Replica != "" {
		login = login.At(c.Replica)
		login.TLS.ServerName = ""
	}
	return login
}

func (b source) sizes(database string, names []string) (map[schema.Name]size, error) {
	if b.Server.Has(engine.Shards) {
		return b.sizesOfShards(database, names)
	}
	sizes := map[schema.Name]size{}
	sql := "SELECT TABLE_NAME, TABLE_ROWS, AVG_ROW_LENGTH, UPDATE_TIME FROM information_schema.TABLES" + backend.Among("TABLE_SCHEMA", database, names)
	err := b.Each(sql, func(r backend.Row) {
		sizes[schema.Name{Schema: database, Table: r.Text(0)}.Key(b.Server)] = size{r.Number(1), r.Number(2), r.Text(3)}
	})
	return sizes, err
}

// cardinalities returns the server's counts of each index prefix's distinct values.
func (b source) cardinalities(table *Table) (map[string][]float64, error) {
	counts, err := b.readCardinalities(table, "")
	if err != nil || b.Server.Flavor != engine.MariaDB || b.Server.Version >= 110000 || table.Engine != "InnoDB" {
		return counts, err
	}
	// MariaDB's InnoDB doubles its counts, to make indexes look better. Those
	// of ANALYZE ... PERSISTENT take their place, and are true.
	innoDB, err := b.readCardinalities(table, "SET STATEMENT use_stat_tables=NEVER FOR ")
	if err != nil || !maps.EqualFunc(counts, innoDB, slices.Equal) {
		return counts, err
	}
	for _, index := range table.Indexes {
		for i := range counts[index.Name] {
			if !index.Unique || i < len(index.Parts)-1 {
				counts[index.Name][i] = math.Ceil(counts[index.Name][i] / 2)
			}
		}
	}
	return counts, nil
}

func (b source) readCardinalities(table *Table, prefix string) (map[string][]float64, error) {
	counts := map[string][]float64{}
	for _, index := range table.Indexes {
		counts[index.Name] = make([]float64, len(index.Parts))
	}
	sql := "SELECT INDEX_NAME, SEQ_IN_INDEX, CARDINALITY FROM information_schema.STATISTICS" + backend.Among("TABLE_SCHEMA", table.Schema, []string{table.Name})
	return counts, b.Each(prefix+sql, func(r backend.Row) {
		if parts, place := counts[r.Text(0)], int(r.Number(1)); 1 <= place && place <= len(parts) {
			parts[place-1] = r.Number(2)
		}
	})
}

// statistics returns a table's statistics, ready for use, and its size
// according to the server. The seed chooses where rows are read.
func (b source) statistics(table *Table, config Config, seed uint64) (*TableStats, size, error) {
	sizes, err := b.sizes(table.Schema, []string{table.Name})
	if err != nil {
		return nil, size{}, err
	}
	measured := sizes[table.QualifiedName().Key(b.Server)]
	stats := &TableStats{Rows: measured.rows, RowSize: measured.rowBytes, SampledAt: time.Now().UTC().Truncate(time.Second)}
	if stats.Cardinality, err = b.cardinalities(table); err != nil {
		return nil, size{}, err
	}
	if stats.acrossShards(table); table.Engine == "InnoDB" && !table.IsSharded() {
		if err := b.Each("SELECT @@innodb_buffer_pool_size LIMIT 1", func(r backend.Row) { stats.BufferPool = r.Number(0) }); err != nil {
			return nil, size{}, err
		}
	}
	s := &sampler{source: b, random: rand.New(rand.NewPCG(seed, seed)), table: table, stats: stats, wanted: func(column *schema.Column) bool {
		return !config.excludes(table.Schema, table.Name, column.Name)
	}}
	if config.SampleRows > 0 && slices.Contains(sampledEngines, strings.ToLower(table.Engine)) && slices.ContainsFunc(table.Columns, s.wanted) {
		s.target = int(min(float64(config.SampleRows), maxSampleBytes/max(measured.rowBytes, 1), maxSampleValues/float64(len(table.Columns))))
		s.target = max(s.target, minSampleRows)
		if err := s.run(); err != nil {
			return nil, size{}, err
		}
	}
	if err := s.addHistograms(); err != nil {
		return nil, size{}, err
	}
	stats.prepare(table)
	return stats, measured, nil
}

// sampler reads a sample of one table.
type sampler struct {
	source
	table  *Table
	stats  *TableStats
	wanted func(*schema.Column) bool
	random *rand.Rand
	// target is the number of rows to read.
	target int
	// index is the one to seek in, and keys are its usable leading columns.
	index *schema.Index
	keys  []keyColumn
	read  *reading
}

// limit is the most rows that a sample takes. A table within it is read whole.
func (s *sampler) limit() int { return s.target * 3 / 2 }

func (s *sampler) run() error {
	s.chooseIndex()
	if s.stats.Rows <= float64(s.limit()) || s.index == nil {
		if err := s.readHead(); err != nil {
			return err
		}
	}
	if s.stats.Coverage != Whole && s.index != nil {
		err := s.readSpread()
		if err != nil && (!backend.Refused(err) || backend.Busy(err)) {
			return err
		}
		if err != nil || s.read.rows < s.target/10 {
			if err := s.readHead(); err != nil {
				return err
			}
		}
	}
	s.stats.Rows = math.Round(max(s.stats.Rows, float64(s.read.rows)))
	s.read.summarize(s.stats)
	s.boundRowSize()
	return nil
}

// boundRowSize corrects the server's figure, which is whole pages over its own
// count of rows, and far off for a table that is tiny or has just been filled.
func (s *sampler) boundRowSize() {
	const rowHeader, leastFill = 20, 0.5
	width := float64(rowHeader)
	for _, column := range s.stats.Columns {
		if column == nil {
			return
		}
		width += column.Width
	}
	s.stats.RowSize = math.Round(min(max(s.stats.RowSize, width), width/leastFill))
}

// readHead reads the first rows, which may turn out to be all.
func (s *sampler) readHead() error {
	s.read = newReading(s.table, s.wanted)
	sql := "SELECT 0" + s.selectList() + " FROM " + s.table.QualifiedName().Quoted()
	if clustered := s.table.ClusteredIndex(); clustered != nil && !clustered.Invisible && clustered.Kind == "BTREE" {
		// Left alone, the server would scan a covering index, in another order.
		sql += " FORCE INDEX (" + account.QuoteName(clustered.Name) + ")"
	}
	if err := s.each(fmt.Sprintf("%s LIMIT %d", sql, s.limit()+1), s.take); err != nil {
		return err
	}
	s.stats.Coverage = Head
	if s.read.rows <= s.limit() {
		s.stats.Coverage, s.stats.Rows = Whole, float64(s.read.rows)
	}
	s.stats.Rows = max(s.stats.Rows, float64(s.read.rows))
	return nil
}

// long reports whether only the start of a column's values is fetched.
func long(column *schema.Column) bool {
	return domainOf(column).kind == textual && column.Length > maxText
}

// selectList has an item for each wanted column, and one more for the length
// of a long one.
func (s *sampler) selectList() string {
	var list strings.Builder
	for i, collected := range s.read.columns {
		if collected == nil {
			continue
		}
		switch column, name := s.table.Columns[i], account.QuoteName(s.table.Columns[i].Name); {
		case collected.domain.kind == opaque:
			fmt.Fprintf(&list, ",LENGTH(%s)", name)
		case long(column):
			fmt.Fprintf(&list, ",LEFT(%s,%d),LENGTH(%[1]s)", name, maxText)
		case column.Type == "bit":
			fmt.Fprintf(&list, ",%s+0", name)
		default:
			list.WriteString("," + name)
		}
	}
	return list.String()
}

// take adds a row whose first item is the number of its run.
func (s *sampler) take(r backend.Row) {
	if s.read.rows >= maxSampleRows {
		return
	}
	at := 1
	for i, collected := range s.read.columns {
		if collected == nil {
			continue
		}
		value, size := r[at], len(r[at])
		if long(s.table.Columns[i]) {
			at++
			size = int(r.Number(at))
		} else if collected.domain.kind == opaque {
			size = int(r.Number(at))
		}
		collected.add(value, size)
		at++
	}
	s.read.rows++
}

// run is a few neighbouring rows: the first limit that meet a condition, in
// the order of a key column.
type run struct {
	where, order string
	limit        int
}

// runsPerStatement keeps each statement, and so each metadata lock, short.
const runsPerStatement = 50

func (s *sampler) from() string {
	return " FROM " + s.table.QualifiedName().Quoted() + " FORCE INDEX (" + account.QuoteName(s.index.Name) + ")"
}

// fetch visits the rows of the runs, and returns how many each had.
func (s *sampler) fetch(runs []run, list string, visit func(r backend.Row, first bool)) ([]int, error) {
	if s.table.IsSharded() {
		return s.fetchFromShards(runs, list, visit)
	}
	counts := make([]int, len(runs))
	for start := 0; start < len(runs); start += runsPerStatement {
		var branches []string
		for i := start; i < min(start+runsPerStatement, len(runs)); i++ {
			branches = append(branches, fmt.Sprintf("(SELECT %d%s%s WHERE %s ORDER BY %s LIMIT %d)",
				i, list, s.from(), runs[i].where, runs[i].order, runs[i].limit))
		}
		err := s.each(strings.Join(branches, " UNION ALL "), func(r backend.Row) {
			i := int(r.Number(0))
			counts[i]++
			visit(r, counts[i] == 1)
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// readRuns makes the runs the sample.
func (s *sampler) readRuns(runs []run) ([]int, error) {
	s.read = newReading(s.table, s.wanted)
	s.read.unordered = s.index != s.table.ClusteredIndex()
	s.stats.Coverage = Spread
	return s.fetch(runs, s.selectList(), func(r backend.Row, first bool) {
		if first && s.read.rows < maxSampleRows {
			s.read.runs = append(s.read.runs, s.read.rows)
		}
		s.take(r)
	})
}

func (s *sampler) readSpread() error {
	s.read = newReading(s.table, s.wanted)
	whole, err := s.bound(stratum{rows: s.stats.Rows})
	if err != nil {
		return err
	}
	if done, err := s.readWindows(whole); done || err != nil {
		return err
	}
	return s.readStrata(whole)
}

// chooseIndex prefers the clustered index, and then one without NULLs that has
// many values.
func (s *sampler) chooseIndex() {
	best := -1.0
	for _, index := range s.table.Indexes {
		keys := s.keyColumns(index)
		if len(keys) == 0 {
			continue
		}
		merit := s.stats.Cardinality[index.Name][len(keys)-1]
		if keys[0].column.Nullable {
			merit /= 2
		}
		if index == s.table.ClusteredIndex() {
			merit = math.Inf(1)
		}
		if merit > best {
			best, s.index, s.keys = merit, index, keys
		}
	}
}

func (s *sampler) keyColumns(index *schema.Index) []keyColumn {
	if index.Invisible || index.Kind != "BTREE" && index.Kind != "LSMTREE" {
		return nil
	}
	var keys []keyColumn
	for i, part := range index.Parts {
		if part.Column < 0 || part.Prefix > 0 {
			break
		}
		column := s.table.Columns[part.Column]
		if !seekable(column) || !s.wanted(column) || i > 0 && column.Nullable {
			break
		}
		keys = append(keys, keyColumn{column, domainOf(column), account.QuoteName(column.Name)})
	}
	return keys
}
