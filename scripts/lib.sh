# shellcheck shell=bash
# Shared by the scripts that install programs. Source it; do not run it.

if [ "$(uname)" = Darwin ]; then
  cache=$HOME/Library/Caches/planwright
else
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/planwright
fi

say() { printf '%s\n' "$*" >&2; }

have() { command -v "$1" >/dev/null; }

# quietly COMMAND... shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  say "$output"
  return 1
}

# conda_install NAME SPEC... installs conda-forge packages in $cache/NAME.
conda_install() {
  local prefix=$cache/$1
  shift
  have micromamba || return 1
  say "Installing $* from conda-forge in $prefix"
  rm -rf "$prefix"
  quietly micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

debian_has() {
  [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

# debian_install PACKAGE... installs those that are missing, as root or through
# a sudo that asks for no password.
debian_install() {
  have apt-get || return 1
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package; do
    debian_has "$package" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    as_root=(sudo -n "${as_root[@]}")
  fi
  say "Installing ${missing[*]} with apt-get"
  quietly "${as_root[@]}" apt-get update &&
    quietly "${as_root[@]}" apt-get install --yes --no-install-recommends "${missing[@]}"
}
