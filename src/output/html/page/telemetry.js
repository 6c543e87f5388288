/* Power and other readings over time. Channels that measure the same thing share a chart. */

const CURVES_PER_CHART = 8;

/** @param {Curve} curve */
function chartTitle({ name, unit }) {
  return unit === "W" ? "power" : name;
}

/**
 * The stretches without a gap.
 * @param {Point[]} points
 */
function unbroken(points) {
  /** @type {{place: number, mean: number, min: number, max: number}[][]} */
  const stretches = [];
  points.forEach((point, place) => {
    if (!point) return;
    if (!points[place - 1]) stretches.push([]);
    const [mean, min = mean, max = mean] = point;
    stretches[stretches.length - 1].push({ place, mean, min, max });
  });
  return stretches;
}

/** @param {Curve} curve @param {number} count @param {number} most */
function curveShapes(curve, count, most) {
  return unbroken(curve.points).map((points) => {
    const steps = (/** @type {"mean" | "min" | "max"} */ field) =>
      points.flatMap((point) =>
        [0, 1].map((side) => `${(point.place + side) / count},${point[field] / most}`),
      );
    return [
      svg("polygon", { class: "band", points: [...steps("max"), ...steps("min").reverse()].join(" ") }),
      svg("polyline", { class: "line", points: steps("mean").join(" ") }),
    ];
  });
}

/**
 * Of one step, or with no place of the whole run.
 * @param {Curve} curve
 * @param {number | null} place
 */
function curveReading(curve, place) {
  const text = (/** @type {Known} */ value) => (value === null ? MISSING : amountText(value, curve.unit));
  if (place === null) {
    const total = curve.total === null ? "" : `, ${amountText(curve.total, curve.totalUnit)} in all`;
    return `mean ${text(curve.mean)}, peak ${text(curve.max)}${total}`;
  }
  const [mean, min, max] = curve.points[place] ?? [null];
  return text(mean) + (min === undefined || max === undefined ? "" : ` (${text(min)} to ${text(max)})`);
}

/** @param {Curve[]} curves @param {number} count @param {number} stepNs */
function telemetryChart(curves, count, stepNs) {
  const peak = Math.max(
    ...curves.flatMap((curve) => curve.points.map((point) => point?.[2] ?? point?.[0] ?? 0)),
  );
  const most = peak > 0 ? 1.05 * peak : 1;
  const title = chartTitle(curves[0]);
  const when = html("small", {});
  const readings = curves.map(() => html("span", {}));
  const cursor = svg("path", { class: "marker" });
  const point = (/** @type {number | null} */ place) => {
    fill(when, place !== null && `at ${timeText((place + 0.5) * stepNs)}`);
    cursor.setAttribute("d", place === null ? "" : `M${(place + 0.5) / count} 0V1`);
    curves.forEach((curve, index) => fill(readings[index], curveReading(curve, place)));
  };
  point(null);
  const colour = (/** @type {number} */ index) => `color:var(--series-${index})`;
  const axis = valueAxis(most, (value) => amountText(value, curves[0].unit));
  const endNs = count * stepNs;
  return html(
    "figure",
    { class: "chart" },
    html("figcaption", {}, title, when),
    curves.some((curve) => curve.points.length)
      ? [
          axis.labels,
          plotArea(
            { label: `${title} over time`, count, point },
            axis.grid,
            curves.map((curve, index) => svg("g", { style: colour(index) }, curveShapes(curve, count, most))),
            cursor,
          ),
          axisLabels(
            "x",
            roundTicks(endNs).map((ns) => [ns / endNs, tickText(ns, timeText)]),
          ),
        ]
      : html("p", { class: "readout" }, "No readings are left to draw."),
    html(
      "ul",
      { class: "legend" },
      curves.map((curve, index) =>
        html(
          "li",
          { title: curve.sensor },
          html("i", { style: colour(index) }),
          html("bdi", {}, curve.part),
          readings[index],
        ),
      ),
    ),
  );
}

/** @param {Curve[]} curves */
function groupCurves(curves) {
  /** @type {Curve[][]} */
  const groups = [];
  for (const curve of curves) {
    const group = groups.find(
      ([first, ...rest]) =>
        chartTitle(first) === chartTitle(curve) &&
        first.unit === curve.unit &&
        rest.length + 1 < CURVES_PER_CHART,
    );
    if (group) group.push(curve);
    else groups.push([curve]);
  }
  return groups;
}

/** @param {Telemetry} telemetry @param {string | null} node */
function drawTelemetry({ curves, stepNs, folded, dropped, damaged }, node) {
  const shown = curves.filter((curve) => curve.node === node);
  const count = Math.max(1, ...curves.map((curve) => curve.points.length));
  const hasPoints = shown.some((curve) => curve.points.length);
  fill(
    byId("charts"),
    groupCurves(shown).map((group) => telemetryChart(group, count, stepNs)),
  );
  setNotes("telemetry-notes", [
    !curves.length && "This run has no readings. 'ergon run --sample' records power, clocks and traffic.",
    hasPoints &&
      `A line is the mean over ${timeText(stepNs)}, and its band is from the least reading to the most.`,
    shown.some((curve) => curve.nodes > 1) &&
      "Means and peaks are those of one node; a total is the sum of all.",
    curves.length > 0 &&
      dropped &&
      "Older detail was dropped for --max-size, so charts may start late; legends cover the whole run.",
    curves.length > 0 && damaged && "Some of the run's files are damaged or missing, so there may be gaps.",
    folded > 0 && `Folded away: ${counted(folded, "curve")}.`,
  ]);
}

/** @param {Telemetry} telemetry */
function startTelemetry(telemetry) {
  const nodes = [...new Set(telemetry.curves.map((curve) => curve.node))];
  const menu = /** @type {HTMLSelectElement} */ (byId("node"));
  fill(
    menu,
    nodes.map((node) => html("option", {}, node ?? "all nodes")),
  );
  byId("node-label").hidden = nodes.length < 2;
  menu.addEventListener("change", () => drawTelemetry(telemetry, nodes[menu.selectedIndex]));
  drawTelemetry(telemetry, null);
}
