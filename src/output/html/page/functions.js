/* The table of functions or lines, from stack samples: of the whole run, or of the unit that is picked. */

/** @typedef {{name: string, within: string, cells: CodeCell[]}} CodeLine */

/**
 * The switches between functions and lines, and between the sampled metrics.
 * @param {string} id
 * @param {Choose} choose
 * @returns {(choice: Choice) => void}
 */
function codeSwitches(id, choose) {
  const hints = ["time on a CPU", "time spent blocked", "time spent waiting for a CPU"];
  const switches = [
    switcher(
      "sampled",
      SAMPLED.map(({ name }, index) => [index, name, hints[index]]),
      choose,
    ),
    switcher(
      "rows",
      [
        ["function", "Functions"],
        ["line", "Lines"],
      ],
      choose,
    ),
  ];
  fill(
    byId(id),
    switches.map((each) => each.element),
  );
  return (choice) => switches.forEach((each) => each.show(choice));
}

/** @param {CodeLine} line @param {number} metric @returns {NonNullable<CodeCell>} */
function codeCell(line, metric) {
  return line.cells[metric] ?? [0, 0, 0, 0, 0];
}

/** @param {number} value */
function sampledText(value) {
  return value ? figureText(SAMPLED[0], METHOD_SAMPLED, value) : html("span", { class: "missing" }, "0");
}

/**
 * A figure with its margin, and its share of all.
 * @param {"self" | "total"} field
 * @param {number} metric
 * @param {CodeLine} all
 * @returns {Column<CodeLine>[]}
 */
function sampledColumns(field, metric, all) {
  const value = (/** @type {CodeLine} */ line) => codeCell(line, metric)[field === "total" ? 0 : 1];
  const isBlank = (/** @type {CodeLine} */ line) => line === all && field === "self";
  const cell = (/** @type {CodeLine} */ line) => {
    const [total, self, low, high, selfMargin] = codeCell(line, metric);
    const share = field === "self" ? selfMargin / self : Math.max(high - total, total - low) / total;
    const margin = html(
      "small",
      { class: "margin", title: "95% margin" },
      value(line) > 0 && marginShareText(share),
    );
    return !isBlank(line) && [sampledText(value(line)), margin];
  };
  return [
    { id: field, title: field, value, cell },
    {
      id: `${field}-share`,
      title: "%",
      cell: (line) => value(line) > 0 && percentText(value(line) / codeCell(all, metric)[0]),
    },
  ];
}

/** @param {Choice} choice @param {CodeLine} all @param {Choose} choose @returns {Column<CodeLine>[]} */
function codeColumns({ rows, sampled, code }, all, choose) {
  const whole = Math.max(1, codeCell(all, sampled)[0]);
  const pick = (/** @type {CodeLine} */ line) =>
    choose(line === all || line.name === code ? { code: "" } : { code: line.name, showsCode: true });
  const bar = (/** @type {CodeLine} */ line) => {
    const [total, self] = codeCell(line, sampled);
    return line !== all && totalBar([METHOD_SAMPLED, total, self, null, null, null, null, 0, 0], whole);
  };
  const other = (/** @type {number} */ metric) => {
    const value = (/** @type {CodeLine} */ line) => codeCell(line, metric)[line === all ? 0 : 1];
    const { name } = SAMPLED[metric];
    return {
      id: name,
      title: `self ${name}`,
      value,
      cell: (/** @type {CodeLine} */ line) => sampledText(value(line)),
    };
  };
  return [
    nameColumn(pick, rows),
    ...sampledColumns("self", sampled, all),
    ...sampledColumns("total", sampled, all),
    { id: "bar", title: SAMPLED[sampled].name, className: "drawn", cell: bar },
    ...SAMPLED.flatMap((_, metric) => (metric === sampled ? [] : other(metric))),
    {
      id: "within",
      title: "in",
      className: "within",
      value: (line) => line.within,
      cell: (line) => html("bdi", { title: line.within }, line.within),
    },
  ];
}

