# Finds Node and PostgreSQL, and installs them once into a private folder where the machine's do not suit.
# Sourced with $root set to the package's folder.

if [ -n "${SKYE_TOOLCHAIN_DIR:-}" ]; then
  toolchain=$SKYE_TOOLCHAIN_DIR
elif [ -w /var/cache ]; then
  # Root runs PostgreSQL as another user, who cannot enter root's home.
  toolchain=/var/cache/skye
else
  toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/skye
fi

fail() {
  echo "skye: $*" >&2
  exit 1
}

# exclusively FOLDER COMMAND: runs it while no other launcher installs into that folder.
exclusively() (
  umask 022
  mkdir -p "$1" || fail "Cannot create $1. Set SKYE_TOOLCHAIN_DIR."
  exec 9<"$1"
  if command -v flock >/dev/null && ! flock -n 9; then
    echo "skye: waiting for another installation in $1" >&2
    flock 9
  fi
  shift
  # The installer inherits the lock, since it may outlive a stopped launcher. The input is meant for Skye.
  "$@" >&2 </dev/null
)

# from_conda FOLDER PACKAGE
from_conda() {
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  [ -f "$1/ready" ] && return 0
  echo "skye: installing $2 into $1 (once)"
  rm -rf "$1"
  "$conda" create -y -q -p "$1" --override-channels -c conda-forge "$2" && touch "$1/ready"
}

node_from_npm() {
  command -v npm >/dev/null || return 1
  [ -f "$1/ready" ] && return 0
  echo "skye: installing Node 26 into $1 (once)"
  rm -rf "$1" && mkdir -p "$1"
  echo '{"dependencies":{"node":"26"},"allowScripts":{"node":true}}' >"$1/package.json"
  (cd "$1" && npm install --global=false --prefix . --no-audit --no-fund) &&
    ln -s node_modules/node/bin "$1/bin" && "$1/bin/node" -v && touch "$1/ready"
}

use_node() {
  version=$(node -v 2>/dev/null) || version=v0
  version=${version#v}
  [ "${version%%.*}" -ge 26 ] && return 0
  [ -f "$toolchain/node26/ready" ] ||
    exclusively "$toolchain" from_conda "$toolchain/node26" nodejs=26 ||
    exclusively "$toolchain" node_from_npm "$toolchain/node26" ||
    fail "Node 26 or newer is needed, and on Linux it needs libatomic. Install it from https://nodejs.org, or install micromamba and run this again."
  PATH=$toolchain/node26/bin:$PATH
}

dependencies_are_current() {
  cmp -s "$root/package-lock.json" "$root/node_modules/.skye-lock"
}

install_dependencies() {
  dependencies_are_current && return 0
  echo "skye: installing dependencies"
  (cd "$root" && npm ci --global=false --prefix . --prefer-offline --include=dev --ignore-scripts --no-audit --no-fund &&
    cp package-lock.json node_modules/.skye-lock)
}

# Only a checkout has a lock file; an installed package got its dependencies from npm.
use_dependencies() {
  [ -f "$root/package-lock.json" ] || return 0
  dependencies_are_current || exclusively "$root" install_dependencies || fail "npm ci failed."
}

# Prints the folder of PostgreSQL's programs: of major version $1, or else any from 15 on.
find_postgres() {
  on_path=$(command -v postgres) && on_path=${on_path%/*}
  for dir in "$on_path" /usr/lib/postgresql/*/bin /usr/pgsql-*/bin /opt/homebrew/opt/postgresql@*/bin \
    /usr/local/opt/postgresql@*/bin; do
    [ -x "$dir/initdb" ] && [ -x "$dir/postgres" ] || continue
    major=$("$dir/postgres" -V | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
    if [ "$major" -ge 15 ] && [ "$major" = "${1:-$major}" ]; then
      echo "$dir"
      return 0
    fi
  done
  major=${1:-17}
  [ -f "$toolchain/postgres$major/ready" ] ||
    exclusively "$toolchain" from_conda "$toolchain/postgres$major" "postgresql=$major" ||
    fail "PostgreSQL ${1:-15 or newer} is needed. Install it (apt install postgresql${1:+-$1}, or brew install postgresql@$major), or install micromamba, or set DATABASE_URL."
  echo "$toolchain/postgres$major/bin"
}
