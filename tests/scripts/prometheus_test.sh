#!/bin/bash
# Has promtool check a busy server's metrics, and the example rules.
# shellcheck source=scripts/lib/common.sh
source "$(dirname "$0")/../../scripts/lib/common.sh"

exec {announcement}< <(exec "$SKUA_PROGRAM" serve --ephemeral 2>/dev/null)
read -r SKUA_URL SKUA_TOKEN pid < <(head -1 <&"$announcement" | jq -r '"\(.url) \(.token) \(.pid)"')
trap 'kill "$pid"' EXIT
export SKUA_URL SKUA_TOKEN
"$SKUA_PROGRAM" import "$root/sample/categories.jsonl" --type category >/dev/null
"$SKUA_PROGRAM" find milk >/dev/null
"$SKUA_PROGRAM" jobs run quality.check >/dev/null
metrics=$(curl --silent --fail --noproxy '*' -H "Authorization: Bearer $SKUA_TOKEN" "$SKUA_URL/metrics")
"$promtool" check metrics <<<"$metrics"

rules=$root/config/prometheus-rules.yaml
"$promtool" check rules --lint-fatal "$rules"
"$promtool" test rules "$root/tests/scripts/prometheus_rules_test.yaml"
while read -r name; do
  grep -q "^${name}[{ ]" <<<"$metrics" || fail "a rule reads $name, which the server does not give"
done < <(grep -o 'skua_[a-z_]*' "$rules")
while read -r name; do
  grep -q "\`${name}[\`{]" "$root/docs/monitoring.md" || fail "docs/monitoring.md does not list $name"
done < <(awk '$2 == "TYPE" { print $3 }' <<<"$metrics")
