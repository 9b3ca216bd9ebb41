#!/bin/bash
# package_test.sh packages|clone: installs Skua outside the checkout, and imports and searches with it.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

folder=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; wait; rm -rf "$folder"' EXIT
cd "$folder"
unset SKUA_URL SKUA_TOKEN SKUA_ADMIN_TOKEN

# has TEXT PART
has() { [[ $1 == *"$2"* ]] || fail "\"$2\" is not in: $1"; }

# try PREFIX [SERVE_OPTION...]
try() {
  local -x PATH=$1/bin:$PATH SKUA_DATA=$1-data
  skua serve --listen 127.0.0.1:0 "${@:2}" 2>server.log &
  server=$!
  until [[ -s $SKUA_DATA/address ]]; do
    kill -0 "$server" || fail "the server ended: $(<server.log)"
    sleep 0.02
  done
  printf 'id,title,price\nz1,Zither strings,12.50\n' >products.csv
  skua import products.csv >/dev/null
  has "$(skua find zither)" "Zither strings"
  # The loader says which DuckDB it takes.
  has "$(LD_DEBUG=libs skua export products.parquet 2>&1)" "calling init: $1/bin/../lib/skua/libduckdb.so"
  has "$(skua sql 'SELECT 6 * 7')" 42
  has "$(cat "$1"/share/doc/skua/licenses/{duckdb,rapidjson-dev}.txt)" "DuckDB Foundation"
  [[ $(skua --version) =~ ^skua\ [0-9.]+$ ]] || fail "--version gives no version"
  kill "$server"
  wait "$server"
  server=
}

# completes PREFIX: each shell's own machinery completes a command from the installed files.
completes() {
  local -x PATH=$1/bin:$PATH HOME=$folder
  # shellcheck disable=SC2016
  has "$(bash -c 'source "$0"; COMP_WORDS=(skua snapshot act) COMP_CWORD=2; _skua; echo "${COMPREPLY[*]}"' \
    "$1/share/bash-completion/completions/skua")" activate
  has "$(fish -c "set fish_complete_path $1/share/fish/vendor_completions.d; complete -C 'skua snapshot act'")" activate
  timeout 20 zsh -f <<EOS || fail "zsh does not complete"
zmodload zsh/zpty
zpty shell zsh -f
zpty -w shell 'fpath+=($1/share/zsh/site-functions); autoload compinit; compinit -uD; echo \$((6 * 7))ready'
zpty -r shell seen '*42ready*'
zpty -w -n shell \$'skua snapshot act\t'
zpty -r shell seen '*ivate*'
EOS
}

from_packages() {
  cpack --config "$(dirname "$SKUA_PROGRAM")/CPackConfig.cmake" -B "$folder/made" >cpack.log || fail "$(<cpack.log)"

  # dpkg runs the package's scripts on a root of its own.
  mkdir -p system/etc system/var/lib/dpkg
  touch system/etc/{passwd,shadow,group,gshadow}
  local dpkg=(fakeroot env PATH="$PATH:/usr/sbin:/sbin" dpkg --root="$folder/system" --log=/dev/null
    --force-script-chrootless --force-depends)
  "${dpkg[@]}" --install made/skua_*.deb >dpkg.log 2>&1 || fail "$(<dpkg.log)"
  has "$(<system/etc/passwd)" ":/var/lib/skua:/usr/sbin/nologin"
  [[ $(stat -c %a system/var/lib/skua system/etc/skua/environment) == $'700\n600' ]] || fail "secrets are readable"
  [[ -L system/etc/systemd/system/multi-user.target.wants/skua.service ]] || fail "the service is not enabled"
  has "$(<system/lib/systemd/system/skua.service)" "ExecStart=/usr/bin/skua serve --config /etc/skua/skua.yaml"
  try "$folder/system/usr" --config system/etc/skua/skua.yaml
  completes "$folder/system/usr"

  local depends library
  depends=" $(dpkg-deb --field made/skua_*.deb Depends)"
  for library in $(objdump -p system/usr/bin/skua | awk '$1 == "NEEDED" { print $2 }'); do
    has "$depends" " $(dpkg-query --search "/*-linux-gnu/$library" | head -1 | cut -d: -f1)"
  done
  touch system/var/lib/skua/catalog
  "${dpkg[@]}" --purge skua >dpkg.log 2>&1 || fail "$(<dpkg.log)"
  [[ -e system/var/lib/skua/catalog && ! -e system/usr/bin/skua ]] || fail "a purge must keep only the data"

  mkdir unpacked
  tar xzf made/skua-*.tar.gz -C unpacked --strip-components=1
  has "$depends" "$(<unpacked/share/doc/skua/DEPENDS)"
  try "$folder/unpacked"
}

from_clone() {
  git clone --quiet --depth=1 "file://$root" clone
  clone/scripts/build >build.log 2>&1 || fail "$(<build.log)"
  cmake --install clone/build/release --prefix "$folder/prefix" >/dev/null
  rm -rf clone
  try "$folder/prefix"
}

"from_$1"
