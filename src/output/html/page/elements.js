/* Builds the page. Text only ever becomes a text node or an attribute's value, never markup. */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Element} parent @param {Child} child */
function add(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => add(parent, each));
  else if (child) parent.append(child);
}

/** @param {Element} parent @param {Child[]} children */
function fill(parent, ...children) {
  parent.replaceChildren();
  add(parent, children);
}

/** @typedef {Record<string, string | number | null | undefined>} Attributes */

/** @template {Element} T @param {T} element @param {Attributes} attributes @param {Child[]} children */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (value !== null && value !== undefined) element.setAttribute(name, String(value));
  add(element, children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function html(tag, attributes, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Attributes} attributes @param {() => void} act @param {Child[]} children */
function button(attributes, act, ...children) {
  const element = html("button", { type: "button", ...attributes }, children);
  element.addEventListener("click", act);
  return element;
}

/**
 * Buttons of which one is pressed. Returns them, and what shows the reader's choice on them.
 * @template {keyof Choice} Key
 * @param {Key} key
 * @param {[value: Choice[Key], text: string, hint?: string][]} options
 * @param {Choose} choose
 */
function switcher(key, options, choose) {
  const buttons = options.map(([value, text, title]) =>
    button({ title }, () => choose({ [key]: value }), text),
  );
  const show = (/** @type {Choice} */ choice) =>
    buttons.forEach((each, place) =>
      each.setAttribute("aria-pressed", String(options[place][0] === choice[key])),
    );
  return { element: html("span", { class: "switcher", role: "group" }, buttons), show };
}

/** @param {number} share */
function cssShare(share) {
  return `${(100 * Math.min(share, 1)).toFixed(4)}%`;
}

/** @param {string} id @param {(string | false)[]} sentences */
function setNotes(id, sentences) {
  fill(byId(id), sentences.filter(Boolean).join(" "));
}

/** @param {Metric} metric @param {Method} method @param {Known} value @returns {Child} */
function figureText(metric, method, value) {
  if (value === null || !method) return html("span", { class: "missing", title: "not measured" }, MISSING);
  const title = `${exactText(metric, value)}, ${METHODS[method]}`;
  return html("span", { class: METHODS[method], title }, markedText(metric, method, value));
}

/**
 * A bar from `from` to `to`, as shares of its track.
 * @param {string} kind
 * @param {number} from
 * @param {number} to
 */
function stretch(kind, from, to) {
  return html("i", { class: kind, style: `left:${cssShare(from)};width:${cssShare(to - from)}` });
}

/**
 * A drawing whose coordinates are shares of its box, with y upwards. The pointer or the arrow keys
 * choose one of `count` places along it, which `point` is told; null is none.
 * @param {Plot} plot
 * @param {Child[]} shapes
 */
function plotArea({ label, count, point, placeAt = (x) => Math.floor(x * count) }, ...shapes) {
  const drawing = svg(
    "svg",
    { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    svg("g", { transform: "matrix(1 0 0 -1 0 1)" }, shapes),
  );
  const area = html("div", { class: "plot", tabindex: 0, role: "img", "aria-label": label }, drawing);
  let place = -1;
  const move = (/** @type {number} */ to) => point((place = Math.max(0, Math.min(count - 1, to))));
  area.addEventListener("pointermove", (event) => {
    const box = area.getBoundingClientRect();
    move(placeAt((event.clientX - box.left) / box.width));
  });
  area.addEventListener("keydown", (event) => {
    const stride = event.shiftKey ? 10 : 1;
    const to = { ArrowLeft: place - stride, ArrowRight: place + stride, Home: 0, End: count }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    move(to);
  });
  for (const type of ["pointerleave", "blur"]) area.addEventListener(type, () => point(null));
  return area;
}

/**
 * Labels at shares of an axis.
 * @param {"x" | "y"} axis
 * @param {[number, string][]} ticks
 */
function axisLabels(axis, ticks) {
  const side = axis === "x" ? "left" : "bottom";
  return html(
    "div",
    { class: `axis-${axis}`, "aria-hidden": "true" },
    ticks.map(([share, text]) => html("span", { style: `${side}:${cssShare(share)}` }, text)),
  );
}

/**
 * Round values from 0 to `most`, at most five of them.
 * @param {number} most
 */
function roundTicks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = power * ([1, 2, 5].find((times) => most / (times * power) < 5) ?? 10);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, index) => index * step);
}

/** @param {number} most @param {(value: number) => string} text */
function valueAxis(most, text) {
  const ticks = roundTicks(most);
  return {
    labels: axisLabels(
      "y",
      ticks.map((tick) => [tick / most, tickText(tick, text)]),
    ),
    grid: ticks.map((tick) => svg("path", { class: "grid", d: `M0 ${tick / most}H1` })),
  };
}
