.PHONY: bench-advice bench-advice-field bench-advice-log bench-advice-suites

bench-advice: bench-advice-field bench-advice-log bench-advice-suites ## Run the three benchmarks of advice (ADVICEFLAGS="-servers mariadb")

bench-advice-field: build servers ## Set the first advised index against each field case's reference index
	go run ./bench advice -parts field $(ADVICEFLAGS)

bench-advice-log: build servers ## Advise on 1 GB of sysbench's slow log, beside pt-query-digest
	go run ./bench advice -parts log $(ADVICEFLAGS)

bench-advice-suites: build servers bin/tpch bin/tpcds ## Build the ten best indexes for TPC-H and TPC-DS, and set their gain against the prediction
	go run ./bench advice -parts suites $(ADVICEFLAGS)
