"""ergon export --format html, as a browser shows it."""

import os
import re

import pytest
from browser import Page, start_chromium
from forge import BLOCKED, FREQUENCY, LOST, MS, NOBODY, SAMPLER, START_NS, Run
from sensors import Sysfs

MIB = 1 << 20


@pytest.fixture(scope="module")
def chromium():
    driver = start_chromium()
    yield driver
    driver.quit()


@pytest.fixture
def run(ergon):
    return Run(ergon.directory / "run")


def export(ergon):
    result = ergon("export", "run", "--format", "html", "-o", "report.html")
    assert result.returncode == 0, result.stderr
    return ergon.directory / "report.html"


@pytest.fixture
def show(ergon, chromium):
    """Exports the run and opens it. Whatever the test then does, the page must stay quiet."""
    pages = []

    def opened(**screen):
        if pages:
            pages[-1].assert_quiet()
        pages.append(Page(chromium, export(ergon), **screen))
        return pages[-1]

    yield opened
    if pages:
        pages[-1].assert_quiet()


def number(text):
    return None if text is None else float(text)


def solver(run, **place):
    """For 1 s: step calls solve for 600 ms, which calls dot for 200, and then exchange for 300."""
    process = run.process(**place)
    for _ in range(10):
        process.begin("step")
        process.begin("solve")
        process.span("dot", 20 * MS)
        process.now += 40 * MS
        process.end()
        process.span("exchange", 30 * MS)
        process.now += 10 * MS
        process.end()
    process.write()


def sample_power(run, watts, host="a"):
    """A reading each 100 ms. None is a time that was not measured."""
    sampler = run.process(host, role=SAMPLER)
    package = sampler.channel("package-0")
    clock = sampler.channel("cpu", FREQUENCY, NOBODY, in_total=False)
    total_uj = 0
    for step, power in enumerate([0, *watts]):
        total_uj += (power or 0) * 100_000
        sampler.sample(START_NS + step * 100 * MS, {package: total_uj, clock: 2_500_000}, power is None)
    sampler.write()


def test_figures_equal_the_json_reports(ergon, show):
    ergon.record("repeat:40 [ b:outer touch:3 b:inner touch:5 sleep:2000 e:inner e:outer ] b:once e:once")
    report, paths, page = ergon.report(), ergon.report("--by", "path"), show()
    for metric in ("page-faults", "time"):
        page.choose("#metric", metric)
        table = page.table()
        assert set(table) == {"outer", "inner", "once", "[outside]", "[all]"}
        for unit, cells in table.items():
            assert [number(cells[k]) for k in ("total", "self")] == [
                report[unit, metric][k] for k in ("total", "self")
            ]
        widths = {name: value for name, value, _ in page.frames()}
        assert widths["[all]"] == paths["[all]", metric]["total"]
        assert widths["inner"] == paths["outer;inner", metric]["total"]
    assert {unit: number(table[unit]["calls"]) for unit in report.calls} == report.calls
    for row in report.document["percentiles"]:
        assert all(number(table[row["unit"]][name]) == row[name] for name in ("p50", "p90", "p99"))
    assert "drive repeat:40 '['" in page.text("h1")
    assert os.uname().nodename in page.text("#facts") and os.uname().machine in page.text("#facts")


def test_estimates_have_marks_and_error_bars(perf, show):
    work = "repeat:200 [ b:work touch:1 e:work b:work touch:9 e:work b:work touch:4 e:work ]"
    perf.record(work, events=None, options=["-g", "page-faults", "-g", "context-switches", "--interval", "1"])
    row, page = perf.report()["work", "page-faults"], show()
    assert row["method"] == "estimated" and row["ci_low"] < row["ci_high"]
    page.choose("#metric", "page-faults")
    shown = re.fullmatch(r"~([\d,]+) ±([\d.]+)%\??", page.table(field="textContent")["work"]["total"])
    margin = max(row["ci_high"] - row["total"], row["total"] - row["ci_low"]) / row["total"]
    assert shown[1] == f"{row['total']:,}" and float(shown[2]) == pytest.approx(100 * margin, abs=0.51)
    (whisker,), (bar,) = (page.each(f"#unit-table .{kind}", "e.offsetWidth") for kind in ("whisker", "total"))
    assert whisker == pytest.approx(bar * (row["ci_high"] - row["ci_low"]) / row["total"], abs=2)
    assert f"{row['ci_low']:,} to {row['ci_high']:,}" in page.text("#detail")


