.PHONY: bench bench-gain

bench: bench-gain ## Run the benchmarks

bench-gain: build bin/tpch ## Time the shop and TPC-H with and without the proxy (GAINFLAGS=-h)
	@scripts/get-server.sh mysql-8.4 mariadb
	go run ./bench/gain $(GAINFLAGS)

bin/tpch:
	go -C bench/tpch/generate run . -scale 0.1 -out ../../../$@.partial
	mv $@.partial $@
