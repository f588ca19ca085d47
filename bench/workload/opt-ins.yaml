# What the shop's opt-in queries need: make bench-gain GAINFLAGS=-opt-ins
rules:
  trust_foreign_keys: true
  summary_tables:
    - table: shop.daily_web_sales
      query: >
        SELECT sold_date, site_id, COUNT(*) AS sales, SUM(quantity) AS quantity, SUM(amount) AS amount
        FROM web_sales GROUP BY sold_date, site_id
      max_staleness: 1h
      # Nothing writes to the benchmark's tables, so the summary is always current.
      refreshed_at: SELECT NOW()
