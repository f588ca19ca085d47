#!/usr/bin/env bash
# Runs golangci-lint on every module, installing it first if need be.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/lib.sh

version=2.12.2
linter=$cache/golangci-lint/bin/golangci-lint
if [ ! -x "$linter" ] && ! conda_install golangci-lint "golangci-lint=$version"; then
  say "Building golangci-lint $version in $cache/golangci-lint"
  GOBIN=$(dirname "$linter") go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi

status=0
while read -r module; do
  (cd "$(dirname "$module")" && "$linter" run --allow-parallel-runners ./...) || status=1
done < <(find . -name go.mod -not -path './dist/*' -not -path './test/vitess/vtcombo/*')
exit $status
