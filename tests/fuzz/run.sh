#!/usr/bin/env bash
# Builds the libFuzzer targets, with ASan and UBSan, and runs them.
#
#   run.sh                      a short pass from a fixed seed
#   run.sh SECONDS [TARGET]...  that long for each target; the corpus is kept for the next time
#
# An input that fails is left in build-fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/../.."
top=$PWD/build-fuzz
declare -A short_runs=([run]=300 [events]=3000 [input]=6000 [import]=600)

seconds=${1:-}
if [[ ! $seconds =~ ^([1-9][0-9]*)?$ ]]; then
    echo "usage: $0 [SECONDS [TARGET]...], where a target is one of: ${!short_runs[*]}" >&2
    exit 2
fi
targets=("${@:2}")
[ ${#targets[@]} -gt 0 ] || targets=(run events input import)

# Optimising takes longer than the whole short pass.
level=O0
[ -z "$seconds" ] || level=O1
build=$top/$level
cmake -S . -B "$build" -DCMAKE_C_COMPILER=clang -DERGON_BUILD_TESTS=ON -DERGON_BUILD_EXAMPLES=OFF \
    -DERGON_FUZZ=ON -DERGON_SANITIZE=ON -DCMAKE_BUILD_TYPE=Fuzz \
    -DCMAKE_C_FLAGS_FUZZ="-$level -gline-tables-only -fsanitize=fuzzer-no-link" >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target "${targets[@]/#/fuzz_}" >/dev/null

# The targets write files for each input, which is much faster in memory.
scratch=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-/usr/bin/python3}" -B tests/fuzz/seeds.py "$scratch/seeds"

for target in "${targets[@]}"; do
    corpus=$scratch/corpus/$target
    limits=(-seed=1 -runs="${short_runs[$target]}")
    if [ "$seconds" ]; then
        corpus=$top/corpus/$target
        limits=(-max_total_time="$seconds")
    fi
    mkdir -p "$corpus" "$top/findings"
    log=$top/$target.log
    if ! TMPDIR=$scratch UBSAN_OPTIONS=print_stacktrace=1 "$build/bin/fuzz_$target" "${limits[@]}" \
        -timeout=60 -max_len=32768 -close_fd_mask=2 -print_funcs=0 \
        -artifact_prefix="$top/findings/$target-" "$corpus" "$scratch/seeds/$target" 2>"$log"; then
        grep -av '^#[0-9]' "$log" | tail -n 80 >&2
        echo "To repeat it: $build/bin/fuzz_$target FILE" >&2
        exit 1
    fi
    printf "%s: " "$target"
    awk '$2 == "DONE" { print "no finding in", substr($1, 2), "inputs;", $4, "edges" }' "$log"
done
