"""Writes runs from docs/format.md alone, with any times and readings that a test wants."""

import struct

MS = 1_000_000
START_NS = 1000 * MS
ENERGY, TRAFFIC, FREQUENCY, UTILISATION, MEMORY = range(5)
NOBODY, THREADS, DEVICE, NODE = range(4)
PROGRAM, EXCLUDED, SAMPLER, ARCHIVER, STACK_SAMPLER = range(5)
RUNNING, BLOCKED, RUNNABLE, LOST = range(4)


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


def sized(kind, *values, ticks=None):
    """A record that carries its length. With `ticks` it ends a stretch."""
    body = fields(*values)
    return (typed(22) if ticks is None else typed(23, ticks)) + fields(kind, len(body)) + body


def begin(ticks, unit):
    """In the shortest form that holds it, as the probe writes it. So is an end."""
    if ticks < 1 << 19 and unit < 1 << 12:
        return (1 | unit << 1 | ticks << 13).to_bytes(4, "little")
    if ticks < 1 << 25 and unit < 1 << 20:
        return (0b100 | unit << 3 | ticks << 23).to_bytes(6, "little")
    return typed(1, ticks, unit)


def end(ticks):
    if ticks < 1 << 13:
        return (0b010 | ticks << 3).to_bytes(2, "little")
    return (0b110 | ticks << 3).to_bytes(4, "little") if ticks < 1 << 29 else typed(2, ticks)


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
        self.entries += [] if role in (SAMPLER, STACK_SAMPLER) else [(8, fields("app"))]
        self.lead_ns = self.merged_ns = 0
        self.units = {}
        self.paths = {}
        self.slots = []
        self.open = []
        self.current_phase = 0
        self.blocks = []
        self.block_start = (start_ns, 0, [])
        self.records = []
        self.dispatches = []
        self.readings = []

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

    def ticks(self):
        ticks, self.recorded_ns = self.now - self.recorded_ns, self.now
        return ticks

    def timed(self, kind, *more):
        self.records.append(typed(kind, self.ticks(), *more))

    def begin(self, name):
        self.open.append(self.unit(name))
        self.records.append(begin(self.ticks(), self.unit(name)))

    def end(self):
        del self.open[-1:]
        self.records.append(end(self.ticks()))

    def span(self, name, length_ns):
        self.begin(name)
        self.now += length_ns
        self.end()

    def pause(self, length_ns):
        self.timed(3)
        self.now += length_ns
        self.timed(5)

    def pause_process(self, length_ns):
        """As ergon_pause() and ergon_resume() record it."""
        listed = [entry for entry in self.entries if entry[0] == 7]
        changes = [(1, self.now), (0, self.now + length_ns)]
        self.pause(length_ns)
        if len(listed) < 256:
            self.entries += [(7, fields(*change, 0)) for change in changes]
            return
        self.merged_ns += length_ns
        self.entries = [entry for entry in self.entries if entry not in listed[256:]]
        self.entries.append((7, fields(0, self.now, self.merged_ns)))
        self.records += [sized(24, *change) for change in changes]

    def phase(self, name):
        self.current_phase = self.unit(name)
        self.records.append(typed(15, self.current_phase))

    def counter(self, name):
        """An event of the thread's. Add it before any record."""
        self.slots.append(fields(0, 0, 0, self.event(name), 0))

    def counted(self, *increases):
        """Of each counter, in the stretch that the next timed record ends."""
        self.records.append(typed(8, (1 << len(increases)) - 1, *increases))

    def async_begin(self, name):
        self.records.append(sized(10, self.path(name), self.now))

    def async_end(self, name, start_ns):
        self.records.append(sized(11, self.path(name), start_ns, self.pid, 1, self.now - start_ns, 0))

    def close_block(self):
        """The next starts at the last timed record."""
        self.blocks.append(self.spans_block(self.pid, self.records, self.recorded_ns))
        self.block_start = (self.recorded_ns, self.current_phase, list(self.open))
        self.records = []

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
        self.dispatches.append(sized(17, *head, mask, *(count for _, count in counted)))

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
        self.readings.append(block(15, fields(len(self.readings), time_ns, *readings)))

    def spans_block(self, tid, records, closed_ns=0):
        number, (start, phase, spans) = (
            (len(self.blocks), self.block_start) if tid else (0, (self.start_ns, 0, []))
        )
        slots = self.slots if tid else []
        head = struct.pack("<QQQ", number, closed_ns, closed_ns)
        prologue = fields(
            tid, number, "main", start, start, start, 1 << 32, 0 if number else self.lead_ns, 0, phase
        )
        prologue += fields(len(slots)) + b"".join(slots) + fields(len(spans), *(4 * unit for unit in spans))
        return block(1, head + prologue + b"".join(records))

    def write(self, ending=1, status=0):
        """With no `ending` it was killed."""
        spans = []
        if self.records or self.blocks:
            self.timed(6)
            spans = [*self.blocks, self.spans_block(self.pid, self.records)]
            (self.directory / "0-0.seg").write_bytes(b"".join(spans))
        if self.dispatches:
            (self.directory / "1-0.seg").write_bytes(self.spans_block(0, self.dispatches))
        if self.readings:
            (self.directory / "0-0.seg").write_bytes(b"".join(self.readings))
        blocks = len(spans) + bool(self.dispatches)
        last = [] if ending is None else [(10, fields(ending, status, self.now, blocks))]
        (self.directory / "meta").write_bytes(b"".join(block(*entry) for entry in self.entries + last))


