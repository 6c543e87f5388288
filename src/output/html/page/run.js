/* The run's command, headline figures, warnings and machines. */

const WARNINGS_OPEN_MAX = 4;

/** @param {ShortList} list @param {string} [separator] */
function listText({ items, count }, separator = ", ") {
  return items.join(separator) + (count > items.length ? ` … and ${grouped(count - items.length)} more` : "");
}

/**
 * Quoted as for a shell.
 * @param {ShortList} command
 */
function commandText({ items, count }) {
  const quoted = items.map((word) =>
    /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`,
  );
  return listText({ items: quoted, count }, " ") || "unknown command";
}

/** @param {string} id @param {[string, string | false | null][]} entries */
function fillTerms(id, entries) {
  fill(
    byId(id),
    entries.map(([term, text]) => text && html("div", {}, html("dt", {}, term), html("dd", {}, text))),
  );
}

/** @param {Run} run */
function endingText({ signal, exit_status: status, complete }) {
  if (signal !== null) return `signal ${signal}`;
  if (!complete) return "incomplete";
  return status === null ? "finished" : `exit ${status}`;
}

/** @param {Run["ranks"]} ranks */
function ranksText(ranks) {
  const states = /** @type {const} */ (["recorded", "died", "missing", "excluded"]);
  return (
    ranks &&
    states
      .filter((state) => ranks[state])
      .map((state) => `${grouped(ranks[state])} ${state}`)
      .join(", ")
  );
}

/** @param {RunData} data */
function drawRun({ run, metrics, units }) {
  const command = commandText(run.command);
  document.title = `${command.slice(0, 80)} · ergon`;
  fill(byId("command"), command);

  const energy = metrics.findIndex((metric) => metric.name === "energy");
  const joules = units.all.figures[energy];
  const { samples } = run;
  const hasSpans = !samples || units.rows.length > 0;
  fillTerms("tiles", [
    ["wall time", run.wall_ns === null ? MISSING : timeText(run.wall_ns)],
    ["energy", joules && markedText(metrics[energy], joules[0], joules[1])],
    ["spans", hasSpans && countText(run.spans)],
    ["dispatches", run.dispatches > 0 && countText(run.dispatches)],
    ["units", hasSpans && countText(units.rows.length + units.folded.count)],
    ["threads", hasSpans && countText(run.threads)],
    ["stack samples", !!samples && countText(samples.on_cpu)],
    ["lost", !!samples?.lost && countText(samples.lost)],
    ["broken stacks", !!samples?.broken && countText(samples.broken)],
    ["ranks", run.ranks && countText(run.ranks.recorded)],
    ["nodes", run.hosts.count > 1 && countText(run.hosts.count)],
    ["ending", endingText(run)],
  ]);

  const { items, count } = run.warnings;
  fill(
    byId("warnings"),
    count > 0 &&
      html(
        "details",
        { open: count <= WARNINGS_OPEN_MAX ? "" : null },
        html("summary", {}, counted(count, "warning")),
        html(
          "ul",
          {},
          items.map((warning) => html("li", {}, warning.text)),
          count > items.length && html("li", {}, `… and ${grouped(count - items.length)} more`),
        ),
      ),
  );

  const start = run.start_ns === null ? null : new Date(run.start_ns / 1e6).toISOString();
  fillTerms("facts", [
    ["command", command],
    ["directory", run.directory],
    ["started", start && `${start.slice(0, 10)} ${start.slice(11, 19)} UTC`],
    ["hosts", listText(run.hosts)],
    ["machine", listText(run.machines)],
    ["devices", listText(run.devices)],
    ["ranks", ranksText(run.ranks)],
    [
      "recorded",
      `${counted(run.spans, "span")} on ${counted(run.threads, "thread")} of ` +
        `${counted(run.processes, "process", "processes")}`,
    ],
    ["stack samples", !!samples && samplesText(samples)],
    ["metrics", metrics.map((metric) => metric.name).join(", ")],
    [
      "dropped",
      run.archive.dropped_segments > 0 &&
        `${counted(run.archive.dropped_segments, "segment")} of detail, for --max-size; totals include them`,
    ],
    ["written by", `ergon ${run.version}`],
  ]);
}
