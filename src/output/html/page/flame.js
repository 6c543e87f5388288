/* The flame graph, with callers above what they call. Only what is wide enough to see is drawn. */

const LEVELS_MAX = 40;
const CODE_LEVELS_MAX = 120;
const CALLERS_SHOWN = 3;
const LEAST_SHARE = 1 / 500;
const LEAST_LABELLED_SHARE = 1 / 50;
const FOLDED = -1;

// Of a long chain of calls that all have one width, only the ends are drawn until it is clicked.
const CHAIN_HEAD = 1;
const CHAIN_TAIL = 3;
const LEAST_CHAIN_SKIPPED = 6;

// They leave blue to the units.
const CODE_HUES = [30, 100, 50, 355, 160, 275, 12, 75, 320];

/**
 * A box that is FOLDED stands for the callees of `caller` but those in `drawn`. One with `skipped` stands
 * for so many frames of a chain.
 * @typedef {{frame: number, level: number, x: number, share: number, width: number}} Place
 * @typedef {Place & {caller?: number, drawn?: number[], skipped?: number}} Box
 */

/**
 * The same for a name wherever it is.
 * @param {string} name
 */
function hashOf(name) {
  let hash = 0;
  for (const character of name) hash = (Math.imul(hash, 31) + character.charCodeAt(0)) >>> 0;
  return hash;
}

class FlameGraph {
  /** @param {Flame} flame @param {Metric[]} metrics one for each column @param {string} note */
  constructor(flame, metrics, note) {
    this.flame = flame;
    this.metrics = metrics;
    this.note = note;
    this.isOfCode = metrics === SAMPLED;
    this.frames = flame.frames;
    /** @type {number[][]} */
    this.callees = this.frames.map(() => []);
    this.frames.forEach(([caller], frame) => frame && this.callees[caller].push(frame));
    this.column = TIME;
    this.choice = { query: "", code: "", unit: "", rows: "", inside: false };
    this.zoom = 0;
    /**
     * Once [folded] is opened: the callees that were beside it.
     * @type {{drawn: number[], column: number} | null}
     */
    this.opened = null;
    /** @type {Set<number>} */
    this.inOpenChain = new Set();
    // The widest come first, and so differ in colour.
    const withins = [...new Set(flame.names.map(([, within]) => within).filter(Boolean))];
    this.hues = new Map(withins.map((within, place) => [within, CODE_HUES[place % CODE_HUES.length]]));
    /** @type {Box[]} */
    this.boxes = [];
  }

  /** @param {number} frame */
  cell(frame) {
    return /** @type {FlameCell} */ (this.frames[frame][3 + this.column]);
  }

  /** @param {number} frame */
  width(frame) {
    return this.cell(frame)[1];
  }

  /** @param {number} frame @returns {Name} */
  name(frame) {
    return frame === FOLDED ? ["[folded]"] : this.flame.names[this.frames[frame][1]];
  }

  /**
   * The frames of code from `first` on that have its width. One that is sought ends the chain.
   * @param {number} first
   */
  chainFrom(first) {
    const chain = [first];
    for (let frame = first; this.name(frame)[1] !== undefined && !this.isSought(frame); ) {
      const next = this.callees[frame].find((callee) => this.width(callee) === this.width(first));
      if (next === undefined) break;
      chain.push((frame = next));
    }
    return chain;
  }

  /** Returns the last box that it adds. @param {Box} first */
  placeChain(first) {
    const chain = this.inOpenChain.has(first.frame) ? [] : this.chainFrom(first.frame);
    const skipped = chain.length - CHAIN_HEAD - CHAIN_TAIL;
    const boxes =
      skipped < LEAST_CHAIN_SKIPPED
        ? [first]
        : [
            ...chain.slice(0, CHAIN_HEAD).map((frame) => ({ frame })),
            { frame: first.frame, skipped },
            ...chain.slice(-CHAIN_TAIL).map((frame) => ({ frame })),
          ].map((box, place) => ({ ...first, ...box, level: first.level + place }));
    this.boxes.push(...boxes);
    return boxes[boxes.length - 1];
  }

  /** @param {number} first */
  openChain(first) {
    this.chainFrom(first).forEach((frame) => this.inOpenChain.add(frame));
    this.draw();
    this.focus(this.boxes.find((box) => box.frame === first));
  }

