package session_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func TestProbeReadsTheStateUnderAnySettings(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		var major, minor, patch int
		if _, err := fmt.Sscanf(testdb.Rows(t, db.SQL, "SELECT VERSION()")[0][0], "%d.%d.%d", &major, &minor, &patch); err != nil {
			t.Fatal(err)
		}
		probe := session.NewProbe(db.Flavor == testdb.MariaDB, major*10000+minor*100+patch)
		if usual, err := probe.Parse(&session.Rows{Values: testdb.Rows(t, db.SQL, string(probe.SQL))}); err != nil || usual.SelectLimit != math.MaxUint64 || usual.Guard != "" {
			t.Errorf("the defaults read as %+v, %v", usual, err)
		}
		server := session.ServerName(testdb.Rows(t, db.SQL, session.ServerQuery)[0])
		modes := []string{"ANSI", "NO_BACKSLASH_ESCAPES", "TRADITIONAL"}
		if db.Flavor == testdb.MariaDB {
			modes = append(modes, "ORACLE", "EMPTY_STRING_IS_NULL")
		}
		db.SQL.SetMaxOpenConns(1)
		for _, mode := range modes {
			db.Exec(t, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
				"SET sql_select_limit = 0, character_set_results = utf16, collation_connection = utf32_bin, character_set_client = latin1, "+
					"time_zone = _latin1'+03:00', lc_time_names = de_DE, group_concat_max_len = 9, div_precision_increment = 2, "+
					"default_week_format = 3, sql_auto_is_null = 1, sql_mode = "+mode)
			got, err := probe.Parse(&session.Rows{Values: testdb.Rows(t, db.SQL, string(probe.SQL))})
			if err != nil {
				t.Fatal(err)
			}
			want := session.State{
				Server:   server,
				Database: db.Database, Account: db.User + "@%", Roles: got.Roles, SQLMode: got.SQLMode,
				UTF8MB4Collation: got.UTF8MB4Collation, Others: got.Others,
				ClientCharset: "latin1", ResultsCharset: "utf16", Collation: "utf32_bin", TimeZone: "+03:00",
				Isolation: "READ-COMMITTED", TimeNames: "de_DE", GroupConcatMax: 9, DivPrecision: 2, WeekFormat: 3, AutoIsNull: true,
			}
			if *got != want || !got.HasMode(mode) {
				t.Errorf("%s:\n got %+v\nwant %+v", mode, *got, want)
			}
		}
	})
}

func TestProbeRefusesAnotherAnswer(t *testing.T) {
	probe := session.NewProbe(false, 80400)
	if _, err := probe.Parse(&session.Rows{}); err == nil {
		t.Error("no row was accepted")
	}
	row := make([]string, strings.Count(string(probe.SQL), "CAST("))
	if _, err := probe.Parse(&session.Rows{Values: [][]string{row}}); err == nil || !strings.Contains(err.Error(), "sql_select_limit") {
		t.Errorf("an empty number gave: %v", err)
	}
}
