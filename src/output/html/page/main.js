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

function start() {
  /** @type {RunData} */
  const data = JSON.parse(byId("data").textContent ?? "");
  const menu = /** @type {HTMLSelectElement} */ (byId("metric"));
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  startTheme();
  drawRun(data);
  startTelemetry(data.telemetry);
  fill(
    menu,
    data.metrics.map((metric) => html("option", {}, metric.name)),
  );

  const sections = [startUnits(data), startFlame(data), startRanks(data)];
  const draw = () =>
    sections.forEach((section) => section({ metric: menu.selectedIndex, query: search.value }));
  menu.addEventListener("change", draw);
  search.addEventListener("input", draw);
  byId("detached").addEventListener("change", draw);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
  draw();
}

start();
