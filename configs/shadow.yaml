# A first run that changes nothing: clients' statements reach the server as
# they are, while each rewrite is compared with its original on the side.
#
#   PLANWRIGHT_PASSWORD=... proxy serve --config configs/shadow.yaml
#
# The results are at http://127.0.0.1:9307/.
listen: 127.0.0.1:3307
backend: 127.0.0.1:3306
user: planwright
mode: shadow

# Verdicts kept here still count after a change to auto mode.
state_dir: planwright-state

shadow:
  # Comparisons keep the server busy for at most 5% of the time.
  budget: 0.05
