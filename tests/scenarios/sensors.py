"""Builds sysfs trees of sensors, for ERGON_SYSFS_ROOT."""

from pathlib import Path

RAPL_RANGE_UJ = 262_143_328_850
PERF_TYPE_SOFTWARE = 1


class Value:
    """A file that holds one number."""

    def __init__(self, path, value=0, unit=""):
        self.path = path
        self.unit = unit
        path.parent.mkdir(parents=True, exist_ok=True)
        self.set(value)

    def set(self, value):
        """Replaces the file at once."""
        fresh = self.path.with_name(f".{self.path.name}")
        fresh.write_text(f"{value}{self.unit}\n")
        fresh.replace(self.path)

    def command(self, value):
        """The shell command that rewrites it in place."""
        return f"echo '{value}{self.unit}' > '{self.path}'"


class Sysfs:
    """A machine with no sensors until they are added. Pass `env=sysfs.env` to ergon."""

    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {"ERGON_SYSFS_ROOT": str(self.root)}

    def file(self, path, value=0, unit=""):
        return Value(self.root / path, value, unit)

    def zone(self, number, name, energy_uj=0, range_uj=RAPL_RANGE_UJ, control="intel-rapl"):
        """A powercap zone, numbered as "0" or "0:1", and linked as the kernel does. Returns its energy_uj."""
        steps = str(number).split(":")
        nested = [":".join([control, *steps[: depth + 1]]) for depth in range(len(steps))]
        directory = Path("devices/virtual/powercap", control, *nested)
        self.file(directory / "name", name)
        self.file(directory / "max_energy_range_uj", range_uj)
        self.link(f"class/powercap/{control}", directory.parents[len(steps) - 1])
        self.link(f"class/powercap/{nested[-1]}", directory)
        return self.file(directory / "energy_uj", energy_uj)

    def two_sockets(self):
        """Returns the counters of a usual server, by the part that ergon calls each."""
        counters = {}
        for package in range(2):
            counters[f"package-{package}"] = self.zone(package, f"package-{package}")
            counters[f"core-{package}"] = self.zone(f"{package}:0", "core")
            counters[f"dram-{package}"] = self.zone(f"{package}:1", "dram")
        return counters

    def hwmon(self, number, name, labels, pci_address=None):
        """A chip with an energy input, in microjoules, for each label, which may be None. Returns them."""
        directory = f"class/hwmon/hwmon{number}"
        self.file(f"{directory}/name", name)
        if pci_address:
            self.link(f"{directory}/device", f"devices/pci0000:00/{pci_address}")
        for index, label in enumerate(labels, 1):
            if label:
                self.file(f"{directory}/energy{index}_label", label)
        return [self.file(f"{directory}/energy{index + 1}_input") for index in range(len(labels))]

    def cray(self, *names):
        """pm_counters such as "energy" and "accel0_energy", in joules. Returns them by name."""
        self.file("cray/pm_counters/freshness", 1)
        self.file("cray/pm_counters/raw_scan_hz", 10)
        return {name: self.file(f"cray/pm_counters/{name}", 0, " J 1700000000000000 us") for name in names}

    def power_pmu(self, watts, cpumask="0"):
        """The perf power PMU, played by the software PMU's cpu-clock. `watts` maps events to their power."""
        directory = "bus/event_source/devices/power"
        self.file(f"{directory}/type", PERF_TYPE_SOFTWARE)
        self.file(f"{directory}/cpumask", cpumask)
        self.file(f"{directory}/format/event", "config:0-7")
        for event, power in watts.items():
            self.file(f"{directory}/events/{event}", "event=0x00")
            self.file(f"{directory}/events/{event}.scale", power * 1e-9)
            self.file(f"{directory}/events/{event}.unit", "Joules")

    def infiniband(self, device="mlx5_0", port=1):
        """Returns the counters of 4-byte words received and sent."""
        directory = f"class/infiniband/{device}/ports/{port}/counters"
        return self.file(f"{directory}/port_rcv_data"), self.file(f"{directory}/port_xmit_data")

    def interface(self, name, physical=True):
        """Returns the counters of bytes received and sent."""
        if physical:
            self.link(f"class/net/{name}/device", f"devices/pci0000:00/{name}")
        directory = f"class/net/{name}/statistics"
        return self.file(f"{directory}/rx_bytes"), self.file(f"{directory}/tx_bytes")

    def cpu_frequency(self, policy, khz):
        return self.file(f"devices/system/cpu/cpufreq/policy{policy}/scaling_cur_freq", khz)

    def link(self, path, target):
        (self.root / target).mkdir(parents=True, exist_ok=True)
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        if not (self.root / path).is_symlink():
            (self.root / path).symlink_to(self.root / target)
