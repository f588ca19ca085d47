# Every setting at its default. To change one, remove the # before its name.
# The account's password comes from PLANWRIGHT_PASSWORD or password_file.
# `make generate` writes this file.

# What to do with a rewrite: auto (send it once it is proven), shadow (compare
# it, never send it), rewrite (send it on the estimates' word) or passthrough
# (do not look).
#mode: auto

# The folder that keeps proven recipes and the operator's controls across
# restarts; with neither this nor store, they last until the process ends.
#state_dir: ""

# A database in which several proxies share their controls and proofs, as
# mysql://USER@HOST:PORT/DATABASE.
#store: ""

# A file that holds the password of the store's account;
# PLANWRIGHT_STORE_PASSWORD takes precedence.
#store_password_file: ""

# Where clients connect: host:port, or the path of a Unix socket.
#listen: 127.0.0.1:3307

# The MySQL or MariaDB server: host:port, or the path of a Unix socket.
#backend: 127.0.0.1:3306

# Tell the server each client's address with a PROXY protocol header.
#proxy_protocol: false

# Let any client log in to accounts that trust the proxy: its address, even if
# that is localhost, its OS user over a Unix-socket backend, or its backend
# client certificate.
#lend_identity: false

# The addresses or networks of clients on other hosts, such as 10.1.0.0/16. The
# server takes them for the proxy's host, though never for localhost. Others are
# refused, unless proxy_protocol or lend_identity is set.
#lend_address_to: []

# Client connections beyond this number are refused with error 1040.
#max_connections: 10000

# How long to wait for the server to accept a connection and greet it.
#connect_timeout: 5s

# How long each step of a login may take; keep it below the server's
# connect_timeout.
#handshake_timeout: 8s

# How long a shutdown waits for running statements and open transactions.
#drain_timeout: 25s

# Longer statements are streamed to the server and never rewritten.
#max_statement_bytes: 1048576

# How many rewritten prepared statements the proxy may hold on the server,
# across all connections.
#max_twins: 2000

# On Linux, serve the connections from one event loop for every two processors,
# which takes less CPU than leaving each to Go's scheduler.
#event_loops: true

# The proxy's own account, which needs SELECT and SHOW VIEW; without one, serve
# only relays.
#user: ""

# A file that holds the account's password; PLANWRIGHT_PASSWORD takes
# precedence.
#password_file: ""

# The database that explain, compare and stats start in.
#database: ""

# Take every valid rewrite, gain or not: for testing.
#force: false

# TLS between the proxy and the shared store.
store_tls:
  # auto uses TLS when the store's server offers it; required always does; off
  # never does.
  #mode: auto

  # When set, the store's certificate must be signed by this PEM authority and
  # carry its name.
  #ca_file: ""

  # The name that the store's certificate must carry, if it is not the URL's
  # host.
  #server_name: ""

  # A PEM client certificate shown to the store.
  #cert_file: ""

  # The PEM private key of store_tls.cert_file.
  #key_file: ""

# Comparisons of rewrites with their originals, and the verdicts drawn from
# them.
shadow:
  # The share of calls that are compared, from 0 to 1; -1 means as many as the
  # proofs need, and in rewrite mode only those that turn slow.
  #sample: -1

  # The share of any ten minutes that comparisons and background planning may
  # take; the proxies of a store share it for their comparisons, and 1 lifts the
  # limit.
  #budget: 0.05

  # A replica to run comparisons on, in place of the backend.
  #backend: ""

  # How many comparisons may run at once, besides an urgent one.
  #workers: 1

  # How many comparisons may wait; beyond that the least useful is dropped and
  # counted.
  #queue: 256

  # How long one statement of a comparison may run.
  #timeout: 30s

  # 0 stops a rewrite as soon as it cannot win; a larger number lets it run that
  # many times as long as its original.
  #stop_factor: 0

  # The fewest equal answers that a promotion takes; a narrow gain takes more.
  #samples: 1

  # How many times faster a rewrite must be to be promoted.
  #min_speedup: 1.2

  # How many of a statement's rewrites are raced against each other.
  #candidates: 3

  # The longest that a settled shape goes between comparisons.
  #recheck: 5m

  # In auto mode, search for faster plans for the shapes that take most time,
  # within a third of the budget.
  #tune: true

  # How many shapes are stored in state_dir or store; those that matter least
  # make room.
  #max_shapes: 5000

tls:
  # auto offers TLS when the server does or a certificate is set; required
  # refuses TCP clients without it; off never offers it.
  #mode: auto

  # The PEM certificate shown to clients; without one, a self-signed certificate
  # is generated.
  #cert_file: ""

  # The PEM private key of tls.cert_file.
  #key_file: ""

  # When set, TCP clients must use TLS and show a certificate signed by this PEM
  # authority.
  #ca_file: ""

backend_tls:
  # mirror uses TLS to the server when the client does; required always does;
  # off never does.
  #mode: mirror

  # When set, the server's certificate must be signed by this PEM authority and
  # carry its name.
  #ca_file: ""

  # The name that the server's certificate must carry, if it is not the
  # backend's host.
  #server_name: ""

  # A PEM client certificate shown to the server; needs lend_identity.
  #cert_file: ""

  # The PEM private key of backend_tls.cert_file.
  #key_file: ""

# The rewrite rules.
rules:
  # Names of the rules to switch off.
  #disabled: []

  # The fewest values for which a chain of ORs becomes an IN list.
  #or_to_in_threshold: 3

  # Assume that every foreign key has its parent row. Wrong if rows were ever
  # written with foreign_key_checks off.
  #trust_foreign_keys: false

  # Tables that hold the result of a grouped query, and may answer in its place.
  #summary_tables: []

  # How often the age of each summary table is read.
  #summary_check_interval: 10s

