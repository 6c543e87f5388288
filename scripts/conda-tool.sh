#!/usr/bin/env bash
# conda-tool.sh PREFIX PACKAGE [OPTION]...: installs a conda-forge package that Debian lacks, unless it is there already.
set -euo pipefail
prefix=$1
package=$2

compgen -G "$prefix/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null && exit 0
for installer in micromamba mamba conda; do
    command -v "$installer" >/dev/null &&
        exec "$installer" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge \
            "${@:3}" "$package" >/dev/null
done
echo "$package comes from conda-forge, which needs micromamba, mamba or conda on the PATH" >&2
exit 1
