/* The table of units, and all that is known of the selected one. */

/**
 * The wider side of the interval, if the figure is an estimate.
 * @param {Metric} metric
 * @param {Figure | null} figure
 * @returns {Child}
 */
function marginText(metric, figure) {
  if (!figure) return null;
  const [, total, , , , low, high, , doubtful] = figure;
  if (low === null || high === null || low === high) return null;
  if (!total)
    return html("small", { title: "95% interval" }, ` ≤${valueText(metric, high)}${doubtful ? "?" : ""}`);
  const share = Math.max(high - total, total - low) / total;
  const text = ` ${marginShareText(share)}${doubtful ? "?" : ""}`;
  return html("small", { title: doubtful ? "a doubtful 95% margin" : "95% margin" }, text);
}

/** @param {Figure | null} figure @param {number} most @returns {Child} */
function totalBar(figure, most) {
  if (!figure) return null;
  const [, total, self, , , low, high] = figure;
  return html(
    "span",
    { class: "track", "aria-hidden": "true" },
    stretch("total", 0, total / most),
    stretch("self", 0, (self ?? 0) / most),
    low !== null && high !== null && low < high && stretch("whisker", low / most, high / most),
  );
}

/**
 * @param {Metric} metric
 * @param {number} index
 * @param {"total" | "self"} field
 * @param {string} title
 * @returns {Column<Unit>}
 */
function figureColumn(metric, index, field, title) {
  const value = (/** @type {Unit} */ unit) => unit.figures[index]?.[field === "total" ? 1 : 2] ?? null;
  return {
    id: title === field ? field : `metric-${index}`,
    title,
    value,
    cell: (unit) => [
      (field === "total" || unit.name !== "[all]") &&
        figureText(metric, unit.figures[index]?.[0] ?? 0, value(unit)),
      field === "total" && marginText(metric, unit.figures[index]),
    ],
  };
}

/** @param {Units} units @returns {Column<Unit>[]} */
function durationColumns(units) {
  return [
    ...PERCENTILES.map((name) => ({
      id: name,
      title: name,
      value: (/** @type {Unit} */ unit) => unit.durations?.[name] ?? null,
      cell: (/** @type {Unit} */ unit) =>
        unit.durations ? timeText(unit.durations[name]) : unit.calls !== null && MISSING,
    })),
    {
      id: "durations",
      title: "durations",
      className: "drawn",
      cell: (unit) => durationsSketch(unit, units.bucketBits),
    },
  ];
}

/** @param {Units} units @returns {Column<Unit>[]} */
function ratioColumns(units) {
  return units.ratios.map(({ name, rate }, index) => ({
    id: `ratio-${index}`,
    title: name,
    value: (unit) => unit.ratios[index]?.[1] ?? null,
    cell: (unit) => {
      const ratio = unit.ratios[index];
      return ratio ? METHOD_MARKS[ratio[0]] + (rate ? percentText(ratio[1]) : ratio[1].toFixed(2)) : MISSING;
    },
  }));
}

/** @param {Metric} metric @param {Figure | null} figure @param {Known} calls */
function detailLine(metric, figure, calls) {
  const [method, total, self, min, max, low, high, measured, doubtful] = figure ?? [
    0,
    null,
    null,
    null,
    null,
    null,
    null,
    0,
    0,
  ];
  const interval =
    low === null || high === null
      ? "none"
      : low === high
        ? ""
        : `${intervalText(metric, low, high)}${doubtful ? ", doubtful" : ""}`;
  return html(
    "tr",
    {},
    html("th", { scope: "row", class: "name" }, metric.name),
    [total, self, min, max].map((value) => html("td", {}, figureText(metric, method, value))),
    html("td", {}, method ? interval : ""),
    html("td", {}, calls !== null && countText(measured)),
    html("td", {}, html("span", { class: `badge ${METHODS[method]}` }, METHODS[method])),
  );
}

