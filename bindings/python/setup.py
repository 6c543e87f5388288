"""The part of the build that pyproject.toml cannot describe to setuptools before version 74."""

from glob import glob

from setuptools import Extension, setup

sources, headers = sorted(glob("src/ergon/*.c")), sorted(glob("src/ergon/*.h"))
setup(ext_modules=[Extension("ergon._core", sources, depends=headers, libraries=["dl"])])
