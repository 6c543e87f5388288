"""Writes each target's seeds into DIRECTORY/TARGET. Those of `run` are the stored runs of tests/runs, and
one with stack samples.

A file findings/TARGET-NAME beside this one, an input that once failed, is a seed too.
"""

import struct
import sys
import tempfile
from pathlib import Path

import zstandard

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "scenarios"))
import forge  # noqa: E402

MARK = b"\n@@"
HEADER = struct.Struct("<4sIIHH")
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
RUN_COMMANDS = 21
MACHINES = 5

SETTINGS = [
    ["etask-clock, cs,cycles:u,L1-dcache-load-misses,PERF_COUNT_HW_INSTRUCTIONS,r01c2:kh,rbad,time"],
    ["ecpu/event=0xa8,umask=1,inv,name=lsd/u,cpu/mem-loads,ldlat=8/,msr/aperf/,cpu_atom/config=3/"],
    ["esched:sched_switch,mem:0x601040/8:w,power/energy-pkg/,mem-stores"],
    ["ecpu/event=1,name=a/,cycles,cpu-cycles,cpu/event=2,name=a/"],
    ["espr::UOPS_ISSUED:ANY:c=1,inst_retired.any_p:u"],
    ["ecycles,instructions,branches,branch-misses,cache-references,cache-misses,LLC-loads", "i4"],
    ["epage-faults", "gcycles,SQ_WAVES:device=1;TCC_HIT[0],sm__cycles_elapsed.avg,r3", "rsequence"],
    ["wPERF_COUNT_HW_CPU_CYCLES,0,-1;cs,11,0;cs,-1,0", "pcycles;faults", "sprocess"],
    ["n[1, 3, [8-12]]", "k0,4-7", "z1.5M", "a0.25", "d0,2-3", "m0x8f"],
]

COUNTS = """\
Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Name,VGPR_Count,\
Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp
1,1,"Agent 2",1,7,8,1024,"scale<float>(a, ""n"")",8,SQ_WAVES,1234,1717575960208020757,1717575960208021758
1,1,"Agent 2",1,7,8,1024,"scale<float>(a, ""n"")",8,BUSY,1.125,1717575960208020757,1717575960208021758
2,2,"Agent 2",1,7,8,64,_Z3sumv.kd,4,A,1.2E+3,1717575960208030757,1717575960208031001
"""
OLDER_COUNTS = "Correlation_Id,Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n6,2,3,k,A,11\n"
TRACE = "Agent_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp\n3,k,6,20,25\nGPU 0,j,5,10,12\n"
AGENTS = "Node_Id,Logical_Node_Id,Agent_Type,Cu_Count,Product_Name\n0,0,CPU,8,a\n3,2,GPU,104,b\n"
OPERATORS = """\
Device_id,Task ID,Stream ID,Op Name,OP Type,Task Start Time(us),Task Duration(us),Block Dim,Input Shapes,\
aic_total_cycles,aic_mac_ratio
0,1,2,layer1/mm,MatMul,1717575960208020.758\t,151.001,24,"15,2560;8",5043798,0.236
1,N/A,N/A,hcom_allGather,hcom,1717575960211020.759\t,15.000,N/A,N/A,N/A,N/A
"""

YAML = """\
output_directory: ~/runs/%hostname%-{pid}-%env{X}%-%arg1%-%r
output_format: [csv, pftrace]
shared: &shared {kernel_include_regex: "conv\\d+\\u00e9", sample_period: 2.5, hip_trace: true}
jobs:
  - pmc_groups: [[cycles, instructions], "branches SQ_WAVES"]
    pmc_group_interval: 4
    <<: *shared
  - pmc: [page-faults, "cpu/event=0xd1,umask=0x20/"]  # comment
    kernel_iteration_range: [1, "3-4", [8-12]]
    work_events: ["cs,0,-1"]
    ranks: [0, 4-7]
    max_size: 64M
    msprof_devices: [0, 1]
    msprof_metrics: PipeUtilization
    msprof_spans: step
    hooks: [mpi, openmp]
    strict: yes
"""
JSON = """{"$schema": "x", /* comment */ "jobs": [{"pmc": ["cs", "TCC_HIT[0]"], "seed": 3.0, "quiet": null,
"kernel_exclude_regex": "\\bx", "rotate": "sequence", "output_file": "%tag%"}]} // end"""
TEXT = "# comment\npmc: SQ_WAVES cycles:u\ngpu: 0\npmc : cs, faults\n"


