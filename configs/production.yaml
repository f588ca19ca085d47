# Production: a rewrite is sent only once it has been shown to give the same
# answer faster, and both legs use verified TLS. planwright.service runs this
# file as /etc/planwright/planwright.yaml.
listen: 0.0.0.0:3307
# The application servers. The database takes them for this host, and others are refused.
lend_address_to: [10.1.0.0/16]
backend: db.example.com:3306
user: planwright
password_file: /etc/planwright/password
mode: auto
state_dir: /var/lib/planwright

# The proxies before this server share their proofs, controls and budget here
# (docs/fleets.md). Without these keys, a single proxy keeps them in state_dir.
store: mysql://planwright_store@db.example.com:3306/planwright
store_password_file: /etc/planwright/store-password
store_tls:
  ca_file: /etc/planwright/server-ca.crt

tls:
  mode: required
  cert_file: /etc/planwright/proxy.crt
  key_file: /etc/planwright/proxy.key

backend_tls:
  mode: required
  ca_file: /etc/planwright/server-ca.crt

shadow:
  budget: 0.05
  # To take comparisons off the primary:
  #backend: replica.example.com:3306

# Health checks and /metrics are open. The API and the page's data need the token.
admin:
  listen: 0.0.0.0:9307
  token_file: /etc/planwright/token
  tls_cert: /etc/planwright/proxy.crt
  tls_key: /etc/planwright/proxy.key

log:
  format: json
