# What the shop's opt-in queries need: make bench-gain GAINFLAGS=-opt-ins
rules:
  trust_foreign_keys: true
