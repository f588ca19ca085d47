.PHONY: calibrate bench-estimates bench-planning

bench: bench-estimates bench-planning

calibrate: servers ## Measure the cost model's constants (CALIBRATEFLAGS)
	go run ./bench/calibrate $(CALIBRATEFLAGS)

bench-estimates: servers bin/tpch ## Set the row estimates of joins against the real counts (ESTIMATESFLAGS)
	go run ./bench/estimates $(ESTIMATESFLAGS)

bench-planning: ## Time the planning of 7- to 20-table joins
	go test ./cost -run '^$$' -bench . -benchmem
