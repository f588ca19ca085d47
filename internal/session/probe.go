package session

import (
	"fmt"
	"strings"
	"sync"
)

// Probe is the query that reads a connection's State from one kind of server.
type Probe struct {
	// SQL gives one row. It reads no stored table, so it opens no transaction.
	SQL []byte

	variables []variable
	guards    []guard
	// pooled says that any of a gateway's shards may answer, so the answer names no server.
	pooled bool
}

// identityColumns come first: the database, the account and its roles.
const identityColumns = 3

// shiftsClocks compares the local times of midnight UTC in January and July of 2010 and 2025. The name of the zone may only be SYSTEM.
const shiftsClocks = "TIME(FROM_UNIXTIME(1262304000))<>TIME(FROM_UNIXTIME(1277942400)) OR " +
	"TIME(FROM_UNIXTIME(1262304000))<>TIME(FROM_UNIXTIME(1735689600)) OR TIME(FROM_UNIXTIME(1262304000))<>TIME(FROM_UNIXTIME(1751328000))"

type release struct {
	mariaDB bool
	version int
}

// probes spares each new connection the building of its Probe.
var probes sync.Map

// NewProbe returns the Probe for MySQL or MariaDB at the given version, which
// is major*10000 + minor*100 + patch.
func NewProbe(mariaDB bool, version int) Probe {
	if kept, found := probes.Load(release{mariaDB, version}); found {
		probe, _ := kept.(Probe)
		return probe
	}
	probe := buildProbe(mariaDB, version, guards)
	probes.Store(release{mariaDB, version}, probe)
	return probe
}

func buildProbe(mariaDB bool, version int, guards []guard) (p Probe) {
	items := []string{"DATABASE()", "CURRENT_USER()", "CURRENT_ROLE()"}
	if !mariaDB && version < 80000 {
		items[2] = "NULL"
	}
	for _, v := range variables {
		if !v.from.include(mariaDB, version) {
			v.name = v.formerName
		}
		if v.name != "" {
			p.variables, items = append(p.variables, v), append(items, "@@"+v.name)
		}
	}
	items = append(items, serverVariables...)
	var conditions []string
	for _, g := range guards {
		if g.from.include(mariaDB, version) {
			p.guards, conditions = append(p.guards, g), append(conditions, "("+g.condition+")+0")
		}
	}
	items = append(items, shiftsClocks, "CONCAT("+strings.Join(conditions, ",")+")")
	for i, item := range items {
		// Binary strings escape conversion to character_set_results.
		items[i] = fmt.Sprintf("CAST(%s AS BINARY) c%d", item, i)
	}
	// An explicit LIMIT overrides sql_select_limit, which may be 0.
	p.SQL = []byte("SELECT " + strings.Join(items, ",") + " LIMIT 1")
	return p
}

// Parse reads the answer to the probe's SQL.
func (p Probe) Parse(rows *Rows) (*State, error) {
	columns := identityColumns + len(p.variables) + len(serverVariables) + 2
	if len(rows.Values) != 1 || len(rows.Values[0]) != columns {
		return nil, fmt.Errorf("the session's settings did not come as one row of %d columns", columns)
	}
	row := rows.Values[0]
	state := &State{Database: row[0], Account: row[1], Roles: row[2]}
	if !p.pooled {
		state.Server = ServerName(row[identityColumns+len(p.variables) : columns-2])
	}
	state.ShiftsClocks = strings.Contains(row[columns-2], "1")
	var others strings.Builder
	for i, v := range p.variables {
		value := row[identityColumns+i]
		if v.field.store == nil {
			others.WriteString(v.name + "=" + value + "\n")
		} else if err := v.field.store(state, value); err != nil {
			return nil, fmt.Errorf("reading %s: %w", v.name, err)
		}
	}
	state.Others = others.String()
	// The digits are in the connection's character set, which may be a wide one.
	inForce := strings.ReplaceAll(row[columns-1], "\x00", "")
	if len(inForce) != len(p.guards) {
		return nil, fmt.Errorf("the session's limits did not come as %d digits", len(p.guards))
	}
	if i := strings.IndexByte(inForce, '1'); i >= 0 {
		state.Guard = p.guards[i].name
	}
	return state, nil
}

// Read runs the probe on conn.
func (p Probe) Read(conn Conn) (*State, error) {
	rows, err := conn.Query(p.SQL)
	if err != nil {
		return nil, err
	}
	return p.Parse(rows)
}

// Assignment is a value for a session variable, as the server spells it.
type Assignment struct{ Name, Value string }

// Assignments returns what a connection to the probe's server must set to get
// from one state's variables to another's. That state may come from a server
// that lacks some of them. Those that are alike are left out, since setting
// one can need a privilege.
func (p Probe) Assignments(from, to *State) (assignments []Assignment) {
	for _, v := range p.variables {
		have, _ := v.valueIn(from)
		if want, known := v.valueIn(to); known && want != have {
			assignments = append(assignments, Assignment{v.name, want})
		}
	}
	return assignments
}

func (v variable) valueIn(s *State) (value string, known bool) {
	if v.field.load != nil {
		value = v.field.load(s)
		return value, value != "" || v.name == "sql_mode" || v.name == "character_set_results"
	}
	for line := range strings.Lines(s.Others) {
		if value, known = strings.CutPrefix(line, v.name+"="); known {
			return strings.TrimSuffix(value, "\n"), true
		}
	}
	return "", false
}
