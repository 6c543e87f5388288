/* Numbers as text. None of it depends on the locale. */

const METHODS = ["unavailable", "exact", "derived", "estimated", "modelled", "sampled"];
const METHOD_MARKS = ["", "", "", "~", "≈", "~"];
const MISSING = "n/a";
const TIME = 0;
const METHOD_SAMPLED = 5;

/** @type {Metric[]} */
const SAMPLED = ["task-clock", "off-cpu", "cpu-wait"].map((name) => ({
  name,
  unit: "ns",
  decimals: 0,
  domain: false,
}));

/** @param {number} value */
function threeDigits(value) {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

/** @param {number} value */
function grouped(value) {
  return value.toFixed(0).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} count @param {string} noun @param {string} [nouns] */
function counted(count, noun, nouns = `${noun}s`) {
  return `${grouped(count)} ${count === 1 ? noun : nouns}`;
}

/**
 * Divides by 1,000 until it is short.
 * @param {number} value
 * @param {string[]} suffixes
 */
function scaled(value, suffixes) {
  let place = 0;
  for (; value >= 999.5 && place + 1 < suffixes.length; place++) value /= 1000;
  return `${threeDigits(value)} ${suffixes[place]}`.trim();
}

/** @param {number} ns */
function timeText(ns) {
  return ns < 999.5 ? `${ns.toFixed(0)} ns` : scaled(ns / 1000, ["µs", "ms", "s"]);
}

/** @param {number} count */
function countText(count) {
  return count < 100000 ? grouped(count) : scaled(count, ["", "k", "M", "G", "T", "P", "E"]);
}

/** @param {number} amount @param {string} unit */
function amountText(amount, unit) {
  if (amount === 0) return `0 ${unit}`;
  if (unit === "%") return `${threeDigits(amount)}%`;
  const small = amount < 1 && (unit === "J" || unit === "W");
  const prefixes = small ? ["µ", "m", ""] : ["", "k", "M", "G", "T", "P"];
  return scaled(
    small ? amount * 1e6 : amount,
    prefixes.map((prefix) => prefix + unit),
  );
}

/** @param {number} share */
function percentText(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/** @param {Metric} metric @param {number} value */
function valueText(metric, value) {
  const amount = value / 10 ** metric.decimals;
  if (metric.unit === "ns") return timeText(amount);
  if (metric.unit === "J") return amountText(amount, "J");
  const text = amount < 999.5 && amount % 1 ? String(Number(amount.toPrecision(3))) : countText(amount);
  return `${text} ${metric.unit}`.trim();
}

/**
 * With the mark of its method.
 * @param {Metric} metric
 * @param {Method} method
 * @param {Known} value
 */
function markedText(metric, method, value) {
  return value === null || !method ? MISSING : METHOD_MARKS[method] + valueText(metric, value);
}

/** @param {Metric} metric @param {number} value */
function exactText(metric, value) {
  const text = metric.decimals ? (value / 10 ** metric.decimals).toFixed(metric.decimals) : grouped(value);
  return `${text} ${metric.unit}`.trim();
}

/**
 * As text, or as a pattern if it is one.
 * @param {string} name
 * @param {string} query
 */
function matches(name, query) {
  if (name.toLowerCase().includes(query.trim().toLowerCase())) return true;
  try {
    return new RegExp(query.trim(), "i").test(name);
  } catch {
    return false;
  }
}

/** @param {Metric} metric @param {number} low @param {number} high */
function intervalText(metric, low, high) {
  return `${valueText(metric, low)} to ${valueText(metric, high)}`;
}

/**
 * A line with only the last `parts` of its file's path.
 * @param {string} name
 * @param {number} parts
 */
function shortLine(name, parts) {
  const all = name.split("/");
  return /:\d+$/.test(name) && all.length > parts
    ? (parts > 1 ? "…/" : "") + all.slice(-parts).join("/")
    : name;
}

/** @param {number} share */
function marginShareText(share) {
  return `±${share < 0.0995 ? percentText(share) : `${grouped(100 * share)}%`}`;
}

/**
 * A round value needs no zeros after the point.
 * @param {number} value
 * @param {(value: number) => string} text
 */
function tickText(value, text) {
  return value ? text(value).replace(/(\.\d*[1-9])0+\b|\.0+\b/, "$1") : "0";
}