class StackSampler(Process):
    """A frame is written as "function", or "function@file:line"; and a stack as frames joined by ";"."""

    def __init__(self, *place):
        super().__init__(*place, role=STACK_SAMPLER)
        self.tables = [{"": 0}, {}, {}, {}]
        self.samples = []
        self.frame("[too many stacks]")

    def intern(self, part, key, encode):
        table = self.tables[part]
        if key not in table:
            number = len(table) + (part > 0)
            table[key] = number
            self.entries.append((30, fields(part, number, *encode(number))))
        return table[key]

    def text(self, text):
        return self.intern(0, text, lambda _: [text])

    def frame(self, spelling):
        function, _, place = spelling.partition("@")
        file, _, line = place.partition(":")
        kind = {"[kernel]": 4, "[broken stack]": 5, "[too many stacks]": 6}.get(function, 0)
        about = [kind, self.text(function), self.text(file), int(line or 0), self.text("app"), 0]
        return self.intern(1, spelling, lambda _: about)

    def stack(self, spelling):
        if not spelling:
            return 0
        callers, _, last = spelling.rpartition(";")
        caller, frame = self.stack(callers), self.frame(last)
        return self.intern(2, spelling, lambda number: [number - 1 - caller, frame])

    def thread(self, pid, tid=None, name="main", since_ns=0, rank=None, in_pass=0, parent=0):
        place = 0 if rank is None else rank + 1
        about = (pid, tid or pid, 0, since_ns, place, in_pass, self.text(name), self.text("app"), parent)
        return self.intern(3, about, lambda _: about)

    def ancestors(self, *pids):
        """The oldest first. Returns the `parent` of a thread below them."""
        parent = 0
        for pid in pids:
            about = (pid, 0, 0, 0, 0, 0, 0, 0, parent)
            parent = self.intern(3, about, lambda _, about=about: about)
        return parent

    def take(self, thread, time_ns, stack, weight_ns=MS, state=RUNNING, repeats=0):
        self.samples.append((thread, self.stack(stack), time_ns, weight_ns, state, repeats))
        self.now = max(self.now, time_ns + 1)

    def flush(self, complete_ns):
        contents = fields(len(self.readings), complete_ns, len(self.tables[3]), len(self.tables[2]))
        last_ns = complete_ns
        for thread, stack, time_ns, weight_ns, state, repeats in self.samples:
            step = 2 * (time_ns - last_ns) if time_ns >= last_ns else 2 * (last_ns - time_ns) - 1
            contents += fields(state | 8 | 16, thread, stack, step, weight_ns, repeats)
            last_ns = time_ns
        self.readings.append(block(32, contents))
        self.samples = []

    def write(self, ending=1, status=0):
        self.flush(self.now)
        super().write(ending, status)


class Run:
    def __init__(self, directory):
        self.directory = directory
        self.next_pid = 4_200_000  # above any real one
        directory.mkdir()
        (directory / "ergon-run").write_text("ergon run format 2\nid 0x1\ncreated_ns 5\ncreator_pid 7\n")

    def process(self, host="a", **more):
        self.next_pid += 1
        return Process(self.directory, host, self.next_pid, **more)

    def stack_sampler(self, host="a"):
        self.next_pid += 1
        return StackSampler(self.directory, host, self.next_pid)
