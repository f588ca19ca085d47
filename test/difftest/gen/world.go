package gen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// World is a schema with its data, and the session in which it is queried.
type World struct {
	MariaDB bool
	// Sharded asks for more of the joins that vtgate has to run itself.
	Sharded bool
	Tables  []*Relation
	// Views holds those that the server has accepted.
	Views []*Relation
	// Session holds the statements that each connection runs first.
	Session []string

	chooser
	// types holds each column's usual type, so that most joins and unions are between equals.
	types map[string]columnType
	// oddDates are stored beside the valid ones.
	oddDates []string
}

// Relation is a table, a view or a CTE.
type Relation struct {
	Name   string
	Create string
	// Rows are a table's, each as the list that follows VALUES.
	Rows []string

	columns []expr
	// key holds columns that tell all rows apart, whether or not that is declared.
	key []expr
	// parent is the table whose id the column p refers to.
	parent *Relation
	// indexed holds the names of the columns that lead a secondary index.
	indexed []string
	idType  string
	// weight is the number of tables that reading it reads.
	weight int
}

type columnType struct {
	domain *domain
	sql    string
}

const tableCount, mostRows, skewedRows = 5, 14, 24

// searchedTable has a full-text index on s, if the type of s allows one.
const searchedTable = 3

// skewed gives one frequent value, and enough rare ones for it to count as hot.
func skewed(row int) string { return strconv.Itoa(1 + when(row%3 == 0, row/3+1)) }

// NewWorld returns the same world for the same arguments.
func NewWorld(seed uint64, mariaDB bool) *World {
	w := &World{MariaDB: mariaDB, types: map[string]columnType{}}
	w.chooser = chooser{random: rand.New(rand.NewPCG(seed, 0)), at: cursor{Choices: &Choices{}}}
	w.oddDates = [][]string{nil, brokenDates[:1], brokenDates}[w.weighted(7, 1, 2)]
	for i := range tableCount {
		w.Tables = append(w.Tables, w.table("t"+strconv.Itoa(i)))
	}
	w.maybe(func() {
		w.Session = append(w.Session, "SET sql_mode = "+w.oneOf("''", "'ONLY_FULL_GROUP_BY'", "'TRADITIONAL'", "'NO_UNSIGNED_SUBTRACTION'"))
	}, 30)
	// Under a stricter mode, any temporary table of the server's own turns these into zero dates.
	if len(w.oddDates) > 1 {
		w.Session = []string{LoadMode}
	}
	w.maybe(func() {
		w.Session = append(w.Session, "SET NAMES utf8mb4 COLLATE "+w.oneOf("utf8mb4_general_ci", "utf8mb4_bin", "utf8mb4_unicode_ci"))
	}, 25)
	w.maybe(func() { w.Session = append(w.Session, "SET div_precision_increment = "+w.oneOf("0", "2", "9")) }, 10)
	w.Session = append(w.Session, "SET timestamp = 1709208000") // Noon on 2024-02-29, among the stored dates.
	w.maybe(func() { w.Session = append(w.Session, "SET time_zone = '+05:30'") }, 10)
	return w
}

// Load returns the statements that create and fill the table.
func (r *Relation) Load() []string {
	if len(r.Rows) == 0 {
		return []string{r.Create}
	}
	return []string{r.Create, "INSERT IGNORE INTO " + r.Name + " VALUES " + strings.Join(r.Rows, ", ")}
}

// SummaryTable holds the result of SummaryQuery in every world.
const (
	SummaryTable = "summary"
	SummaryQuery = "SELECT p, a, s, d, COUNT(*) AS n, SUM(b) AS b_sum, COUNT(b) AS b_count, MIN(b) AS b_least, MAX(b) AS b_most, " +
		"SUM(c) AS c_sum, COUNT(c) AS c_count, MAX(c) AS c_most FROM t1 GROUP BY p, a, s, d"
)

// LoadMode is the sql_mode under which tables are loaded.
const LoadMode = "SET sql_mode = 'ALLOW_INVALID_DATES'"

func (w *World) typeOf(name string, d *domain) columnType {
	fresh := columnType{d, pick(&w.chooser, d.types)}
	if _, known := w.types[name]; !known {
		w.types[name] = fresh
	}
	if w.chance(12) {
		return fresh
	}
	return w.types[name]
}

// plannedColumn is a column and the way to fill it.
type plannedColumn struct {
	name string
	columnType
	nullable bool
	value    func(row int) string
}

