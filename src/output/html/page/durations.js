/* How long a unit's spans took, on a logarithmic axis. */

const PERCENTILES = /** @type {const} */ (["p50", "p90", "p99"]);

/**
 * The least duration in a bucket of format/archive/histogram.h.
 * @param {number} bucket
 * @param {number} bits
 */
function bucketStart(bucket, bits) {
  const shift = Math.max((bucket >> bits) - 1, 0);
  return (bucket - (shift << bits)) * 2 ** shift;
}

/**
 * Bars differ in width, so it is their area that stands for their count.
 * @param {Durations} durations
 * @param {number} bits
 */
function layOutDurations({ first, step, counts }, bits) {
  const edge = (/** @type {number} */ bar) => bucketStart(first + bar * step, bits);
  const [start, end] = [Math.log1p(edge(0)), Math.log1p(edge(counts.length))];
  const xOf = (/** @type {number} */ ns) => (Math.log1p(ns) - start) / (end - start);
  const bars = counts.map((count, bar) => {
    const [from, to] = [edge(bar), edge(bar + 1)];
    return { count, from, to, x: xOf(from), width: xOf(to) - xOf(from) };
  });
  const densest = Math.max(...bars.map((bar) => bar.count / bar.width));
  return { xOf, bars: bars.map((bar) => ({ ...bar, height: bar.count / bar.width / densest })) };
}

/**
 * One slow span among millions still shows.
 * @param {ReturnType<typeof layOutDurations>["bars"]} bars
 * @param {number} least
 */
function durationsShape(bars, least) {
  const outline = (/** @type {(typeof bars)[0]} */ { x, width, height }) =>
    `M${x} 0v${Math.max(height, least)}h${0.88 * width}V0z`;
  return svg("path", {
    class: "bars",
    d: bars
      .filter((bar) => bar.count)
      .map(outline)
      .join(""),
  });
}

/** @param {Unit} unit @param {number} bits @returns {Child} */
function durationsSketch({ durations }, bits) {
  if (!durations || durations.counts.length < 2) return null;
  return svg(
    "svg",
    { class: "sketch", viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" },
    svg(
      "g",
      { transform: "matrix(1 0 0 -1 0 1)" },
      durationsShape(layOutDurations(durations, bits).bars, 0.12),
    ),
  );
}

/** @param {Unit} unit @param {number} bits @returns {Child} */
function durationsChart({ durations }, bits) {
  if (!durations) return html("p", { class: "note" }, "No durations: this row has no whole spans.");
  if (durations.counts.length < 2)
    return html(
      "p",
      { class: "note" },
      `${counted(durations.counts[0], "span")} of about ${timeText(durations.p50)}.`,
    );
  const { xOf, bars } = layOutDurations(durations, bits);
  const summary = PERCENTILES.map((name) => `${name} ${timeText(durations[name])}`).join(" · ");
  const readout = html("p", { class: "readout" }, summary);
  const point = (/** @type {number | null} */ place) => {
    const bar = place === null ? null : bars[place];
    fill(
      readout,
      bar ? `${timeText(bar.from)} to ${timeText(bar.to)}: ${counted(bar.count, "span")}` : summary,
    );
  };
  const placeAt = (/** @type {number} */ x) => bars.filter((bar) => bar.x <= x).length - 1;
  const area = plotArea(
    { label: `Distribution of durations: ${summary}`, count: bars.length, point, placeAt },
    durationsShape(bars, 0.02),
    PERCENTILES.map((name) => svg("path", { class: "marker", d: `M${xOf(durations[name])} 0V1` })),
  );

  /** @type {[number, string][]} */
  const marks = [];
  for (const name of PERCENTILES)
    if (xOf(durations[name]) - (marks.at(-1)?.[0] ?? -1) > 0.07) marks.push([xOf(durations[name]), name]);
  const [from, to] = [bars[0].from + 1, bars[bars.length - 1].to + 1];
  const ticks = [0, 0.25, 0.5, 0.75, 1].map(
    (x) => /** @type {[number, string]} */ ([x, timeText(from * (to / from) ** x - 1)]),
  );
  return html(
    "figure",
    { class: "durations" },
    axisLabels("x", marks),
    area,
    axisLabels("x", ticks),
    readout,
  );
}
