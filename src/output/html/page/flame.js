/* The flame graph, with callers above what they call. Only what is wide enough to see is drawn. */

const LEVELS_MAX = 40;
const CALLERS_SHOWN = 3;
const LEAST_SHARE = 1 / 500;
const LEAST_LABELLED_SHARE = 1 / 50;
const FOLDED = -1;

/** @typedef {{frame: number, level: number, x: number, share: number, width: number}} Box */

/**
 * The same for a name wherever it is.
 * @param {string} name
 */
function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = (Math.imul(hash, 31) + character.charCodeAt(0)) >>> 0;
  return 8 + (hash % 41);
}

class FlameGraph {
  /** @param {RunData} data */
  constructor(data) {
    this.data = data;
    this.frames = data.flame.frames;
    /** @type {number[][]} */
    this.callees = this.frames.map(() => []);
    this.frames.forEach(([caller], frame) => frame && this.callees[caller].push(frame));
    this.column = TIME;
    this.query = "";
    this.zoom = 0;
    /** @type {Box[]} */
    this.boxes = [];
  }

  /** @param {number} frame */
  cell(frame) {
    return /** @type {FlameCell} */ (this.frames[frame][3 + this.column]);
  }

  /** @param {number} frame */
  name(frame) {
    return frame === FOLDED ? "[folded]" : this.data.flame.names[this.frames[frame][1]];
  }

  /**
   * What is too narrow, or not in the file, becomes one box.
   * @param {Box} box
   * @param {number} whole
   * @param {number} lastLevel
   */
  place(box, whole, lastLevel) {
    this.boxes.push(box);
    const width = (/** @type {number} */ frame) => this.cell(frame)[1];
    const shown = this.callees[box.frame].filter(
      (frame) => box.level < lastLevel && width(frame) >= whole * LEAST_SHARE,
    );
    let { x } = box;
    let rest = box.width - this.cell(box.frame)[2];
    for (const frame of shown.sort((a, b) => width(b) - width(a))) {
      this.place(
        { frame, level: box.level + 1, x, share: width(frame) / whole, width: width(frame) },
        whole,
        lastLevel,
      );
      x += width(frame) / whole;
      rest -= width(frame);
    }
    if (rest >= whole * LEAST_SHARE)
      this.boxes.push({ frame: FOLDED, level: box.level + 1, x, share: rest / whole, width: rest });
  }

  layOut() {
    const path = [this.zoom];
    while (path[0]) path.unshift(this.frames[path[0]][0]);
    const shown = path.filter((_, place) => !place || place >= path.length - 1 - CALLERS_SHOWN);
    const boxes = shown.map((frame, level) => ({ frame, level, x: 0, share: 1, width: this.cell(frame)[1] }));
    const zoomed = boxes[boxes.length - 1];
    this.boxes = boxes.slice(0, -1);
    if (zoomed.width) this.place(zoomed, zoomed.width, zoomed.level + LEVELS_MAX);
    return zoomed.level;
  }

  /** @param {Box} box */
  describe({ frame, width }) {
    const metric = this.data.metrics[this.column] ?? this.data.metrics[TIME];
    const share = `${percentText(width / this.cell(0)[1])} of all`;
    if (frame === FOLDED)
      return `${markedText(metric, this.cell(0)[0], width)} (${share}) in paths too small or deep`;
    const [method, , self, total = width] = this.cell(frame);
    const calls = this.frames[frame][2];
    const parts = [
      `total ${markedText(metric, method, total)} (${share})`,
      frame > 0 && `self ${markedText(metric, method, self)}`,
      calls !== null && counted(calls, "call"),
      METHODS[method],
    ];
    return parts.filter(Boolean).join(" · ");
  }