/** @param {CodeLine | null} line @param {number} metric */
function drawCodeReadout(line, metric) {
  const [total, , low, high] = line?.cells[metric] ?? [0, 0, 0, 0];
  const figures = total
    ? ` total ${SAMPLED[metric].name} ${markedText(SAMPLED[metric], METHOD_SAMPLED, total)} · ` +
      `95% interval ${intervalText(SAMPLED[metric], low, high)} · marked in the flame graph`
    : "";
  fill(byId("function-readout"), line && [html("bdi", {}, line.name), figures]);
}

/** @param {NonNullable<Run["samples"]>} samples */
function samplesText({ on_cpu: onCpu, off_cpu: offCpu, lost, broken }) {
  return (
    `${grouped(onCpu)} on a CPU (${grouped(lost)} lost, ${grouped(broken)} with a broken stack) ` +
    `and ${grouped(offCpu)} off it`
  );
}

/** Samples do not know whether their span ended. @param {string} unit */
function sampledUnit(unit) {
  return unit.replace(/ \[(open|partial)\]$/, "") || "[all]";
}

/** @param {RunData} data @param {Choose} choose @returns {(choice: Choice) => void} */
function startFunctions({ code, run: { samples } }, choose) {
  if (!code || !samples) return () => {};
  const menu = /** @type {HTMLSelectElement} */ (byId("unit"));
  menu.addEventListener("change", () => choose({ unit: menu.value }));
  byId("unit-label").hidden = !code.function.byUnit;
  const showSwitches = codeSwitches("function-switches", choose);
  /** @type {Table<CodeLine>} */
  const table = new Table(byId("function-table"), "self");
  return (choice) => {
    const { whole, byUnit } = code[choice.rows];
    const unit = byUnit ? sampledUnit(choice.unit) : "[all]";
    const units = new Set(["[all]", ...(byUnit?.groups.map((group) => group.unit) ?? []), unit]);
    fill(
      menu,
      [...units].map((name) => html("option", { value: name }, name)),
    );
    menu.value = unit;
    showSwitches(choice);

    const { names, groups, folded } = byUnit && unit !== "[all]" ? byUnit : whole;
    const group = groups.find((each) => each.unit === unit);
    const lineOf = (/** @type {CodeRow} */ [name, ...cells]) => ({
      name: names[name][0],
      within: names[name][1] ?? "",
      cells,
    });
    const all = group ? lineOf(group.all) : { name: "[all]", within: "", cells: [] };
    // Most functions have no self time, so the total breaks ties.
    table.rows = (group?.rows ?? [])
      .map(lineOf)
      .filter((line) => matches(line.name, choice.query))
      .sort((a, b) => codeCell(b, choice.sampled)[0] - codeCell(a, choice.sampled)[0]);
    table.footer = group ? [all] : [];
    table.columns = codeColumns(choice, all, choose);
    table.selected = table.rows.find((line) => line.name === choice.code) ?? null;
    if (!table.columns.some((column) => column.id === table.sortId)) table.sortId = "self";
    table.draw();
    drawCodeReadout(table.selected, choice.sampled);
    const report = `'ergon report --by ${unit === "[all]" ? "" : "unit,"}${choice.rows}'`;
    setNotes("function-notes", [
      !group &&
        (folded
          ? `This file has no samples of this unit; ${report} has any that there are.`
          : "No sample fell in this unit itself."),
      !!group && unit !== "[all]" && "These are the samples of the unit itself, without the units inside it.",
      !!group &&
        group.count > group.rows.length &&
        `Only the ${grouped(group.rows.length)} largest of ${counted(group.count, choice.rows)} ` +
          `are in this file; ${report} has them all.`,
      `The run's stack samples: ${samplesText(samples)}.`,
      "~ is sampled, and ± is its 95% margin. Total includes what a function calls; self does not.",
      "off-cpu is time spent blocked, and cpu-wait is time waiting for a CPU; both add up all threads.",
    ]);
  };
}
