package harness

import (
	"context"
	"fmt"
	"net"
	"os/exec"

	"github.com/planwright/planwright/internal/testkit/dbserver"
)

// Sysbench runs sysbench on one table of 100,000 rows, and returns what it printed.
func Sysbench(ctx context.Context, login dbserver.Login, arguments ...string) (string, error) {
	host, port, _ := net.SplitHostPort(login.Addr)
	arguments = append([]string{
		"--mysql-host=" + host, "--mysql-port=" + port, "--mysql-db=" + login.Database,
		"--mysql-user=" + login.User, "--mysql-password=" + login.Password, "--table-size=100000",
	}, arguments...)
	output, err := exec.CommandContext(ctx, "sysbench", arguments...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("sysbench: %w\n%s", err, output)
	}
	return string(output), nil
}