  /**
   * What is too narrow, or not in the file, becomes one box.
   * @param {Box} box
   * @param {number} calleesWidth
   * @param {{whole: number, lastLevel: number, hidden: number[]}} view
   */
  placeCallees(box, calleesWidth, view) {
    const { whole, lastLevel, hidden } = view;
    const level = box.level + 1;
    const drawn = this.callees[box.frame].filter(
      (frame) => level <= lastLevel && this.width(frame) >= whole * LEAST_SHARE && !hidden.includes(frame),
    );
    let { x } = box;
    let rest = calleesWidth;
    for (const frame of drawn.sort((a, b) => this.width(b) - this.width(a))) {
      const width = this.width(frame);
      const callee = this.placeChain({ frame, level, x, share: width / whole, width });
      this.placeCallees(callee, width - this.cell(callee.frame)[2], view);
      x += callee.share;
      rest -= width;
    }
    if (rest >= whole * LEAST_SHARE)
      this.boxes.push({
        frame: FOLDED,
        level,
        x,
        share: rest / whole,
        width: rest,
        caller: box.frame,
        drawn,
      });
  }

  /** Returns the level of the frame that fills the width. */
  layOut() {
    const path = [this.zoom];
    while (path[0]) path.unshift(this.frames[path[0]][0]);
    const shown = path.filter((_, place) => !place || place >= path.length - 1 - CALLERS_SHOWN);
    this.boxes = shown.map((frame, level) => ({ frame, level, x: 0, share: 1, width: this.width(frame) }));
    const zoomed = this.boxes[shown.length - 1];
    const hidden = this.callees[this.zoom].filter(
      (frame) =>
        this.opened?.drawn.includes(frame) || (this.choice.inside && this.name(frame)[0] === "[outside]"),
    );
    const self = this.cell(this.zoom)[2];
    const calleesWidth = hidden.reduce((rest, frame) => rest - this.width(frame), zoomed.width - self);
    const whole = calleesWidth + (this.opened ? 0 : self);
    const lastLevel = zoomed.level + (this.isOfCode ? CODE_LEVELS_MAX : LEVELS_MAX);
    if (!zoomed.width) this.boxes.pop();
    else if (whole > 0) this.placeCallees(zoomed, calleesWidth, { whole, lastLevel, hidden });
    return zoomed.level;
  }

  /** @param {Box} box */
  describe({ frame, width, skipped }) {
    if (skipped) return "that only call the next one. Click to see them.";
    const metric = this.metrics[this.column];
    const share = `${percentText(width / this.width(0))} of all`;
    if (frame === FOLDED)
      return `${markedText(metric, this.cell(0)[0], width)} (${share}) in paths too small or deep`;
    const [method, , self, total, low = 0, high] = this.cell(frame);
    const calls = this.frames[frame][2];
    const within = this.name(frame)[1];
    const parts = [
      within && `in ${within}`,
      `total ${markedText(metric, method, total ?? width)} (${share})`,
      high && `95% interval ${intervalText(metric, low, high)}`,
      (this.isOfCode ? within !== undefined : frame > 0) && `self ${markedText(metric, method, self)}`,
      calls !== null && counted(calls, "call"),
      METHODS[method],
    ];
    return parts.filter(Boolean).join(" · ");
  }

  /**
   * Whether it is what the reader searches for or has picked; null if there is no such thing.
   * @param {number} frame
   */
  isSought(frame) {
    const { query, code } = this.choice;
    const [name, within] = this.name(frame);
    if (this.isOfCode && code) return within !== undefined && name === code;
    return query ? frame !== FOLDED && matches(name, query) : null;
  }

