"""The part of the build that pyproject.toml cannot describe to setuptools before version 74."""

from setuptools import Extension, setup

setup(ext_modules=[Extension("ergon._core", ["src/ergon/_core.c"], libraries=["dl"])])
