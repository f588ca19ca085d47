.PHONY: bench-catalog

TABLES ?= 10000

bench-catalog: servers ## Time the catalog on private servers with TABLES tables, and the selectivity primitives
	go test ./stats -count 1 -timeout 30m -v -run 'ManyTables|ReplicatedDDL' -bench . -tables $(TABLES)
