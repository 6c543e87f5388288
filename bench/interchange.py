"""How fast, and in how much memory, rocprofv3's files are imported and exported."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from measure import Bench, Result, cost

DISPATCHES = 1_000_000
HEADER = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
START_NS = 3_200_098_838_431_081
SCHEMA = Path(__file__).resolve().parents[1] / "tests/fixtures/rocpd.sql"

# The same dispatches and counts as in the CSV file.
ROWS = f"""
    INSERT INTO rocpd_info_node (hostname) VALUES ('node');
    INSERT INTO rocpd_info_process (pid) VALUES (7);
    INSERT INTO rocpd_info_pmc (id, name) VALUES (0, 'A'), (1, 'B'), (2, 'C'), (3, 'D');
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {DISPATCHES})
    INSERT INTO rocpd_event (id, stack_id) SELECT n, n FROM numbers;
    INSERT INTO rocpd_info_kernel_symbol (id, display_name)
    SELECT id % 7, 'k' || (id % 7) || '(float*)' FROM rocpd_event WHERE id <= 7;
    INSERT INTO rocpd_kernel_dispatch (event_id, dispatch_id, kernel_id, start, "end")
    SELECT id, id, id % 7, {START_NS} + 1001 * id, {START_NS} + 1001 * id + 9 FROM rocpd_event;
    INSERT INTO rocpd_pmc_event (event_id, pmc_id, value)
    SELECT id, id % 2 * 2 + column1, id % 999 FROM rocpd_event CROSS JOIN (VALUES (0), (1));
"""


def write_database(path: Path) -> None:
    schema = SCHEMA.read_text().replace("{uuid}", "").replace("{guid}", "0" * 36)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(schema + ROWS)


def timed(bench: Bench, *arguments: str) -> str:
    seconds, mib = cost([bench.binary, *arguments], bench.scratch)
    return f"{seconds:.1f} s, {mib:.0f} MiB"


def import_and_export(bench: Bench) -> Iterator[Result]:
    with (bench.scratch / "counters.csv").open("w") as file:
        file.write(HEADER)
        for n in range(1, DISPATCHES + 1):
            start_ns = START_NS + 1001 * n
            times = f"{start_ns},{start_ns + 9}"
            for counter in ("AB", "CD")[n % 2]:
                file.write(f'{n},"Agent 1","k{n % 7}(float*)","{counter}",{n % 999}.000000,{times}\n')
    yield Result("import of 2 million rows", timed(bench, "import", "-o", "imported", "counters.csv"))
    yield Result(
        "their export", timed(bench, "export", "imported", "--format", "rocprof-csv", "-o", "exported")
    )
    assert (bench.scratch / "exported/kernel_trace.csv").exists()
    write_database(bench.scratch / "results.db")
    yield Result("import of the same as a database", timed(bench, "import", "-o", "database", "results.db"))
    if bench.report("database")["rows"] != bench.report("imported")["rows"]:
        raise RuntimeError("the database and the CSV file give different reports")
