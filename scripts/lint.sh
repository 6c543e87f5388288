#!/usr/bin/env bash
# Format, lints and types, and a Clang build with warnings as errors.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ergon
build="build-lint"

scripts/deps.sh build test bench lint
scripts/conda-tool.sh "$cache/ruff" ruff=0.16
scripts/conda-tool.sh "$cache/peers" papi

files() {
    git ls-files -z --cached --others --exclude-standard -- "$@"
}

echo "clang-format, shellcheck, ruff, mypy"
files '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format --dry-run --Werror
files '*.sh' '*.bash' .ci/run | xargs -0 shellcheck
"$cache/ruff/bin/ruff" check --quiet .
"$cache/ruff/bin/ruff" format --quiet --diff .
files '*.py' ':!tests' | xargs -0 mypy --no-error-summary

echo "prettier, eslint, tsc"
scripts/lint-page.sh

echo "rustfmt, Clippy, gfortran, and clang-tidy for C++"
bindings/lint.sh

echo "Clang, with warnings as errors"
cmake -S . -B "$build" -DCMAKE_C_COMPILER=clang -DERGON_WERROR=ON -DERGON_BUILD_TESTS=ON -DERGON_BUILD_BENCH=ON \
    -DERGON_PEERS="$cache/peers" -DERGON_SKIP_LIBTORCH=ON -DCMAKE_C_FLAGS_RELWITHDEBINFO="-O2 -DNDEBUG" >/dev/null
cmake --build "$build" --parallel "$(nproc)" >/dev/null
# What Clang built must also record.
ERGON_BUILD=$build /usr/bin/python3 -B -m pytest -q tests/scenarios/project/test_static.py

echo "clang-tidy"
# By default the analyser follows each function's paths so far that it takes six times as long.
shallower=(--extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg=max-nodes=15000)
# A file with no command of its own borrows a neighbour's, which may lack the public header.
files '*.c' | xargs -0 -n 4 -P "$(nproc)" clang-tidy -p "$build" --quiet --extra-arg="-I$PWD/include" \
    "${shallower[@]}" 2>&1 |
    sed '/warnings\? generated/d'
