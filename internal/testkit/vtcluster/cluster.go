// Package vtcluster runs a private Vitess cluster: vtcombo, with every shard a
// database of one private MySQL server. All of it listens on loopback only.
package vtcluster

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/janitor"
)

const startTimeout = 3 * time.Minute

// nobody is the user that vtcombo runs as when root starts it, since it refuses to run as root.
const nobody = 65534

// Cluster is vtcombo and the MySQL server under it.
type Cluster struct {
	// Addr is vtgate's. It takes any user and password.
	Addr string
	// MySQL holds the shards. What is done there, vtgate is not told of.
	MySQL *dbserver.Server
	// Root is a pool of connections to MySQL.
	Root *sql.DB
	// MostRows is what a tablet lets one query return. It can be changed before Serve.
	MostRows int

	janitor *janitor.Janitor
}

// New starts MySQL alone, so that shards can be filled before Serve.
func New(ctx context.Context, flags ...string) (_ *Cluster, err error) {
	install, err := dbserver.Find(ctx, dbserver.MySQL84)
	if err != nil {
		return nil, err
	}
	c := &Cluster{MostRows: 5000000}
	if c.janitor, err = janitor.New("planwright-vitess"); err != nil {
		return nil, err
	}
	flags = append([]string{"--gtid-mode=ON", "--enforce-gtid-consistency", "--socket=" + c.socket()}, flags...)
	if c.MySQL, err = install.Start(ctx, flags...); err == nil {
		c.Root, err = dbserver.Login{Addr: c.MySQL.Addr, User: "root"}.Open()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// socket lies where vtcombo's user can reach it. Given a host and port, its tablets would try to replicate.
func (c *Cluster) socket() string { return filepath.Join(c.janitor.Dir, "mysql.sock") }

// Close ends both servers, and removes their files.
func (c *Cluster) Close() error {
	err := c.janitor.Close()
	if c.Root != nil {
		err = errors.Join(err, c.Root.Close())
	}
	if c.MySQL != nil {
		err = errors.Join(err, c.MySQL.Close())
	}
	return err
}

// Login returns the way to a keyspace through vtgate.
func (c *Cluster) Login(keyspace string) dbserver.Login {
	return dbserver.Login{Addr: c.Addr, User: "root", Database: keyspace}
}

// QueryLog is the file in which vtgate logs each statement that it receives.
func (c *Cluster) QueryLog() string { return filepath.Join(c.janitor.Dir, "queries.log") }

// Serve starts vtcombo with the keyspaces, and waits until each answers.
func (c *Cluster) Serve(ctx context.Context, keyspaces ...Keyspace) error {
	for _, keyspace := range keyspaces {
		if err := c.createShards(ctx, keyspace); err != nil {
			return err
		}
	}
	command, err := c.command(keyspaces)
	if err != nil {
		return err
	}
	log := filepath.Join(c.janitor.Dir, "log")
	if err := c.janitor.Start(command, log); err != nil {
		return err
	}
	for _, keyspace := range keyspaces {
		if err := c.await(ctx, keyspace.Name); err != nil {
			output, _ := os.ReadFile(log)
			return fmt.Errorf("starting vtcombo: %w\n%s", err, output[max(len(output)-1000, 0):])
		}
	}
	return nil
}

func (c *Cluster) command(keyspaces []Keyspace) (*exec.Cmd, error) {
	dir := c.janitor.Dir
	program, err := copyProgram(dir)
	if err != nil {
		return nil, err
	}
	topology, err := writeVSchemas(dir, keyspaces)
	if err != nil {
		return nil, err
	}
	var ports [3]string
	for i := range ports {
		if c.Addr, err = dbserver.FreeAddr(); err != nil {
			return nil, err
		}
		_, ports[i], _ = net.SplitHostPort(c.Addr)
	}
	args := []string{
		"--bind-address=127.0.0.1", "--port=" + ports[0], "--grpc-bind-address=127.0.0.1", "--grpc-port=" + ports[1],
		"--mysql-server-bind-address=127.0.0.1", "--mysql-server-port=" + ports[2], "--mysql-auth-server-impl=none",
		"--tablet-hostname=127.0.0.1", "--json-topo=" + topology, "--schema-dir=" + dir, "--tablet-types-to-wait=PRIMARY",
		"--db-socket=" + c.socket(), "--mycnf-socket-file=" + c.socket(), "--db-charset=utf8mb4", "--mycnf-server-id=1",
		fmt.Sprint("--queryserver-config-max-result-size=", c.MostRows), "--max-memory-rows=5000000", "--queryserver-config-query-timeout=0",
		"--allow-kill-statement", "--vschema-ddl-authorized-users=%", "--log-queries-to-file=" + c.QueryLog(), "--querylog-format=json",
	}
	for _, role := range []string{"app", "dba", "allprivs", "appdebug", "filtered", "repl"} {
		args = append(args, "--db-"+role+"-user=root")
	}
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, []string{"VTDATAROOT=" + dir, "HOME=" + dir, "GOGC=400"}
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		err = os.Chown(dir, nobody, nobody)
	}
	return command, err
}

// copyProgram puts vtcombo where another user can run it.
func copyProgram(dir string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	program, err := os.ReadFile(filepath.Join(cache, "planwright", "vitess", "bin", "vtcombo"))
	if errors.Is(err, os.ErrNotExist) {
		return "", fmt.Errorf("vtcombo is %w: run scripts/get-server.sh vitess", dbserver.ErrNotInstalled)
	} else if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "vtcombo")
	return path, os.WriteFile(path, program, 0o755)
}

// writeVSchemas returns the topology that goes with them.
func writeVSchemas(dir string, keyspaces []Keyspace) (string, error) {
	type shard struct {
		Name string `json:"name"`
	}
	type keyspace struct {
		Name     string  `json:"name"`
		Shards   []shard `json:"shards"`
		Replicas int     `json:"replica_count"`
	}
	var listed []keyspace
	for _, k := range keyspaces {
		entry := keyspace{Name: k.Name, Replicas: 1}
		for _, name := range k.Shards() {
			entry.Shards = append(entry.Shards, shard{name})
		}
		listed = append(listed, entry)
		vschema, err := k.vschema()
		if err == nil {
			err = os.Mkdir(filepath.Join(dir, k.Name), 0o755)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, k.Name, "vschema.json"), vschema, 0o644)
		}
		if err != nil {
			return "", err
		}
	}
	topology, err := json.Marshal(map[string][]keyspace{"keyspaces": listed})
	return string(topology), err
}

func (c *Cluster) await(ctx context.Context, keyspace string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	pool, err := c.Login(keyspace).Open()
	if err != nil {
		return err
	}
	defer pool.Close()
	for {
		if _, err = pool.ExecContext(ctx, "SHOW TABLES"); err == nil {
			return nil
		}
		select {
		case <-c.janitor.Exited():
			return errors.New("it exited")
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(200 * time.Millisecond):
		}
	}
}
