"""Writes runs from docs/format.md alone, with any times and readings that a test wants."""

import struct

MS = 1_000_000
START_NS = 1000 * MS
ENERGY, TRAFFIC, FREQUENCY, UTILISATION, MEMORY = range(5)
NOBODY, THREADS, DEVICE, NODE = range(4)
PROGRAM, EXCLUDED, SAMPLER = range(3)


def crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


CRC_TABLE = [crc_of_byte(byte) for byte in range(256)]


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ CRC_TABLE[(crc ^ byte) & 255]
    return crc ^ 0xFFFFFFFF


def fields(*values):
    out = bytearray()
    for value in values:
        if isinstance(value, str):
            out += value.encode() + b"\0"
            continue
        while value >= 128:
            out.append(value & 127 | 128)
            value >>= 7
        out.append(value)
    return bytes(out)


def block(kind, payload):
    checked = struct.pack("<IHH", len(payload), kind, 0) + payload
    return b"ERGB" + struct.pack("<I", crc32c(checked)) + checked


def typed(kind, *values):
    return bytes([kind << 3]) + fields(*values)


class Process:
    """A process with one thread. A tick is a nanosecond, and `now` is how far the thread has got."""

    def __init__(self, directory, host, pid, rank=None, size=0, role=PROGRAM, start_ns=START_NS):
        self.directory = directory / f"host-{host}" / str(pid)
        self.directory.mkdir(parents=True)
        self.pid = pid
        self.start_ns = self.now = self.recorded_ns = start_ns
        place = 0 if rank is None else rank + 1
        self.entries = [
            (2, fields(pid, 1, place, start_ns, start_ns, 0, host, "x86_64", "app", "0", size, role))
        ]
        self.entries += [] if role == SAMPLER else [(8, fields("app"))]
        self.lead_ns = 0
        self.units = {}
        self.paths = {}
        self.records = []
        self.dispatches = []
        self.samples = []

    def started_up(self, length_ns, cpu_ns):
        """What it did before its first record."""
        self.lead_ns = length_ns
        self.entries.append((23, fields(cpu_ns)))

    def unit(self, name):
        if name not in self.units:
            self.units[name] = len(self.units) + 1
            self.entries.append((4, fields(self.units[name], name)))
        return self.units[name]

    def path(self, *names):
        if names and names not in self.paths:
            parent = self.path(*names[:-1])
            self.paths[names] = len(self.paths) + 1
            self.entries.append((5, fields(self.paths[names], parent, self.unit(names[-1]))))
        return self.paths.get(names, 0)

    def timed(self, kind, *more):
        self.records.append(typed(kind, self.now - self.recorded_ns, *more))
        self.recorded_ns = self.now

    def begin(self, name):
        self.timed(1, self.unit(name))

    def end(self):
        self.timed(2)

    def span(self, name, length_ns):
        self.begin(name)
        self.now += length_ns
        self.end()

    def pause(self, length_ns):
        self.timed(3)
        self.now += length_ns
        self.timed(5)

    def phase(self, name):
        self.records.append(typed(15, self.unit(name)))

    def device(self, number, uuid):
        self.entries.append((16, fields(number + 1, number, 0, 1, 4, 32, 1000, "cuda", "GPU", "", uuid)))

    def event(self, name, groups=0, decimals=0):
        """A counter of the devices. Returns its index."""
        index = sum(kind == 3 for kind, _ in self.entries)
        self.entries.append((3, fields(index, 1, 0, name, "", "", groups, 0, 0, "", decimals)))
        return index

    def dispatch(self, device, names, start_ns, length_ns, counts=None):
        """Each has a draw of its own."""
        number = len(self.dispatches) + 1
        counted = sorted((counts or {}).items())
        head = (self.path(*names), self.pid, 0, device + 1, 0, number, 1, start_ns, length_ns, number, 0)
        mask = sum(1 << index for index, _ in counted)
        self.dispatches.append(typed(17, *head, mask, *(count for _, count in counted)))

    def channel(self, part, quantity=ENERGY, consumers=THREADS, in_total=True, refresh_ns=0, uuid=""):
        number = sum(kind == 14 for kind, _ in self.entries)
        name = ["energy", "sent", "clock", "utilisation", "memory"][quantity]
        about = fields(number, quantity, consumers, in_total, refresh_ns, "test", part, name, uuid, "")
        self.entries.append((14, about))
        return number

    def sample(self, time_ns, values, follows_gap=False):
        readings = [
            field for channel, value in values.items() for field in (2 * channel + follows_gap, value)
        ]
        self.samples.append(block(15, fields(len(self.samples), time_ns, *readings)))

    def spans_block(self, tid, records):
        head = struct.pack("<QQQ", 0, 0, 0)
        start = self.start_ns
        return block(
            1,
            head
            + fields(tid, 0, "main", start, start, start, 1 << 32, self.lead_ns, 0, 0, 0, 0)
            + b"".join(records),
        )

    def write(self, ending=1, status=0):
        """With no `ending` it was killed."""
        if self.records:
            self.timed(6)
            (self.directory / "0-0.seg").write_bytes(self.spans_block(self.pid, self.records))
        if self.dispatches:
            (self.directory / "1-0.seg").write_bytes(self.spans_block(0, self.dispatches))
        if self.samples:
            (self.directory / "0-0.seg").write_bytes(b"".join(self.samples))
        blocks = bool(self.records) + bool(self.dispatches)
        last = [] if ending is None else [(10, fields(ending, status, self.now, blocks))]
        (self.directory / "meta").write_bytes(b"".join(block(*entry) for entry in self.entries + last))


class Run:
    def __init__(self, directory):
        self.directory = directory
        self.next_pid = 4_200_000  # above any real one
        directory.mkdir()
        (directory / "ergon-run").write_text("ergon run format 1\nid 0x1\ncreated_ns 5\ncreator_pid 7\n")

    def process(self, host="a", **more):
        self.next_pid += 1
        return Process(self.directory, host, self.next_pid, **more)