func (w *World) table(name string) *Relation {
	t := &Relation{Name: name, weight: 1}
	rows := 4 + w.below(mostRows-3)
	if w.chance(12) {
		rows = w.below(2)
	}
	id := plannedColumn{name: "id", columnType: w.typeOf("id", identifiers), value: func(row int) string { return strconv.Itoa(row + 1) }}
	columns := []plannedColumn{id, w.column("p", identifiers), w.column("a", integers), w.column("b", integers), w.column("c", decimals),
		w.column("s", texts), w.column("m", spellings), w.column("d", dates), w.column("e", moments), w.column("x", pick(&w.chooser, oddities))}
	if len(w.Tables) == tableCount-1 {
		rows, columns[2].nullable = skewedRows, false
		columns[2].value, columns[3].value = skewed, skewed
	}
	constraints, keyWidth := w.identify(t, columns)
	constraints = append(constraints, w.refer(t, &columns[1], keyWidth > 1)...)
	constraints = append(constraints, w.indexes(t, columns)...)
	if len(w.Tables) == searchedTable && !strings.Contains(columns[5].sql, "BINARY") {
		constraints = append(constraints, "FULLTEXT KEY words (s)")
	}

	var definitions []string
	for _, column := range columns {
		definition := column.name + " " + column.sql + " NOT NULL"
		if column.nullable {
			definition = column.name + " " + column.sql + " NULL"
		}
		definitions = append(definitions, definition)
		t.columns = append(t.columns, expr{sql: column.name, name: column.name, domain: column.domain})
	}
	t.key = t.columns[:keyWidth]
	t.Create = fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(append(definitions, constraints...), ", "))
	for _, row := range w.random.Perm(rows) {
		var values []string
		for _, column := range columns {
			if column.nullable && w.chance(18) {
				values = append(values, "NULL")
			} else {
				values = append(values, column.value(row))
			}
		}
		t.Rows = append(t.Rows, "("+strings.Join(values, ",")+")")
		if keyWidth == 0 && w.chance(25) {
			t.Rows = append(t.Rows, t.Rows[len(t.Rows)-1])
		}
	}
	return t
}

func (w *World) column(name string, d *domain) plannedColumn {
	column := plannedColumn{name: name, columnType: w.typeOf(name, d), nullable: w.chance(60)}
	values := column.domain.values
	if column.domain.class == date {
		values = slices.Concat(values, w.oddDates)
	}
	column.value = func(int) string { return pick(&w.chooser, values) }
	return column
}

// identify chooses what kind of key the leading columns are, and how many of them make it.
func (w *World) identify(t *Relation, columns []plannedColumn) (constraints []string, keyWidth int) {
	id := &columns[0]
	switch w.weighted(12, 2, 2, 2, 1) {
	case 0:
		t.idType = id.sql
		return []string{"PRIMARY KEY (id)"}, 1
	case 1:
		t.idType = id.sql
		return []string{"UNIQUE KEY (id)"}, 1
	case 2:
		id.value = func(row int) string { return strconv.Itoa(row/2 + 1) }
		columns[1].nullable = false
		columns[1].value = func(row int) string { return strconv.Itoa(row%2 + 1) }
		return []string{"PRIMARY KEY (id, p)"}, 2
	case 3:
		id.nullable = true
		return []string{"UNIQUE KEY (id)"}, 0
	}
	return nil, 0
}

// refer makes p a foreign key to an earlier table.
func (w *World) refer(t *Relation, p *plannedColumn, inKey bool) []string {
	parents := slices.DeleteFunc(slices.Clone(w.Tables), func(parent *Relation) bool { return parent.idType == "" || len(parent.Rows) == 0 })
	if inKey || len(parents) == 0 || w.chance(15) {
		return nil
	}
	t.parent = pick(&w.chooser, parents)
	p.sql, p.nullable = t.parent.idType, w.chance(35)
	p.value = func(int) string { return strconv.Itoa(1 + w.below(len(t.parent.Rows))*w.below(2)) }
	return []string{"FOREIGN KEY (p) REFERENCES " + t.parent.Name + " (id)"}
}

// indexes include unique ones, for which INSERT IGNORE drops the rows that clash.
func (w *World) indexes(t *Relation, columns []plannedColumn) (indexes []string) {
	for _, column := range columns[2:] {
		part := column.name
		if column.sql == "TEXT" || column.name == "s" && w.chance(15) {
			part += "(2)"
		}
		kind := w.weighted(20, 12, 5, when(column.name == "s" || column.name == "m", 6))
		if kind > 0 {
			t.indexed = append(t.indexed, column.name)
		}
		switch kind {
		case 1:
			indexes = append(indexes, "KEY ("+part+")")
		case 2:
			indexes = append(indexes, "KEY ("+part+", "+w.oneOf("id", "p")+")")
		case 3:
			indexes = append(indexes, "UNIQUE KEY ("+part+w.oneOf("", ", a")+")")
		}
	}
	return indexes
}

// NewView returns a view, for the caller to add to Views if the server takes it.
func (w *World) NewView() *Relation {
	g := &generator{World: w, chooser: chooser{random: w.random, at: cursor{Choices: &Choices{}}}, tables: 3}
	g.names = 100 * (1 + len(w.Views)) // A query's own names stay below.
	body := g.query(request{depth: 1, named: true})
	view := body.relation("v" + strconv.Itoa(len(w.Views)))
	view.weight = 3 - g.tables
	sql, _ := render(body.sql, false)
	view.Create = "CREATE " + w.oneOf("", "", "", "ALGORITHM=TEMPTABLE ", "SQL SECURITY INVOKER ") + "VIEW " + view.Name + " AS " + sql
	return view
}