def test_what_was_not_measured_is_not_zero(refused, show):
    refused.record("b:work e:work", events="cycles")
    page = show()
    assert page.each("#warnings li") == refused.report().warnings != []
    page.choose("#metric", "cycles")
    assert {cells["total"] for cells in page.table(field="textContent").values()} == {"n/a"}
    assert page.frames() == [] and "was not measured" in page.text("#frame-readout")


def test_sorting_and_searching_by_keyboard(run, show):
    solver(run)
    page = show()
    assert list(page.table())[:4] == ["solve", "exchange", "dot", "step"]
    page.focus("#unit-table th[data-column=total] button")
    page.press("ENTER")
    assert list(page.table())[:4] == ["step", "solve", "exchange", "dot"]
    page.press("ENTER")
    assert list(page.table()) == ["dot", "exchange", "solve", "step", "[outside]", "[all]"]
    page.click("#unit-table th button", "unit")
    assert page.each("#unit-table [aria-sort=ascending]") == ["unit"]
    page.press("/", "O")
    assert list(page.table())[:-2] == ["dot", "solve"]
    assert page.each("#frames .match") == ["solve", "dot"]


def test_the_flame_graph_zooms(run, show):
    solver(run)
    page = show()

    def shares():
        frames = page.frames()
        return {name: round(pixels / frames[0][2], 2) for name, _, pixels in frames}

    whole = {"[all]": 1, "step": 1, "solve": 0.6, "dot": 0.2, "exchange": 0.3}
    assert shares() == whole
    page.click("#frames button", "solve")
    assert shares() == {"[all]": 1, "step": 1, "solve": 1, "dot": 0.33}
    page.press("ESCAPE")
    assert shares() == whole
    page.press("DOWN", "DOWN", "RIGHT", "ENTER")
    assert shares() == {"[all]": 1, "step": 1, "exchange": 1}
    assert "total 300 ms (30.0% of all)" in page.text("#frame-readout")
    page.click("#flame-reset")
    assert shares() == whole


def test_the_flame_graphs_whole_leaves_idle_threads_out(ergon, show):
    ergon.record("thread [ b:a e:a await:0 ] b:b sleep:50000 e:b post:0 join", "time")
    page = show()
    report = ergon.report()
    busy_ns = report["[all]", "time"]["total"] - report["[idle]", "time"]["total"]
    assert page.frames()[0][:2] == ["[all]", busy_ns]
    page.focus("#frames button")
    shown_ms = float(re.search(r"total ([\d.]+) ms \(100", page.text("#frame-readout"))[1])
    assert shown_ms == pytest.approx(busy_ns / MS, rel=0.01) and "[idle]" in page.text("#flame-notes")


def test_device_time_has_a_flame_graph_of_its_own(run, show):
    process = run.process()
    process.device(0, "")
    process.span("launch", MS)
    process.dispatch(0, ["launch", "kernel"], START_NS, 7 * MS)
    process.write()
    page = show()
    assert [frame[:2] for frame in page.frames()] == [["[all]", MS], ["launch", MS]]
    page.click("#detached")
    assert [frame[:2] for frame in page.frames()] == [
        [name, 7 * MS] for name in ("[all]", "launch", "kernel")
    ]


def test_the_distribution_has_each_span_where_it_belongs(run, show):
    process = run.process()
    for length_ns in [1000] * 1500 + [MS] * 30:
        process.span("mixed", length_ns)
    process.span("long", 1000 * MS)
    process.write()
    page = show()
    page.click("#unit-table td button", "mixed")
    assert page.table(field="textContent")["mixed"]["calls"] == "1,530"  # whatever the locale
    page.focus("#detail .plot")
    page.press("HOME")
    assert re.fullmatch(r"1\.00 µs to 1\.\d\d µs: 1,500 spans", page.text("#detail .readout"))
    page.press("END")
    assert re.fullmatch(r"9\d\d µs to 1\.\d\d ms: 30 spans", page.text("#detail .readout"))


