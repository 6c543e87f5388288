# What a build needs, for a machine with no root. docs/install.md has the commands.
name: ergon
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - binutils
  - cmake >=3.20
  - make
  - jansson
  - yaml
  - icu
  - elfutils
  - libsqlite
  - zlib
  - zstd
  - pcre2
  - libcxxabi
  # The rest is for `make test`.
  - cxx-compiler
  - pkg-config
  - cmocka
  - pytest
  - zstandard
