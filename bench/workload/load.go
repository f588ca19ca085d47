package workload

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"regexp"
	"strings"
)

// SmallScale is the least scale that the shop supports: 12,000 order lines.
const SmallScale = 0.02

//go:embed shop.sql
var shopSQL string

var (
	commentLine  = regexp.MustCompile(`(?m)^--.*\n`)
	createsTable = regexp.MustCompile(`^CREATE TABLE (\w+)`)
)

// LoadShop fills the empty current database of db. Scale 1 has 600,000 order
// lines. If progress is not nil, it is told of each table as its load starts.
func LoadShop(ctx context.Context, db *sql.DB, scale float64, progress func(table string)) error {
	if scale < SmallScale || scale > 3 {
		return fmt.Errorf("the shop's scale must be between %g and 3, not %g", SmallScale, scale)
	}
	// A literal with an exponent would be a DOUBLE, and round the row counts differently.
	statements := []string{fmt.Sprintf("SET @scale = %.4f", scale)}
	for statement := range strings.SplitSeq(commentLine.ReplaceAllString(shopSQL, ""), ";\n") {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, statement)
		}
	}
	return runScript(ctx, db, statements, progress)
}

// LoadTraps creates the tables of the traps in the empty current database of db.
func LoadTraps(ctx context.Context, db *sql.DB) error {
	return runScript(ctx, db, decode[trapFile]("traps.json", trapsJSON).Setup, nil)
}

// runScript keeps to one connection, because the scripts set session variables.
func runScript(ctx context.Context, db *sql.DB, statements []string, progress func(table string)) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, statement := range statements {
		if table := createsTable.FindStringSubmatch(statement); table != nil && progress != nil {
			progress(table[1])
		}
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}
