#!/bin/bash
# Runs scripts/run as a new user would, and follows the advice that it prints.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

folder=$(mktemp -d)
trap '[[ ! -s $SKUA_DATA/lock ]] || kill "$(<"$SKUA_DATA/lock")" 2>/dev/null || true; rm -rf "$folder"' EXIT
cd "$folder"
unset SKUA_URL SKUA_TOKEN SKUA_ADMIN_TOKEN
export SKUA_DATA="$folder/the data" SKUA_LISTEN=127.0.0.1:0

# has TEXT PART
has() { [[ $1 == *"$2"* ]] || fail "\"$2\" is not in: $1"; }
# follow OUTPUT PATTERN: runs the printed commands that match, in a shell that knows nothing of the server.
follow() { env -u SKUA_DATA bash -ec "$(grep -E "^  ($2) " <<<"$1")"; }

first=$("$root/scripts/run")
has "$(follow "$first" 'export|skua')" "Barista oat milk"
pid=$(<"$SKUA_DATA/lock")
link=$(grep -o 'http://.*#code=.*' <<<"$first")
has "$(curl -fs --noproxy '*' "$link")" /assets/console.js
has "$(curl -fs --noproxy '*' "${link%#*}auth/v1/console/sessions" -d "{\"code\": \"${link#*=}\"}")" '"token"'

echo '{"id": "z1", "name": "Zither strings, steel", "price": 12.5}' >"my file.jsonl"
second=$("$root/scripts/run" "my file.jsonl")
has "$second" "kill $pid"
has "$("$root/build/release/skua" find zither)" "Zither strings"

if refusal=$("$root/scripts/run" absent.jsonl 2>&1); then fail "a missing file was accepted"; fi
has "$refusal" "there is no file absent.jsonl"

follow "$second" kill
flock --timeout 60 "$SKUA_DATA/lock" true || fail "the server did not stop"