  /** @param {Box} box @param {boolean} isCaller */
  element(box, isCaller) {
    const name = this.name(box.frame);
    const kinds = [
      box.frame === FOLDED ? "folded" : (isCaller || this.frames[box.frame][2] === null) && "plain",
      this.query && (box.frame !== FOLDED && matches(name, this.query) ? "match" : "faded"),
      box.share < LEAST_LABELLED_SHARE && "narrow",
    ];
    const place = `left:${cssShare(box.x)};width:${cssShare(box.share)};--level:${box.level}`;
    const element = button(
      {
        class: kinds.filter(Boolean).join(" "),
        style: `${place};--hue:${hueOf(name)}`,
        tabindex: box.frame === this.zoom ? 0 : -1,
        title: `${name}\n${this.describe(box)}`,
        "data-value": box.width,
      },
      () => box.frame !== FOLDED && this.zoomTo(box.frame),
      name,
    );
    const tell = () => fill(byId("frame-readout"), html("bdi", {}, name), ` ${this.describe(box)}`);
    element.addEventListener("pointerenter", tell);
    element.addEventListener("focus", tell);
    element.addEventListener("keydown", (event) => this.press(event, box));
    return element;
  }

  /** @param {KeyboardEvent} event @param {Box} from */
  press(event, from) {
    if (event.key === "Escape") return this.zoomTo(0);
    const level = this.boxes.filter((box) => box.level === from.level);
    const near = (/** @type {number} */ step) => this.boxes.filter((box) => box.level === from.level + step);
    const targets = {
      ArrowLeft: level[level.indexOf(from) - 1],
      ArrowRight: level[level.indexOf(from) + 1],
      ArrowUp: near(-1)
        .filter((box) => box.x <= from.x)
        .pop(),
      ArrowDown: near(1).find((box) => box.x >= from.x && box.x < from.x + from.share),
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    this.focus(targets[/** @type {keyof typeof targets} */ (event.key)]);
  }

  /** @param {Box | undefined} box */
  focus(box) {
    if (box) /** @type {HTMLElement} */ (byId("frames").children[this.boxes.indexOf(box)]).focus();
  }

  /** @param {number} frame */
  zoomTo(frame) {
    this.zoom = frame;
    this.draw();
    this.focus(this.boxes.find((box) => box.frame === frame));
  }

  draw() {
    if (!this.cell(this.zoom)[1]) this.zoom = 0;
    const zoomedLevel = this.layOut();
    const levels = Math.max(-1, ...this.boxes.map((box) => box.level)) + 1;
    byId("frames").style.setProperty("--levels", String(levels));
    fill(
      byId("frames"),
      this.boxes.map((box) => this.element(box, box.level < zoomedLevel)),
    );
    fill(
      byId("frame-readout"),
      levels
        ? "Click a frame to zoom. Arrow keys move, Enter zooms and Escape resets."
        : `Nothing to draw: this metric ${this.cell(0)[0] ? "is 0 everywhere" : "was not measured"}.`,
    );
    byId("flame-reset").toggleAttribute("disabled", !this.zoom);
    const { folded, unmeasured, depthMax } = this.data.flame;
    setNotes("flame-notes", [
      this.data.units.rest.length > 1 && "[idle] is left out.",
      folded > 0 &&
        `Folded away, and counted in their callers: ${counted(folded, "path")}, the smallest and ` +
          `any over ${depthMax} deep.`,
      levels > 0 &&
        unmeasured[this.column] > 0 &&
        `Not measured, and so drawn with no self: ${counted(unmeasured[this.column], "path")}.`,
    ]);
  }
}

/** @param {RunData} data @returns {(choice: Choice) => void} */
function startFlame(data) {
  const graph = new FlameGraph(data);
  const detached = /** @type {HTMLInputElement} */ (byId("detached"));
  const hasDetached = data.units.rows.some((unit) => unit.detached);
  byId("flame-reset").addEventListener("click", () => graph.zoomTo(0));
  return ({ metric, query }) => {
    byId("detached-label").hidden = metric !== TIME || !hasDetached;
    graph.column = metric === TIME && detached.checked ? data.metrics.length : metric;
    graph.query = query;
    graph.draw();
  };
}
