package account_test

import (
	"context"
	"encoding/pem"
	"errors"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func login(db *testdb.DB) account.Config {
	return account.Config{Address: db.Addr, User: db.User, Password: db.Password}
}

func dial(t *testing.T, config account.Config, database string) *account.Conn {
	t.Helper()
	conn, err := account.Dial(t.Context(), config, database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Quit)
	return conn
}

func TestQueryAndDescribe(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE t (a DECIMAL(5,2))")
		conn := dial(t, login(db), db.Database)
		_, err := conn.Query([]byte("SELECT (SELECT 1 UNION SELECT n) FROM (SELECT 1 n UNION SELECT 2) d"))
		if _, ok := errors.AsType[*session.ServerError](err); !ok {
			t.Errorf("an error among the rows came as %v", err)
		}
		var row [][]byte
		if err := conn.Each("SELECT '', NULL, 1.50", func(r [][]byte) { row = [][]byte{r[0], r[1], []byte(string(r[2]))} }); err != nil ||
			!reflect.DeepEqual(row, [][]byte{{}, nil, []byte("1.50")}) {
			t.Errorf("got %q, %v", row, err)
		}
		columns, err := conn.Describe([]byte("SELECT a AS b FROM t u WHERE a = ?"))
		if err != nil || len(columns) != 1 || columns[0].Name != "b" || columns[0].Table != "u" || columns[0].Decimals != 2 {
			t.Errorf("got %+v, %v", columns, err)
		}
	})
}

func TestAdopt(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		client, worker := dial(t, login(db), db.Database), dial(t, login(db), "")
		own := "SET block_encryption_mode='aes-256-ecb', max_points_in_geometry=5"
		if db.Flavor == testdb.MariaDB {
			own = "SET default_regex_flags='DOTALL,MULTILINE', old_mode='', max_recursive_iterations=3, standard_compliant_cte=0"
		} else if db.AtLeast(t, 8, 0) {
			own += ", default_collation_for_utf8mb4=utf8mb4_general_ci, cte_max_recursion_depth=3, windowing_use_high_precision=0"
		}
		for _, settings := range []string{
			own,
			"SET optimizer_switch='derived_merge=off', max_sort_length=2000, sql_notes=0",
			"SET NAMES latin1 COLLATE latin1_bin, sql_mode='ANSI,NO_BACKSLASH_ESCAPES', time_zone='+05:30', sql_select_limit=0, sql_auto_is_null=1",
			"SET sql_mode='', character_set_results=NULL, lc_time_names='de_DE', div_precision_increment=9, default_week_format=3",
			"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
		} {
			if err := client.Exec(settings); err != nil {
				t.Fatal(err)
			}
			want, err := client.State()
			if err == nil {
				err = worker.Adopt(want)
			}
			if err != nil {
				t.Fatal(err)
			}
			if got, err := worker.State(); err != nil || *got != *want {
				t.Errorf("got %+v, %v, want %+v", got, err, want)
			}
		}
	})
}

func TestTimeoutAndCancel(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		conn := dial(t, login(db), "")
		conn.SetTimeout(20 * time.Millisecond)
		if conn.Exec("SELECT SLEEP(3)") == nil || conn.Exec("SELECT 1") == nil {
			t.Error("a connection outlived its timeout")
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		conn, err := account.Dial(ctx, login(db), "")
		if err != nil {
			t.Fatal(err)
		}
		time.AfterFunc(20*time.Millisecond, cancel)
		if conn.Exec("SELECT SLEEP(3)") == nil {
			t.Error("a statement outlived its context")
		}
	})
}

func TestGuardedWorkLastsUntilItsOwnDeadline(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		conn := dial(t, login(db), "")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := conn.Guard(ctx, func() error {
			conn.SetTimeout(20 * time.Millisecond)
			return conn.Exec("SELECT SLEEP(0.1)")
		}); err != nil {
			t.Error(err)
		}
	})
}

func TestTLS(t *testing.T) {
	db := testdb.Shared(t, "mysql").NewDB(t)
	if !db.AtLeast(t, 8, 0) {
		t.Skip("MySQL 5.7 makes no certificate of its own")
	}
	for _, disabled := range []bool{false, true} {
		config := login(db)
		config.TLS.Disabled = disabled
		rows, err := dial(t, config, "").Query([]byte("SHOW STATUS LIKE 'Ssl_cipher'"))
		if err != nil || (rows.Values[0][1] == "") != disabled {
			t.Errorf("with TLS disabled %v: %v, %v", disabled, rows, err)
		}
	}
	stranger := httptest.NewTLSServer(nil)
	stranger.Close()
	config := login(db)
	config.TLS.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(config.TLS.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: stranger.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := account.Dial(t.Context(), config, ""); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("a server that the CA did not sign: %v", err)
	}
}

func TestSocketAndWrongPassword(t *testing.T) {
	server := testdb.Private(t, "mariadb")
	config := account.Config{Address: server.Process.Socket, User: "root"}
	if version, mariaDB := dial(t, config, "").Version(); !mariaDB || version < 100000 {
		t.Errorf("got version %d", version)
	}
	config = login(server.NewDB(t))
	config.Password = "wrong"
	_, err := account.Dial(t.Context(), config, "")
	if answer, ok := errors.AsType[*session.ServerError](err); !ok || answer.Code != 1045 {
		t.Errorf("got %v", err)
	}
}

func TestBadGreetings(t *testing.T) {
	for _, greeting := range []string{"", "HTTP/1.1 400 Bad Request\r\n\r\n", "\x02\x00\x00\x00\x0a8", "\x00\x00\x00\x00"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if conn, err := listener.Accept(); err == nil {
				_, _ = conn.Write([]byte(greeting))
				conn.Close()
			}
		}()
		if _, err := account.Dial(t.Context(), account.Config{Address: listener.Addr().String(), User: "u"}, ""); err == nil {
			t.Errorf("%q was taken for a server", greeting)
		}
		listener.Close()
	}
}