# The limits of planning, and its cache.
optimizer:
  # The longest statement, in bytes, that is considered for rewriting, and the
  # most that are planned at once.
  #max_length: 524288

  # The deepest nesting of parentheses that is considered for rewriting.
  #max_nesting: 5000

  # How long the search for alternatives to one statement may keep a client
  # waiting; the best so far is then used. In the background it gets four times
  # as long.
  #planning_time: 50ms

  # The most memory that cached decisions may take.
  #cache_bytes: 67108864

# The catalog, and the sampling of tables.
stats:
  # DDL on tables in use reaches the catalog within about this time. No answer
  # depends on it, since each rewritten statement checks its definitions.
  #ddl_window: 2s

  # How often every definition is read again although no DDL was seen.
  #reread_interval: 10m

  # Rows to read from each table, up to 40000; 0 reads none and uses only the
  # server's own statistics.
  #sample_rows: 30000

  # The share of the time for which sampling may keep its one connection busy.
  #duty: 0.2

  # How often the sizes of the tables in use are checked; one that changed by a
  # tenth is sampled again.
  #refresh_interval: 5s

  # A table in use that was written to is sampled again once its sample is this
  # old.
  #resample_after: 5m

  # Megabytes that statistics may take; those of the tables used longest ago go
  # first.
  #memory_mb: 128

  # A replica to sample from in place of the backend, with the same account.
  #replica: ""

  # Patterns schema.table or schema.table.column, with * and ?, whose values are
  # never read.
  #exclude: []

# The constants of Hive's cost model, for explain --engine starrocks.
hive:
  # The cost of one comparison.
  #cpu: 1

  # The cost of one byte over the network, as a multiple of cpu.
  #network: 150

  # The cost of one byte from local disk, as a multiple of network.
  #local_read: 4

  # The cost of one byte to local disk, as a multiple of network.
  #local_write: 4

  # The cost of one byte from distributed storage, as a multiple of local_read.
  #storage_read: 1.5

  # The cost of one byte to distributed storage, as a multiple of local_write.
  #storage_write: 10

  # The bytes of memory for the small side of a join.
  #memory: 10000000

  # The bytes that one task reads of the streamed side of a join.
  #split_size: 256000000

# Estimates, and the hints that rest on them.
cost:
  # How many times cheaper a hinted or rewritten statement must be estimated to
  # be; unsure estimates need more.
  #margin: 1.4

  # The least estimated saving for which a statement gets a hint or a rewrite
  # that can lose.
  #min_gain: 500µs

  # The most bytes of server memory that the hash joins of one statement may be
  # given.
  #hash_memory: 67108864

  # The server's tmp_table_size in bytes, beyond which a temporary table moves
  # to disk.
  #temp_table_size: 16777216

  # The most tables for which every join order is searched; larger joins are
  # ordered greedily.
  #exact_tables: 12

  # Add hints for the join order.
  #join_order: true

  # Add hints for hash joins.
  #hash_join: true

  # Add index hints: against an index that is slower than a scan, and for one
  # that the server passes over.
  #ignore_index: true

  # Add hints that make a semijoin stop at its first match.
  #first_match: true

# The page, the API, health checks and metrics.
admin:
  # The address of the page, the API, health checks and metrics; empty turns
  # them off.
  #listen: 127.0.0.1:9307

  # The bearer token that the API asks for; without one, each start makes a
  # token that only the proxy's OS user can read.
  #token: ""

  # A file that holds the token.
  #token_file: ""

  # A PEM certificate file; with tls_key, the listener speaks HTTPS.
  #tls_cert: ""

  # The PEM key file of tls_cert.
  #tls_key: ""

# The records kept for each shape of statement.
ledger:
  # How many shapes the proxy keeps track of; those that matter least make room.
  # The same shape in further databases does not count, up to five times this
  # number in all.
  #max_shapes: 10000

# Traces, pushed metrics and the decision log.
telemetry:
  # Where spans go: otlp, stdout or none; empty follows OTEL_TRACES_EXPORTER, or
  # is otlp once an endpoint is set.
  #traces: ""

  # Where metrics are pushed, besides /metrics: otlp, stdout or none; empty
  # follows OTEL_METRICS_EXPORTER, or is otlp once an endpoint is set.
  #metrics: ""

  # The OTLP collector's base URL, such as http://localhost:4318; empty follows
  # OTEL_EXPORTER_OTLP_ENDPOINT.
  #endpoint: ""

  # The OTLP transport: grpc or http/protobuf; empty follows
  # OTEL_EXPORTER_OTLP_PROTOCOL, or is http/protobuf.
  #protocol: ""

  # The share of statements without a parent span that are traced, 0 to 1; at 1,
  # OTEL_TRACES_SAMPLER decides.
  #sample: 1

  # How often metrics are pushed; 0 follows OTEL_METRIC_EXPORT_INTERVAL, or is
  # one minute.
  #metrics_interval: 0s

  # A file that gets one JSON line per rewritten statement; - is standard
  # output, and empty is off.
  #decision_log: ""

  # Put statements in spans and the decision log as the client sent them,
  # literals and comments included.
  #literals: false

# The log, on standard error.
log:
  # The least level that is logged: debug, info, warn or error.
  #level: info

  # How lines are written: text or json.
  #format: text
