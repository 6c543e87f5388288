"""Records tests/programs/cuda/cuda_drive.c, on a GPU or on the stand-in."""

import functools
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, SOURCE

PROGRAMS = BUILD / "tests" / "programs" / "cuda"
DRIVE = PROGRAMS / "cuda_drive"
KERNELS = SOURCE / "tests" / "programs" / "cuda" / "kernels.cu"
STAND_IN_CUPTI = PROGRAMS / "cupti" / "libcupti.so.13"
STAND_IN_CUPTI_12 = PROGRAMS / "cupti-12" / "libcupti.so.12"
STAND_IN = {"LD_LIBRARY_PATH": PROGRAMS / "driver", "ERGON_CUPTI_LIBRARY": STAND_IN_CUPTI}

THREADS = "smsp__threads_launched.sum"
BLOCKS = "sm__ctas_launched.sum"
WARPS = "smsp__warps_launched.sum"
THROUGHPUT = "sm__throughput.avg.pct_of_peak_sustained_elapsed"


@functools.cache
def gpu_uuid():
    """The first GPU's UUID, as nvidia-smi gives it; or a skip."""
    if not shutil.which("nvidia-smi"):
        pytest.skip("needs an NVIDIA GPU")
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True)
    if not answer.stdout.startswith("GPU-"):
        pytest.skip("needs an NVIDIA GPU")
    return answer.stdout.split()[0]


@functools.cache
def compile_kernels(output, *flags):
    gpu_uuid()
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    if not Path(nvcc).exists():
        pytest.skip("needs nvcc")
    subprocess.run([nvcc, "-arch=native", *flags, "-o", output, KERNELS], check=True)
    return output


class Cuda:
    """ergon, with the variables that choose a driver."""

    def __init__(self, ergon, variables):
        self.ergon = ergon
        self.variables = variables

    def command(self, script, *options):
        return [self.ergon.binary, "run", "-q", "-o", "run", *options, "--", DRIVE, *script.split()]

    def record(self, script, *options, **variables):
        result = self.ergon.execute(*self.command(script, *options), env=self.variables | variables)
        assert (result.returncode, result.stderr) == (0, "")
        return result

    def profile(self, script, *options, by="unit", **variables):
        self.record(script, *(options or ("-e", "time")), **variables)
        return self.ergon.report("--by", by)

    def count(self, script, *options, **more):
        """As profile(), with a skip on a GPU whose counters are not ours to read."""
        report = self.profile(script, *options, **more)
        if report.warned("cupti-not-permitted"):
            pytest.skip("this user may not read the GPU's counters")
        return report


def counted(report, kernel, metric):
    """The launches that were counted, and their least and greatest count."""
    row = report[kernel, metric]
    return row["measured"], row["min"], row["max"]
