"""Prints a run as a table with a column for each metric. It needs pandas."""

import sys

import ergon.report


def main() -> None:
    report = ergon.report.load(sys.argv[1] if len(sys.argv) > 1 else None)
    for warning in report.warnings:
        print(warning, file=sys.stderr)
    print(report.to_pandas().pivot(index="unit", columns="metric", values="total").to_string())


if __name__ == "__main__":
    main()
