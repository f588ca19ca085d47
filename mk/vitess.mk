VITESS_QUERIES ?= 2000
VITESS_GAIN = go run ./bench gain -suites shop -scale 0.1 -modes auto -under 4s

.PHONY: vitess test-vitess bench-vitess

vitess:
	@scripts/get-server.sh mysql-8.4 vitess

test-vitess: build vitess ## Build and start a Vitess cluster with two shards, and test the proxy before it (VITESS_QUERIES)
	go test ./test/vitess -count 1 -v -timeout 0 -cluster -queries $(VITESS_QUERIES)

bench-vitess: build vitess ## Time the shop on two shards, on one, and on plain MySQL (GAINFLAGS)
	$(VITESS_GAIN) -servers vitess $(GAINFLAGS)
	$(VITESS_GAIN) -servers vitess-unsharded,mysql-8.4 $(GAINFLAGS)
