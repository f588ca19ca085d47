package session

import (
	"fmt"
	"strconv"
	"strings"
)

// Probe is the query that reads a connection's State from one kind of server.
type Probe struct {
	// SQL gives one row. It reads no table, so it opens no transaction.
	SQL []byte
}

type setting struct {
	expression string
	store      func(value string) error
}

// NewProbe returns the Probe for MySQL or MariaDB at the given version, which
// is major*10000 + minor*100 + patch.
func NewProbe(mariaDB bool, version int) Probe {
	isolation, roles := "@@transaction_isolation", "CURRENT_ROLE()"
	if mariaDB && version < 110100 || !mariaDB && version < 50720 {
		isolation = "@@tx_isolation"
	}
	if !mariaDB && version < 80000 {
		roles = "NULL"
	}
	var items []string
	for i, s := range settingsOf(new(State), isolation, roles) {
		// Binary strings escape conversion to character_set_results.
		items = append(items, fmt.Sprintf("CAST(%s AS BINARY) c%d", s.expression, i))
	}
	// An explicit LIMIT overrides sql_select_limit, which may be 0.
	return Probe{SQL: []byte("SELECT " + strings.Join(items, ",") + " LIMIT 1")}
}

// Parse reads the answer to the probe's SQL.
func (Probe) Parse(rows *Rows) (*State, error) {
	state := new(State)
	settings := settingsOf(state, "the isolation level", "the roles")
	if len(rows.Values) != 1 || len(rows.Values[0]) != len(settings) {
		return nil, fmt.Errorf("the session's settings did not come as one row of %d columns", len(settings))
	}
	for i, s := range settings {
		if err := s.store(rows.Values[0][i]); err != nil {
			return nil, fmt.Errorf("reading %s: %w", s.expression, err)
		}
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

func settingsOf(state *State, isolation, roles string) []setting {
	return []setting{
		{"DATABASE()", storeText(&state.Database)},
		{"CURRENT_USER()", storeText(&state.Account)},
		{roles, storeText(&state.Roles)},
		{"@@sql_mode", storeText(&state.SQLMode)},
		{"@@character_set_client", storeText(&state.ClientCharset)},
		{"@@character_set_results", storeText(&state.ResultsCharset)},
		{"@@collation_connection", storeText(&state.Collation)},
		{"@@time_zone", storeText(&state.TimeZone)},
		{isolation, storeText(&state.Isolation)},
		{"@@lc_time_names", storeText(&state.TimeNames)},
		{"@@sql_select_limit", storeUint(&state.SelectLimit)},
		{"@@group_concat_max_len", storeUint(&state.GroupConcatMax)},
		{"@@div_precision_increment", storeInt(&state.DivPrecision)},
		{"@@default_week_format", storeInt(&state.WeekFormat)},
		{"@@sql_auto_is_null", storeSwitch(&state.AutoIsNull)},
	}
}

func storeText(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func storeUint(field *uint64) func(string) error {
	return func(value string) (err error) {
		// MySQL 5.7 spells the upper half of the range as negative numbers.
		if signed, err := strconv.ParseInt(value, 10, 64); err == nil {
			*field = uint64(signed)
			return nil
		}
		*field, err = strconv.ParseUint(value, 10, 64)
		return err
	}
}

func storeInt(field *int) func(string) error {
	return func(value string) (err error) {
		*field, err = strconv.Atoi(value)
		return err
	}
}

// MySQL spells a switch 0 or 1, and MariaDB OFF or ON.
func storeSwitch(field *bool) func(string) error {
	return func(value string) error {
		*field = value != "0" && value != "OFF"
		return nil
	}
}
