/* A table that sorts, and draws only its first rows until more are asked for. */

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

/** @param {Child} headings @param {Child} lines @param {Child} [footer] */
function scrollingTable(headings, lines, footer = null) {
  const parts = [
    html("thead", {}, html("tr", {}, headings)),
    html("tbody", {}, lines),
    html("tfoot", {}, footer),
  ];
  return html("div", { class: "scroller" }, html("table", {}, parts));
}

/** @template Row */
class Table {
  /** @param {HTMLElement} place @param {string} sortId */
  constructor(place, sortId) {
    this.place = place;
    this.sortId = sortId;
    this.descending = true;
    this.limit = FIRST_ROWS;
    this.emptyText = "Nothing to show.";
    /** @type {Column<Row>[]} */
    this.columns = [];
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Row[]} */
    this.footer = [];
    /** @type {Row | null} */
    this.selected = null;
  }

  /** What is missing comes last, in either direction. */
  sorted() {
    const value = this.columns.find((column) => column.id === this.sortId)?.value ?? (() => null);
    const sign = this.descending ? -1 : 1;
    return [...this.rows].sort((left, right) => {
      const [a, b] = [value(left), value(right)];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (Number(a > b) - Number(a < b));
    });
  }

  /** @param {Column<Row>} column */
  heading(column) {
    const sort = () => {
      this.descending = column.id === this.sortId ? !this.descending : column.id !== "name";
      this.sortId = column.id;
      this.draw();
    };
    const order = column.id !== this.sortId ? null : this.descending ? "descending" : "ascending";
    return html(
      "th",
      { scope: "col", class: column.className, "aria-sort": order, "data-column": column.id },
      column.value ? button({}, sort, column.title) : column.title,
    );
  }

  /** @param {Row} row */
  line(row) {
    const line = html(
      "tr",
      { class: row === this.selected ? "selected" : null },
      this.columns.map((column) =>
        html(
          "td",
          { class: column.className, "data-column": column.id, "data-value": column.value?.(row) },
          column.cell(row),
        ),
      ),
    );
    // All of a row stands for its name, unless text is being selected.
    const name = line.querySelector("button");
    line.addEventListener("click", (event) => {
      if (event.target !== name && getSelection()?.isCollapsed) name?.click();
    });
    return line;
  }

  pager() {
    const hidden = this.rows.length - this.limit;
    const resize = (/** @type {number} */ limit) => () => {
      this.limit = limit;
      this.draw();
    };
    const more = `Show ${hidden > MORE_ROWS ? `${MORE_ROWS} more of ${grouped(hidden)}` : `${hidden} more`}`;
    return html(
      "div",
      { class: "pager" },
      !this.rows.length && this.emptyText,
      hidden > 0 && button({}, resize(this.limit + MORE_ROWS), more),
      this.limit > FIRST_ROWS && button({}, resize(FIRST_ROWS), "Show fewer"),
    );
  }

  /** The keyboard's focus and the scroll stay where they were. */
  draw() {
    const buttons = () => [...this.place.querySelectorAll("button")];
    const focused = buttons().findIndex((each) => each === document.activeElement);
    const scrolled = this.place.firstElementChild?.scrollLeft ?? 0;
    const lines = (/** @type {Row[]} */ rows) => rows.map((row) => this.line(row));
    const headings = this.columns.map((column) => this.heading(column));
    const scroller = scrollingTable(headings, lines(this.sorted().slice(0, this.limit)), lines(this.footer));
    fill(this.place, scroller, this.pager());
    scroller.scrollLeft = scrolled;
    if (focused >= 0) (buttons()[focused] ?? buttons().at(-1))?.focus({ preventScroll: true });
  }
}

/** @template {{name: string}} Row @param {(row: Row) => void} select @returns {Column<Row>} */
function nameColumn(select, title = "unit") {
  const text = (/** @type {string} */ name) => (title === "line" ? shortLine(name, 3) : name);
  return {
    id: "name",
    title,
    className: "name",
    value: (row) => row.name,
    cell: (row) => button({ title: row.name }, () => select(row), text(row.name)),
  };
}