def test_power_over_time(ergon, run, show):
    for host, extra in (("a", 0), ("b", 20)):
        solver(run, host=host)
        sample_power(run, [50 + extra] * 4 + [None] * 2 + [150 + extra] * 4, host)
    page = show()
    assert page.each("#charts figcaption") == ["power", "clock"]
    assert page.each("#charts .legend span") == [
        "mean 110 W, peak 170 W, 176 J in all",
        "mean 2.50 GHz, peak 2.50 GHz",
    ]

    def readings():
        page.focus("#charts .plot")
        for keys in (["HOME"], ["RIGHT"] * 119, ["END"]):
            page.press(*keys)
            yield page.each("#charts .legend span")[0]

    assert list(readings()) == ["60.0 W (50.0 W to 70.0 W)", "n/a", "160 W (150 W to 170 W)"]
    page.choose("#node", "b")
    page.focus("#charts .plot")
    page.press("END")
    assert page.each("#charts .legend span")[0] == "170 W"
    page.choose("#metric", "energy")
    assert page.table(field="textContent")["solve"]["total"].startswith("≈")
    assert number(page.table()["solve"]["total"]) / 1e6 == ergon.report()["solve", "energy"]["total"]


def test_it_says_that_older_detail_was_dropped(ergon, show):
    sysfs = Sysfs(ergon.directory / "sys")
    sysfs.zone(0, "package-0")
    options = ["--sample", "--segment-size", "4K", "--max-size", "256K"]
    ergon.record("repeat:1500000 [ b:a jitter e:a ]", options=options, env=sysfs.env)
    assert ergon.report().run["archive"]["dropped_segments"] > 0
    page = show()
    assert "Older detail was dropped" in page.text("#telemetry-notes")
    assert page.table()["a"]["calls"] == "1500000"


def job(run, size, absent=()):
    """Rank 5 takes three times as long as the others, and only rank 0 writes."""
    for rank in set(range(size)) - set(absent):
        process = run.process(f"n{rank // 8}", rank=rank, size=size)
        process.span("compute", (30 if rank == 5 else 10) * MS)
        if rank == 0:
            process.span("write", MS)
        process.write()


def test_rank_imbalance(ergon, run, show):
    job(run, 12, absent=[11])
    page = show()
    table = page.table("#rank-table")
    for spread in ergon.report("--by", "rank").document["spread"]:
        for key in ("min", "mean", "max", "imbalance"):
            assert number(table[spread["unit"]][key]) == pytest.approx(spread[key])
    assert (table["compute"]["max-at"], table["write"]["min"]) == ("5", "0")
    heights = page.each("#rank-chart rect", "e.height.baseVal.value")
    assert [round(height / heights[0]) for height in heights] == [1] * 5 + [3] + [1] * 5
    page.focus("#rank-chart .plot")
    page.press("END")
    assert page.text("#rank-chart .readout") == "rank 11: n/a"


def test_the_ranks_of_a_large_job_share_bars(run, show):
    job(run, 512)
    page = show()
    page.focus("#rank-chart .plot")
    page.press("HOME", "RIGHT")
    assert page.text("#rank-chart .readout") == "ranks 4 to 7: 10.0 ms to 30.0 ms"


def test_names_stay_text(ergon, show):
    names = {
        "</script><script>window.ran=1</script>": None,
        "<!--<script>": None,
        "<img src=x onerror=window.ran=1>": None,
        "\"'&amp;\\": None,
        "__proto__": None,
        "größe\u2028→": None,
        "two\nlines\x1b[31m": "two\\x0alines\\x1b[31m",
        os.fsdecode(b"bad\xff\xc3"): "bad\\xff\\xc3",
    }
    ergon.record([step for name in names for step in (f"b:{name}", "sleep:2000", f"e:{name}")])
    page = show()
    shown = {escaped or name for name, escaped in names.items()}
    assert set(page.each("#unit-table tbody .name")) == shown
    assert "'b:<!--<script>'" in page.text("h1")
    page.press("/", *"<img")
    assert page.each("#unit-table tbody .name") == ["<img src=x onerror=window.ran=1>"]
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 0]


def test_the_theme_follows_the_system_until_it_is_switched(run, show):
    solver(run)
    for scheme in ("dark", "light"):
        page = show(scheme=scheme)
        for is_dark in (scheme == "dark", scheme != "dark"):
            red = int(re.search(r"\d+", page.each("body", "getComputedStyle(e).backgroundColor")[0])[0])
            assert (red < 128) == is_dark
            page.click("#theme")