  /** @param {Box} box @param {boolean} isCaller */
  element(box, isCaller) {
    const [name, within] = box.skipped ? [`… ${box.skipped} frames`, ""] : this.name(box.frame);
    const isMark = !box.frame || name === "[outside]" || (within !== undefined && /^\[.*\]$/.test(name));
    const isSought = this.isSought(box.frame);
    const kinds = [
      box.skipped && "chain",
      box.frame === FOLDED
        ? "folded"
        : isCaller || isMark
          ? "plain"
          : this.isOfCode && within === undefined && "unit",
      isSought !== null && (isSought ? "match" : "faded"),
      within === undefined &&
        box.frame > 0 &&
        sampledUnit(name) === sampledUnit(this.choice.unit) &&
        "picked",
      box.share < LEAST_LABELLED_SHARE && "narrow",
    ];
    const place = `left:${cssShare(box.x)};width:${cssShare(box.share)};--level:${box.level}`;
    const hue = within ? (this.hues.get(within) ?? 0) + (hashOf(name) % 7) : 8 + (hashOf(name) % 41);
    const element = button(
      {
        class: kinds.filter(Boolean).join(" "),
        style: `${place};--hue:${hue}`,
        tabindex: box.frame === this.zoom ? 0 : -1,
        title: `${name}\n${this.describe(box)}`,
        "data-value": box.width,
        "data-within": this.choice.rows === "line" ? within : null,
      },
      () =>
        box.skipped
          ? this.openChain(box.frame)
          : box.frame === FOLDED
            ? this.open(box)
            : this.zoomTo(box.frame),
      within && this.choice.rows === "line" ? shortLine(name, 1) : name,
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

  /** Gives the whole width to what is folded, if the file has any of it. @param {Box} box */
  open({ caller = 0, drawn = [] }) {
    const beside = [...drawn, ...(caller === this.zoom ? (this.opened?.drawn ?? []) : [])];
    if (this.callees[caller].some((frame) => this.width(frame) && !beside.includes(frame)))
      this.zoomTo(caller, { drawn: beside, column: this.column });
  }

  /** @param {number} frame @param {FlameGraph["opened"]} opened */
  zoomTo(frame, opened = null) {
    this.zoom = frame;
    this.opened = opened;
    this.draw();
    this.focus(this.boxes.find((box) => box.frame === frame));
  }

  draw() {
    if (!this.width(this.zoom)) this.zoom = 0;
    if (this.opened?.column !== this.column) this.opened = null;
    const zoomedLevel = this.layOut();
    const levels = Math.max(-1, ...this.boxes.map((box) => box.level)) + 1;
    byId("frames").style.setProperty("--levels", String(levels));
    byId("frames").classList.toggle("code", this.isOfCode);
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
    byId("flame-reset").toggleAttribute("disabled", !this.zoom && !this.opened);
    const { folded, unmeasured, depthMax } = this.flame;
    setNotes("flame-notes", [
      this.note,
      folded > 0 &&
        `Folded away, and counted in their callers: ${counted(folded, "path")}, the smallest and ` +
          `any over ${depthMax} deep.`,
      levels > 0 &&
        unmeasured[this.column] > 0 &&
        `Not measured, and so drawn with no self: ${counted(unmeasured[this.column], "path")}.`,
    ]);
  }
}

/** @param {RunData} data @param {Choose} choose @returns {(choice: Choice) => void} */
function startFlame({ flame, code, metrics, units }, choose) {
  const ofUnits = new FlameGraph(
    flame,
    [...metrics, metrics[TIME]],
    units.rest.length > 1 ? "[idle] is left out." : "",
  );
  const blue = units.rows.length ? "Units are blue. " : "";
  const ofCode = code && {
    function: new FlameGraph(code.function.flame, SAMPLED, `${blue}The code of one library has one colour.`),
    line: new FlameGraph(code.line.flame, SAMPLED, `${blue}The lines of one function have one colour.`),
  };
  let graph = ofUnits;
  const hasDetached = units.rows.some((unit) => unit.detached);
  const view = switcher(
    "showsCode",
    [
      [false, "Units"],
      [true, "With code", "the sampled call stacks inside each unit"],
    ],
    choose,
  );
  fill(byId("view-switch"), code && units.rows.length > 0 && view.element);
  const showSwitches = codeSwitches("code-switches", choose);
  byId("flame-reset").addEventListener("click", () => graph.zoomTo(0));
  return (choice) => {
    graph = ofCode && choice.showsCode ? ofCode[choice.rows] : ofUnits;
    byId("detached-label").hidden = graph !== ofUnits || choice.metric !== TIME || !hasDetached;
    byId("inside-label").hidden = !units.rows.length;
    byId("code-switches").hidden = graph === ofUnits;
    view.show(choice);
    showSwitches(choice);
    const ofMetric = choice.metric === TIME && choice.detached ? metrics.length : choice.metric;
    graph.column = graph === ofUnits ? ofMetric : choice.sampled;
    graph.choice = choice;
    graph.draw();
  };
}
