package tenants

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/planwright/planwright/bench/internal/harness"
)

// report has a clear gain: without an index on customer_id, the server reads all orders for each customer.
const report = "SELECT c.id, c.name, (SELECT SUM(o.total) FROM orders o WHERE o.customer_id = c.id) AS spent FROM customer c WHERE c.id > %d ORDER BY c.id"

// others are each tenant's eight further tables, which get only point selects.
var others = []string{"account", "address", "invoice", "note", "payment", "product", "setting", "shipment"}

// sizeOf gives tenants four sizes. One in fifty is too small to gain anything.
func sizeOf(tenant int) (customers, orders int) {
	if tenant%50 == 49 {
		return 8, 10
	}
	return 60 + 20*(tenant%3), 500 << (tenant % 4)
}

func (o *options) database(tenant int) string { return fmt.Sprintf("%s%04d", o.prefix, tenant) }

func (o *options) statementsFor(database string, tenant int) []string {
	customers, orders := o.sizeOf(tenant)
	rows := func(count int, row func(id int) string) string {
		list := make([]string, count)
		for i := range list {
			list[i] = row(i + 1)
		}
		return " VALUES " + strings.Join(list, ",")
	}
	statements := []string{"DROP DATABASE IF EXISTS " + database, "CREATE DATABASE " + database,
		"CREATE TABLE " + database + ".customer (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL)",
		"INSERT INTO " + database + ".customer" + rows(customers, func(id int) string { return fmt.Sprintf("(%d,'customer %d')", id, id+tenant) }),
		"CREATE TABLE " + database + ".orders (id INT PRIMARY KEY, customer_id INT NOT NULL, total INT NOT NULL)",
		"INSERT INTO " + database + ".orders" + rows(orders, func(id int) string { return fmt.Sprintf("(%d,%d,%d)", id, 1+id*7%customers, (id+tenant)%97) }),
	}
	statements = append(statements, "ANALYZE TABLE "+database+".customer, "+database+".orders")
	for _, table := range o.others {
		statements = append(statements, "CREATE TABLE "+database+"."+table+" (id INT PRIMARY KEY, owner INT NOT NULL, body VARCHAR(200), changed DATETIME)")
	}
	return statements
}

// load makes the schemas that a run with -keep has not left behind whole.
func (o *options) load(ctx context.Context, root *sql.DB) error {
	const loaders = 4
	var running sync.WaitGroup
	failures := make([]error, loaders)
	for loader := range loaders {
		running.Go(func() {
			for tenant := loader; tenant < o.tenants && failures[loader] == nil; tenant += loaders {
				if database := o.database(tenant); harness.Exec(ctx, root, "SELECT 1 FROM "+database+"."+o.others[len(o.others)-1]) != nil {
					failures[loader] = harness.Exec(ctx, root, o.statementsFor(database, tenant)...)
				}
			}
		})
	}
	running.Wait()
	return errors.Join(failures...)
}

func (o *options) drop(root *sql.DB) (err error) {
	for tenant := 0; tenant < o.tenants && err == nil; tenant++ {
		err = harness.Exec(context.Background(), root, "DROP DATABASE IF EXISTS "+o.database(tenant))
	}
	return err
}