def test_it_fits_a_phone(run, show):
    job(run, 8)
    sample_power(run, [50] * 5, "n0")
    page = show(width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_largest_of_many_long_names_are_kept(ergon, run, show):
    process = run.process()
    for unit in range(3000):
        process.span(f"{unit}" + "<" * 400, 1000 + unit)
    process.write()
    page = show()
    assert (ergon.directory / "report.html").stat().st_size < 5 * MIB
    assert next(iter(page.table())).startswith("2999<")
    note = re.search(
        r"Only the ([\d,]+) largest.* ([\d,]+) units, with ([\d.]+) ms", page.text("#unit-notes")
    )
    kept, folded = (int(note[group].replace(",", "")) for group in (1, 2))
    assert kept + folded == 3000
    assert float(note[3]) == pytest.approx(sum(range(1000, 1000 + folded)) / MS, rel=0.01)


def test_a_deep_path_is_folded_into_its_callers(ergon, show):
    ergon.record("repeat:10000 [ b:deep ] sleep:50000 repeat:10000 [ e:deep ]", events="time")
    page = show()
    assert "9,500 paths" in page.text("#flame-notes")
    assert len(page.frames()) < 50 and "[folded]" in page.each("#frames button")
    outermost = max(value for name, value, _ in page.frames() if name == "deep")
    assert outermost == ergon.report()["deep", "time"]["total"]


def test_many_callers_do_not_crowd_out_a_unit_that_works(run, show):
    process = run.process()
    process.span("worker", 10 * MS)
    for level in range(6000):
        process.begin(f"caller {level}")
    process.now += 1000 * MS
    for _ in range(6000):
        process.end()
    process.write()
    assert list(show().table())[:2] == ["caller 5999", "worker"]


def sampled(run, stacks):
    """Takes samples of 1 ms. Each key is a path of spans, a stack and a state."""
    process, sampler = run.process(), run.stack_sampler()
    thread = sampler.thread(process.pid)
    for (path, stack, state), count in stacks.items():
        for unit in path.split():
            process.begin(unit)
        sampler.take(thread, process.now + count * MS - MS // 2, stack, state=state, repeats=count - 1)
        process.now += count * MS
        for _ in path.split():
            process.end()
    process.write()
    sampler.write()


SOLVER = {
    ("step solve", "main@m.c:1;gemm@g.c:5", 0): 50,
    ("step solve", "main@m.c:1;gemm@g.c:6", 0): 10,
    ("step", "main@m.c:2;copy@c.c:9", 0): 20,
    ("step", "main@m.c:3;read", BLOCKED): 40,
    ("", "main@m.c:4;copy@c.c:9", 0): 15,
    ("", "[broken stack];gemm@g.c:5", 0): 3,
    ("", "", LOST): 2,
}


def widths_ms(page):
    return [(name, value // MS) for name, value, _ in page.frames()]


def selves_ms(page):
    return {
        name: int(cells["self"]) // MS
        for name, cells in page.table("#function-table").items()
        if int(cells["self"])
    }


def test_the_flame_graph_has_code_inside_its_units(ergon, run, show):
    sampled(run, SOLVER)
    page = show()
    assert widths_ms(page) == [("[all]", 140), ("step", 120), ("solve", 60), ("[outside]", 20)]
    page.click("#flame .switcher button", "With code")
    inside = [
        ("[all]", 100),
        ("step", 80),
        ("solve", 60),
        ("main", 60),
        ("gemm", 60),
        ("main", 20),
        ("copy", 20),
    ]
    outside = [
        ("[outside]", 20),
        ("main", 15),
        ("copy", 15),
        ("[broken stack]", 3),
        ("gemm", 3),
        ("[lost]", 2),
    ]
    assert widths_ms(page) == inside + outside
    row = next(r for r in ergon.csv("--by", "function") if (r["unit"], r["function"]) == ("solve", "gemm"))
    title = page.find("#frames button", "gemm").get_attribute("title")
    assert (
        "in app" in title and f"interval {row['ci_low'] / MS:.1f} ms to {row['ci_high'] / MS:.1f} ms" in title
    )
    page.click("#inside")
    assert widths_ms(page) == inside and page.frames()[1][2] == pytest.approx(page.frames()[0][2])
    page.click("#flame .switcher button", "Lines")
    assert widths_ms(page)[3:6] == [("m.c:1", 60), ("g.c:5", 50), ("g.c:6", 10)]
    page.click("#flame .switcher button", "off-cpu")
    waiting = [("[all]", 40), ("step", 40), ("m.c:3", 40), ("read", 40)]
    assert widths_ms(page) == waiting
    page.driver.refresh()
    assert widths_ms(page) == waiting
    assert page.each("#flame [aria-pressed=true]") == ["off-cpu", "Lines", "With code"]


def test_the_table_of_functions_narrows_to_a_unit(run, show):
    sampled(run, SOLVER)
    page = show()
    assert selves_ms(page) == {"gemm": 63, "copy": 35, "[lost]": 2}
    assert "100 on a CPU (2 lost, 3 with a broken stack) and 40 off it" in page.text("#function-notes")
    gemm = page.table("#function-table", "textContent")["gemm"]
    # 80.6 is the top of the 95% interval of a Poisson count of 63.
    assert (gemm["self"], gemm["self-share"], gemm["within"]) == ("~63.0 ms±28%", "63.0%", "app")
    for heading, first in ("total", "main"), ("self off-cpu", "read"):
        page.click("#function-table th button", heading)
        assert next(iter(page.table("#function-table"))) == first
    page.click("#unit-table tbody td[data-column=calls]", "4")
    assert selves_ms(page) == {"copy": 20} and page.each("#unit", "e.value") == ["step"]
    page.choose("#unit", "solve")
    page.click("#functions .switcher button", "Lines")
    assert selves_ms(page) == {"g.c:5": 50, "g.c:6": 10} and page.each("#detail h3 bdi") == ["solve"]
    page.click("#function-table td button", "g.c:5")
    assert page.each("#frames .match") == ["g.c:5"] * 2
    page.press("/", *"c:6|nothing ")
    assert selves_ms(page) == {"g.c:6": 10} and page.each("#frames .match") == ["g.c:6"]


def test_a_run_with_no_spans_opens_on_its_functions_whose_names_stay_text(ergon, run, show):
    name = "</script><img src=x onerror=window.ran=1>"
    sampled(run, {("", f"main;{name}", 0): 3, ("", "main;__proto__", 0): 1})
    page = show(width=360)
    assert page.each("section", "e.id")[:3] == ["functions", "flame", "units"]
    assert widths_ms(page) == [("[all]", 4), ("main", 4), (name, 3), ("__proto__", 1)]
    assert selves_ms(page) == {name: 3, "__proto__": 1}
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [None, 2, 0]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    bare = ergon("export", "run", "--format", "html", "--no-stacks", "-o", "-", check=True).stdout
    assert "__proto__" not in bare


def test_long_chains_and_narrow_frames_open(run, show):
    chain = [f"f{depth}" for depth in range(20)]
    sampled(run, {("", ";".join(chain), 0): 5000} | {("", f"small{n}", 0): 1 + n % 2 for n in range(20)})
    page = show()
    assert page.each("#frames button") == ["[all]", "f0", "… 16 frames", *chain[-3:], "[folded]"]
    page.press("/", *"f15")
    assert page.each("#frames .match") == ["f15"]
    page.press(*["BACKSPACE"] * 3)
    page.click("#frames .chain")
    assert page.each("#frames button") == ["[all]", *chain, "[folded]"]
    page.click("#frames .folded")
    assert dict(widths_ms(page)[1:]) == {f"small{n}": 1 + n % 2 for n in range(20)}


def test_the_hottest_of_many_stacks_are_kept(ergon, run, show):
    many = {("", f"main;{number}{'<' * 300}", 0): 1 for number in range(6000)}
    sampled(run, many | {("work", "main;hot", 0): 30, ("work", "main;wait", BLOCKED): 1})
    page = show()
    assert (ergon.directory / "report.html").stat().st_size < 5 * MIB
    assert re.search(r"Only the [\d,]+ largest of 6,003 functions", page.text("#function-notes"))
    page.click("#function-table td button", "hot")
    assert {("[all]", 6030), ("main", 6000), ("[folded]", 6000), ("hot", 30)} <= set(widths_ms(page))
    page.click("#flame .switcher button", "off-cpu")
    assert widths_ms(page)[-1] == ("wait", 1)


def test_a_failed_export_leaves_the_old_file(ergon, run):
    solver(run)
    old = export(ergon).read_bytes()
    limited = ["sh", "-c", 'ulimit -f 8 && exec "$@"', "sh", ergon.binary]
    result = ergon.execute(*limited, "export", "run", "--format", "html", "-o", "report.html")
    assert result.returncode == 2 and "report.html" in result.stderr
    assert (ergon.directory / "report.html").read_bytes() == old
    assert sorted(path.name for path in ergon.directory.iterdir()) == ["report.html", "run"]