/** @param {RunData} data @param {Unit} unit */
function drawDetail({ metrics, units }, unit) {
  const headings = ["total", "self", "min", "max", "95% interval", "measured", "method"];
  const detached = unit.detached ? `, ${timeText(unit.detached)} async or on devices` : "";
  fill(
    byId("detail"),
    html(
      "h3",
      {},
      html("bdi", {}, unit.name),
      unit.calls !== null && html("small", {}, counted(unit.calls, "call") + detached),
    ),
    durationsChart(unit, units.bucketBits),
    scrollingTable(
      [
        html("th", { scope: "col", class: "name" }, "metric"),
        headings.map((text) => html("th", { scope: "col" }, text)),
      ],
      [
        ...metrics.map((metric, index) => detailLine(metric, unit.figures[index], unit.calls)),
        unit.wall && detailLine({ ...metrics[0], name: "wall" }, unit.wall, unit.calls),
      ],
    ),
  );
}

/** @param {RunData} data @param {number} metric */
function drawUnitNotes({ metrics, units }, metric) {
  const all = [...units.rows, ...units.rest, units.all].flatMap((unit) => unit.figures);
  const has = (/** @type {string} */ method) => all.some((figure) => METHODS[figure?.[0] ?? 0] === method);
  const [method, self] = units.folded.selves[metric] ?? [0, null];
  setNotes("unit-notes", [
    !units.rows.length &&
      !units.folded.count &&
      "No spans were recorded, so these are totals for the whole command. 'ergon list' shows the runtimes " +
        "that are recorded with no change.",
    units.folded.count > 0 &&
      `Only the ${grouped(units.rows.length)} largest units are in this file. Folded away: ` +
        `${counted(units.folded.count, "unit")}, with ${markedText(metrics[metric], method, self)} of self ` +
        `${metrics[metric].name}; 'ergon report' has them all.`,
    "Total includes what a unit calls; self, the solid part of a bar, does not.",
    has("estimated") && "~ is estimated; ± and the whisker give its 95% interval, if it has one.",
    all.some((figure) => figure?.[8]) && "? marks an interval that is doubtful.",
    has("modelled") && "≈ is modelled: a share of measured energy.",
    has("derived") && "A dotted figure is derived from the clock.",
    has("unavailable") && "n/a was not measured.",
    units.rows.some((unit) => unit.detached) &&
      "Async and device time is in total, and not in self or [all].",
    units.rest.length > 1 && "[idle] is other threads waiting between spans.",
  ]);
}

/** @param {RunData} data @param {Choose} choose @returns {(choice: Choice) => void} */
function startUnits(data, choose) {
  const { metrics, units } = data;
  /** @type {Table<Unit>} */
  const table = new Table(byId("unit-table"), units.rows.some((unit) => unit.detached) ? "total" : "self");
  if (!units.rows.length) table.emptyText = "";
  table.footer = [...units.rest, units.all];
  const select = (/** @type {Unit} */ unit) => {
    table.selected = unit;
    table.draw();
    drawDetail(data, unit);
  };
  return ({ metric, query, unit: picked }) => {
    table.rows = units.rows.filter((unit) => matches(unit.name, query));
    const most = Math.max(
      1,
      ...table.rows.map(({ figures }) => figures[metric]?.[6] ?? figures[metric]?.[1] ?? 0),
    );
    table.columns = [
      nameColumn((unit) => choose({ unit: unit.name })),
      {
        id: "calls",
        title: "calls",
        value: (unit) => unit.calls,
        cell: (unit) => unit.calls !== null && countText(unit.calls),
      },
      figureColumn(metrics[metric], metric, "self", "self"),
      figureColumn(metrics[metric], metric, "total", "total"),
      {
        id: "bar",
        title: metrics[metric].name,
        className: "drawn",
        cell: (unit) => unit.calls !== null && totalBar(unit.figures[metric], most),
      },
      ...durationColumns(units),
      ...metrics.flatMap((other, index) =>
        index === metric || other.domain ? [] : figureColumn(other, index, "total", `total ${other.name}`),
      ),
      ...ratioColumns(units),
    ];
    if (!table.columns.some((column) => column.id === table.sortId)) table.sortId = "total";
    const chosen = [...units.rows, ...table.footer].find((unit) => unit.name === picked);
    select(chosen ?? table.selected ?? table.sorted()[0] ?? units.all);
    drawUnitNotes(data, metric);
  };
}
