/* Starts the sections, and passes on to them what the reader chooses. */

/** The theme is the system's until the switch is used. */
function startTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const apply = (/** @type {boolean} */ dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    fill(byId("theme"), dark ? "Light theme" : "Dark theme");
  };
  const follow = () => apply(system.matches);
  system.addEventListener("change", follow);
  byId("theme").addEventListener("click", () => {
    system.removeEventListener("change", follow);
    apply(root.dataset.theme !== "dark");
  });
  follow();
}

/** A run that has only functions starts with them. @param {RunData} data */
function arrangeSections({ code, units }) {
  const links = [...document.querySelectorAll("nav a")];
  const [unitsLink, functionsLink, flameLink] = links;
  // The address's fragment holds the reader's choice.
  for (const link of links)
    link.addEventListener("click", (event) => {
      event.preventDefault();
      byId(link.getAttribute("href")?.slice(1) ?? "").scrollIntoView();
    });
  for (const element of [functionsLink, byId("functions")]) element.toggleAttribute("hidden", !code);
  if (!code || units.rows.length) return;
  flameLink.after(unitsLink);
  byId("flame").after(byId("units"));
}

/** What the address gives, where that fits the run. @param {RunData} data @returns {Choice} */
function choiceInAddress({ metrics, units }) {
  const given = new URLSearchParams(location.hash.slice(1));
  const index = (/** @type {string} */ key, /** @type {Metric[]} */ list) =>
    list[Number(given.get(key))] ? Number(given.get(key)) : 0;
  return {
    metric: index("metric", metrics),
    query: given.get("query") ?? "",
    unit: given.get("unit") ?? "",
    code: given.get("code") ?? "",
    rows: given.get("rows") === "line" ? "line" : "function",
    sampled: index("sampled", SAMPLED),
    showsCode: !units.rows.length || given.has("showsCode"),
    detached: given.has("detached"),
    inside: given.has("inside"),
  };
}

function start() {
  /** @type {RunData} */
  const data = JSON.parse(byId("data").textContent ?? "");
  const menu = /** @type {HTMLSelectElement} */ (byId("metric"));
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const boxes = /** @type {const} */ (["detached", "inside"]).map((key) => ({
    key,
    box: /** @type {HTMLInputElement} */ (byId(key)),
  }));
  startTheme();
  arrangeSections(data);
  drawRun(data);
  startTelemetry(data.telemetry);
  fill(
    menu,
    data.metrics.map((metric) => html("option", {}, metric.name)),
  );

  let choice = choiceInAddress(data);
  const draw = () => {
    menu.selectedIndex = choice.metric;
    if (search.value !== choice.query) search.value = choice.query;
    for (const { key, box } of boxes) box.checked = choice[key];
    sections.forEach((section) => section(choice));
  };
  /** @type {Choose} */
  const choose = (changes) => {
    // A function is not among the lines, and a search takes its place.
    choice = { ...choice, ...("rows" in changes || "query" in changes ? { code: "" } : {}), ...changes };
    draw();
    const entries = Object.entries(choice).flatMap(([key, value]) => (value ? [[key, String(value)]] : []));
    history.replaceState(null, "", `#${new URLSearchParams(entries)}`);
  };
  const sections = [
    startUnits(data, choose),
    startFunctions(data, choose),
    startFlame(data, choose),
    startRanks(data),
  ];
  menu.addEventListener("change", () => choose({ metric: menu.selectedIndex }));
  search.addEventListener("input", () => choose({ query: search.value }));
  for (const { key, box } of boxes) box.addEventListener("change", () => choose({ [key]: box.checked }));
  addEventListener("hashchange", () => {
    choice = choiceInAddress(data);
    draw();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
  draw();
}

start();
