#!/usr/bin/env bash
# Format, lints and types of the HTML report's JavaScript. Debian 12's eslint is too old to parse it.
set -euo pipefail
cd "$(dirname "$0")/../src/output/html/page"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ergon
packages=(eslint@9.39.5 @eslint/js@9.39.5 prettier@3.6.2 typescript@5.9.3)

if ! command -v npm >/dev/null; then
    ../../../../scripts/conda-tool.sh "$cache/nodejs" nodejs=22
    PATH=$cache/nodejs/bin:$PATH
fi
if [ "$(cat "$cache/js/installed" 2>/dev/null)" != "${packages[*]}" ]; then
    npm install --loglevel=error --no-audit --no-fund --ignore-scripts --save-exact --prefix "$cache/js" \
        "${packages[@]}" >/dev/null
    echo "${packages[*]}" >"$cache/js/installed"
fi

"$cache/js/node_modules/.bin/prettier" --log-level warn --print-width 110 --check ./*.{js,cjs,ts}
NODE_PATH=$cache/js/node_modules "$cache/js/node_modules/.bin/eslint" --max-warnings 0 .
"$cache/js/node_modules/.bin/tsc" --project .