def split_blocks(data):
    """Yields a kind and a payload for each block, and None and the bytes for what lies between."""
    while data:
        before, magic, _ = data.partition(b"ERGB")
        if before:
            yield None, before
        if not magic:
            return
        _, _, length, kind, _ = HEADER.unpack_from(data, len(before))
        start = len(before) + HEADER.size
        yield kind, data[start : start + length]
        data = data[start + length :]


def parts_of(data, raw=b"R", block=b"B"):
    """A file in the form that fuzz_run.c describes. Stored items are small enough to be one piece each."""
    if data.startswith(b"ERGT"):
        yield b"T" + data
        return
    for kind, payload in split_blocks(data):
        frame = payload.find(ZSTD_MAGIC, 0, 8)
        if kind is None:
            yield raw + payload
        elif frame < 0:
            yield block + bytes([kind]) + payload
        else:
            yield b"I" + bytes([kind])
            yield from parts_of(zstandard.decompress(payload[frame:]), b"r", b"b")


def flatten(run):
    files = [run] if run.is_file() else sorted(path for path in run.rglob("*") if path.is_file())
    parts = [b""]
    for file in files:
        parts += [b"F" + str(file).removeprefix(str(run)).encode(), *parts_of(file.read_bytes())]
    return MARK.join(parts)


def sampled_run():
    """Samples of each state, in spans, a phase and a pause, and of a process that never called ergon."""
    with tempfile.TemporaryDirectory() as directory:
        run = forge.Run(Path(directory, "run"))
        process, sampler = run.process(rank=0, size=1), run.stack_sampler()
        threads = [
            sampler.thread(process.pid, rank=0),
            sampler.thread(process.pid, 7, "worker", rank=0),
            sampler.thread(8, name="child", since_ns=forge.START_NS, rank=0),
        ]
        stacks = ["main@a.c:1;f@b.c:2", "main@a.c:3;f@b.c:2;[kernel]", "[broken stack];f@b.c:4", ""]
        for step in range(12):
            time_ns = process.now + 2 * forge.MS
            sampler.take(threads[step % 3], time_ns, stacks[step % 4], state=step % 4, repeats=step % 2)
            process.begin("step")
            process.span("work", 3 * forge.MS)
            process.end()
            if step % 5 == 4:
                process.phase(f"phase {step}")
                process.close_block()
                sampler.flush(time_ns)
        for paused, time_ms in (1, 5), (0, 9):
            process.entries.append((7, forge.fields(paused, forge.START_NS + time_ms * forge.MS, 0)))
        process.write()
        sampler.write()
        return flatten(run.directory)


def run_seeds():
    for flat in [*map(flatten, sorted(HERE.parent.glob("runs/*/*/run"))), sampled_run()]:
        yield from (bytes([command]) + flat for command in range(RUN_COMMANDS))


def event_seeds():
    for machine in range(MACHINES):
        yield from (bytes([machine, 0]) + MARK.join(map(str.encode, parts)) for parts in SETTINGS)


def input_seeds():
    for extension, text in enumerate([YAML, JSON, TEXT]):
        yield bytes([extension]) + text.encode()
        yield b"\3" + text.replace("\n", "\r\n").encode("utf-16")


def import_seeds():
    german = "sep=;\nTitle é\n\n" + COUNTS.replace(",", ";").replace("1.125", "1.001,125")
    folders = [
        {0: COUNTS.encode(), 2: AGENTS.encode()},
        {0: OLDER_COUNTS.encode(), 1: TRACE.encode(), 2: AGENTS.encode()},
        {4: COUNTS.encode(), 5: OLDER_COUNTS.encode(), 6: OLDER_COUNTS.encode()},
        {3: OPERATORS.encode("utf-8-sig")},
        {7: COUNTS.replace(",", "\t").encode("utf-16")},
        {0: german.encode("cp1252")},
    ]
    for folder in folders:
        files = MARK.join(bytes([name]) + content for name, content in folder.items())
        yield from (bytes([command]) + files for command in range(3))


def main(directory):
    makers = {"run": run_seeds, "events": event_seeds, "input": input_seeds, "import": import_seeds}
    for target, make in makers.items():
        findings = [path.read_bytes() for path in sorted(HERE.glob(f"findings/{target}-*"))]
        (directory / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate([*make(), *findings]):
            (directory / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
