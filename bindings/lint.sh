#!/usr/bin/env bash
# Lints the Rust, Fortran and C++ of the bindings, with their tests and benchmarks.
# scripts/lint.sh covers their Python and their C, the extension included.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
programs=tests/programs/bindings

lint_rust() {
    local checks=(--edition 2021 --emit metadata --out-dir "$scratch" -L "$scratch" -D warnings)
    local crate=(--crate-name ergon --crate-type lib bindings/rust/src/lib.rs)
    local users=(bindings/rust/build.rs bindings/rust/examples/*.rs "$programs"/*.rs bench/*.rs)
    rustfmt --check --edition 2021 --config-path bindings/rust bindings/rust/src/lib.rs "${users[@]}"
    # Not through Cargo, whose build script would need an installed library.
    export CLIPPY_CONF_DIR=$PWD/bindings/rust
    clippy-driver "${checks[@]}" "${crate[@]}" --cfg 'feature="disable"'
    clippy-driver "${checks[@]}" "${crate[@]}"
    for file in "${users[@]}"; do
        clippy-driver "${checks[@]}" --extern ergon "$file"
    done
}

lint_fortran() {
    for file in bindings/fortran/ergon.f90 bindings/fortran/heat.f90 "$programs"/*.f90; do
        gfortran -std=f2008 -pedantic -Wall -Wextra -Wimplicit-interface -Werror -ffree-line-length-110 \
            -J "$scratch" -c "$file" -o "$scratch/unused.o"
    done
}

lint_cpp() {
    local flags=("-I$PWD/include" -Wall -Wextra -pedantic -Werror)
    clang-format --dry-run --Werror include/ergon/*.hpp
    clang-tidy --quiet bindings/cpp/*.cpp "$programs"/tour.cpp bench/with_guards.cpp -- -std=c++11 "${flags[@]}"
    clang-tidy --quiet --checks=-misc-non-private-member-variables-in-classes "$programs"/tasks.cpp \
        -- -std=c++20 -DERGON_DISABLE "${flags[@]}"
    clang-tidy --quiet "$programs"/every_call.c -- -xc++ -std=c++20 -DERGON_DISABLE "${flags[@]}"
}

lint_rust
lint_fortran
lint_cpp 2>&1 | sed '/warnings\? generated/d'
