/* How each unit's total differs between the ranks of a job. */

/** @param {Ranks} ranks @param {string} name @param {Metric} metric @param {Spread} spread */
function rankChart({ size, perBar }, name, metric, spread) {
  const { highs, lows, mean, method } = spread;
  const most = 1.05 * spread.max || 1;
  const text = (/** @type {Known} */ value) => markedText(metric, method, value);
  const summary = `mean ${text(mean)} (dashed) · highest ${text(spread.max)}, on rank ${spread.maxAt}`;
  const readout = html("p", { class: "readout" }, summary);
  const point = (/** @type {number | null} */ place) => {
    if (place === null) return fill(readout, summary);
    const last = Math.min((place + 1) * perBar, size) - 1;
    fill(
      readout,
      lows
        ? `ranks ${place * perBar} to ${last}: ${text(lows[place])} to ${text(highs[place])}`
        : `rank ${place}: ${text(highs[place])}`,
    );
  };
  const bars = (/** @type {Known[]} */ values, /** @type {string} */ kind) =>
    values.map(
      (value, place) =>
        value !== null &&
        svg("rect", {
          class: highs[place] === spread.max && spread.min < spread.max ? `${kind} highest` : kind,
          x: (place + 0.08) / highs.length,
          width: 0.84 / highs.length,
          height: value / most,
        }),
    );
  const axis = valueAxis(most, (value) => valueText(metric, value));
  const stride = 2 ** Math.max(0, Math.ceil(Math.log2(size / 8)));
  const ticks = Array.from({ length: Math.ceil(size / stride) }, (_, index) => index * stride);
  return html(
    "figure",
    { class: "chart" },
    html("figcaption", {}, html("bdi", {}, name), html("small", {}, `total ${metric.name} by rank`)),
    axis.labels,
    plotArea(
      { label: `${name} by rank: ${summary}`, count: highs.length, point },
      axis.grid,
      bars(highs, lows ? "bars range" : "bars"),
      lows && bars(lows, "bars"),
      svg("path", { class: "marker", d: `M0 ${mean / most}H1` }),
    ),
    axisLabels(
      "x",
      ticks.map((rank) => [(rank + 0.5) / (highs.length * perBar), String(rank)]),
    ),
    readout,
  );
}

/** @param {Metric} metric @param {number} index @param {RankRow[]} rows @returns {Column<RankRow>[]} */
function spreadColumns(metric, index, rows) {
  const most = Math.max(1, ...rows.map((row) => row.spreads[index]?.max ?? 0));
  /**
   * @param {string} id @param {string} title @param {(spread: Spread) => number} value
   * @param {(spread: Spread) => Child} [cell] @returns {Column<RankRow>}
   */
  const column = (id, title, value, cell = (spread) => figureText(metric, spread.method, value(spread))) => ({
    id,
    title,
    value: ({ spreads: { [index]: spread } }) => spread && value(spread),
    cell: ({ spreads: { [index]: spread } }) => (spread ? cell(spread) : figureText(metric, 0, null)),
  });
  const range = (/** @type {RankRow} */ row) => {
    const spread = row.spreads[index];
    return (
      spread &&
      rows.includes(row) &&
      html(
        "span",
        { class: "track", "aria-hidden": "true" },
        stretch("total", 0, spread.mean / most),
        stretch("whisker", spread.min / most, spread.max / most),
      )
    );
  };
  return [
    column("min", "min", (spread) => spread.min),
    column("mean", "mean", (spread) => spread.mean),
    column("max", "max", (spread) => spread.max),
    { id: "range", title: metric.name, className: "drawn", cell: range },
    column("excess", "max − mean", (spread) => Math.max(spread.max - spread.mean, 0)),
    column(
      "imbalance",
      "imbalance",
      (spread) => spread.imbalance,
      (spread) => percentText(spread.imbalance),
    ),
    column(
      "min-at",
      "min at",
      (spread) => Number(spread.minAt) || 0,
      (spread) => spread.minAt,
    ),
    column(
      "max-at",
      "max at",
      (spread) => Number(spread.maxAt) || 0,
      (spread) => spread.maxAt,
    ),
  ];
}

/** @param {RunData} data @returns {(choice: Choice) => void} */
function startRanks({ metrics, ranks }) {
  if (!ranks) {
    setNotes("rank-notes", ["This run is not a job of several ranks."]);
    return () => {};
  }
  setNotes("rank-notes", [
    "Imbalance is how far the max is above the mean. A rank that never ran a unit counts as 0; one that " +
      "recorded nothing is left out.",
    ranks.perBar > 1 &&
      `A bar is ${ranks.perBar} ranks: solid up to the lowest of them, and pale up to the highest.`,
    ranks.folded > 0 &&
      `Folded away: ${counted(ranks.folded, "smaller unit")}; 'ergon report --by rank' has them all.`,
  ]);
  /** @type {Table<RankRow>} */
  const table = new Table(byId("rank-table"), "excess");
  table.footer = ranks.rows.slice(0, 2).reverse();
  return ({ metric, query }) => {
    const select = (/** @type {RankRow | undefined} */ row) => {
      const spread = row?.spreads[metric];
      table.selected = row ?? null;
      table.draw();
      fill(byId("rank-chart"), row && spread ? rankChart(ranks, row.name, metrics[metric], spread) : null);
    };
    const reveal = (/** @type {RankRow} */ row) => {
      select(row);
      byId("rank-chart").scrollIntoView({ block: "nearest" });
    };
    table.rows = ranks.rows.slice(2).filter((row) => matches(row.name, query));
    table.columns = [nameColumn(reveal), ...spreadColumns(metrics[metric], metric, table.rows)];
    select(table.selected ?? table.sorted()[0] ?? ranks.rows[0]);
  };
}
