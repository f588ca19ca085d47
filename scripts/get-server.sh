#!/usr/bin/env bash
# Finds or installs database servers for the tests, the demo and the benchmarks.
#
#   scripts/get-server.sh mysql-8.4 mariadb   each of these
#   scripts/get-server.sh any                 one of the two
#
# MySQL (5.7, 8.0, 8.4 or 9.6) comes from conda-forge, into the user's cache
# folder. MariaDB comes from Debian's packages. vitess is vtcombo, which is built
# from source into the cache folder, in some minutes.
set -euo pipefail
. "$(dirname "$0")/lib.sh"

vtcombo=$cache/vitess/bin/vtcombo
vitess_module=$(dirname "$0")/../test/vitess/vtcombo
vitess_version() { go -C "$vitess_module" list -m -f '{{.Sum}}' vitess.io/vitess; }

# found RELEASE looks where internal/testkit/dbserver does.
found() {
  [ "$1" != vitess ] || { go version -m "$vtcombo" 2>/dev/null | grep -qF "$(vitess_version)"; return; }
  local daemon=mysqld mark="Ver ${1#mysql-}." folder IFS=:
  [ "$1" != mariadb ] || daemon=mariadbd mark=MariaDB
  for folder in "$cache/$1/bin" $PATH /usr/sbin /usr/libexec; do
    [[ $("$folder/$daemon" --no-defaults --version 2>/dev/null) != *"$mark"* ]] || return 0
  done
  return 1
}

install() {
  case $1 in
    mysql-5.7) conda_install "$1" mysql=5.7.20 ;;
    mysql-8.0) conda_install "$1" mysql-server=8.0.33 mysql-client=8.0.33 ;;
    mysql-8.4) conda_install "$1" mysql-server=8.4.2 mysql-client=8.4.2 ;;
    mysql-9.6) conda_install "$1" mysql-server=9.6.0 mysql-client=9.6.0 ;;
    mariadb) debian_install mariadb-server mariadb-client ;;
    vitess)
      say "Building vtcombo in $cache/vitess"
      CGO_ENABLED=0 go -C "$vitess_module" build -trimpath -ldflags '-s -w' -o "$vtcombo" vitess.io/vitess/go/cmd/vtcombo
      ;;
    *)
      say "Unknown server '$1': use mysql-5.7, mysql-8.0, mysql-8.4, mysql-9.6, mariadb, vitess or any."
      exit 2
      ;;
  esac && found "$1"
}

# The core packages start no system service. They lack only plugins that the tests need.
get_any() {
  found mysql-8.4 || found mariadb || install mysql-8.4 ||
    { debian_install mariadb-server-core mariadb-client-core && found mariadb; }
}

has_only_core() {
  [ "$1" = mariadb ] && debian_has mariadb-server-core && ! debian_has mariadb-server
}

give_up() {
  if [ "$1" = mariadb ]; then
    say "MariaDB is not installed, and apt-get could not install it (that takes root)."
    say "  Install your system's package, for example: sudo apt-get install mariadb-server"
  elif [ "$1" = vitess ]; then
    say "vtcombo could not be built."
  else
    say "MySQL ${1#mysql-} is not installed, and micromamba is missing or could not install it."
    say "  Put micromamba on PATH (it needs no root), or the folder of that version's mysqld."
  fi
  status=1
}

[ $# -gt 0 ] || set -- mysql-8.4 mariadb
status=0
for release; do
  if [ "$release" != any ]; then
    { found "$release" && ! has_only_core "$release"; } || install "$release" || give_up "$release"
  elif ! get_any; then
    give_up mysql-8.4
    give_up mariadb
  fi
done
exit $status
