.PHONY: demo picture bench bench-fleet soak-fleet bench-gain bench-auto bench-tune soak

demo: ## Show the proxy at work on a private server, until Ctrl-C (DEMOFLAGS=-exit ends by itself)
	@scripts/get-server.sh any
	@echo "Building the proxy"
	@$(MAKE) --no-print-directory build
	@go build -o bin/bench ./bench
	@bin/bench demo $(DEMOFLAGS)

picture: ## Take the README's picture of the demo anew (needs Chromium)
	@$(MAKE) --no-print-directory demo DEMOFLAGS="-picture docs/images/overview.png $(DEMOFLAGS)"

bench: bench-gain bench-auto ## Run the benchmarks

bench-gain: build servers bin/tpch ## Time the shop, the field set and TPC-H with and without the proxy (GAINFLAGS)
	go run ./bench gain $(GAINFLAGS)

bench-auto: build servers ## Measure how soon auto mode helps, what it loses and what it costs (AUTOFLAGS="-only loop")
	go run ./bench auto $(AUTOFLAGS)

bench-tune: build servers bin/tpcds ## Time TPC-DS's odd queries before and after ten minutes of proxy tune (GAINFLAGS="-modes live")
	go run ./bench gain -suites tpcds -under 3.5s -modes tuned $(GAINFLAGS)

soak: build servers ## Run mixed traffic, DDL and restarts for 30 minutes (SOAKFLAGS="-duration 1m")
	go run ./bench soak $(SOAKFLAGS)

bench-fleet: build servers ## Measure 20 proxies on one shared store against a single one (FLEETFLAGS="-proxies 5")
	go run ./bench fleet $(FLEETFLAGS)

soak-fleet: build servers ## Kill proxies and their shared store under traffic and controls for 10 minutes (SOAKFLAGS="-duration 1m")
	go run ./bench fleet-soak $(SOAKFLAGS)

bin/tpch:
	go -C bench/tpch/generate run . -scale 0.1 -out ../../../$@.partial
	mv $@.partial $@

bin/tpcds:
	go -C bench/tpch/generate run . -tpcds -scale 0.1 -out ../../../$@.partial
	mv $@.partial $@

.PHONY: bench-tenants
bench-tenants: build servers ## Spread traffic over 2,000 schemas for five minutes, then measure the idle proxy (TENANTSFLAGS="-tenants 200")
	go run ./bench tenants $(TENANTSFLAGS)
