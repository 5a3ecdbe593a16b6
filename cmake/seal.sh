#!/usr/bin/env bash
# Links our archives and their dependencies into one, of which only namespace tfreplay can be seen.
# TensorFlow exports its own protobuf, gRPC, RE2 and zstd under the same names as ours.
# Usage: seal.sh OUTPUT.a COMPILER OUR_ARCHIVES... -- LINKER_FLAGS...
set -euo pipefail

output=$1 compiler=$2
shift 2
ours=()
while [[ $1 != -- ]]; do
  ours+=("$1")
  shift
done
shift

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
object=$work/tfreplay.o
# Without groups, no copy of a template in the user's program can take the place of one of ours.
"$compiler" -r -nostdlib -static -o "$object" -Wl,--force-group-allocation \
  -Wl,--whole-archive "${ours[@]}" -Wl,--no-whole-archive -Wl,--start-group "$@" -Wl,--end-group

# A unique symbol cannot be made local, so it is renamed.
nm --defined-only "$object" | awk '$2 == "u" { print $3, "tfreplay_" $3 }' >"$work/renamed"
objcopy --redefine-syms="$work/renamed" --strip-debug --wildcard \
  --keep-global-symbol='_ZN8tfreplay*' --keep-global-symbol='_ZNK8tfreplay*' \
  --keep-global-symbol='_ZT[VIS]N8tfreplay*' "$object"
rm -f "$output"
ar rcs "$output" "$object"
