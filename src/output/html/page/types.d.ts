// What the C files beside page/ write. Values are in steps of 10^-decimals of their metric's unit.

interface Metric {
  name: string;
  unit: string;
  decimals: number;
  domain: boolean; // it is the energy of one domain
}

type Known = number | null;
type Method = number; // an index into METHODS

// A figure that is unavailable is null.
type Figure = [
  method: Method,
  total: number,
  self: Known,
  min: Known,
  max: Known,
  low: Known,
  high: Known,
  measured: number,
  doubtful: number,
];

// Each count is of `step` buckets of format/archive/histogram.h, from `first` on.
interface Durations {
  first: number;
  step: number;
  counts: number[];
  p50: number;
  p90: number;
  p99: number;
}

interface Unit {
  name: string;
  calls: Known;
  detached: number; // nanoseconds of async spans and dispatches
  wall: Figure | null;
  figures: (Figure | null)[];
  ratios: ([Method, number] | null)[];
  durations: Durations | null;
}

interface Units {
  rows: Unit[];
  rest: Unit[]; // [outside], and [idle] if there is any
  all: Unit;
  folded: { count: number; selves: ([Method, number] | null)[] };
  ratios: { name: string; rate: boolean }[];
  bucketBits: number;
}

// Only code is within anything: a function in its library, and a line in its function.
type Name = [name: string, within?: string];

// A frame has a cell for each metric, and one more for async and device time; or in a graph of code, one
// for each of SAMPLED. A caller comes first.
type FlameCell = [
  method: Method,
  width: number,
  self: number,
  totalIfNotWidth?: Known,
  low?: number,
  high?: number,
];
type Frame = [caller: number, name: number, calls: Known, ...cells: FlameCell[]];

interface Flame {
  names: Name[];
  frames: Frame[];
  unmeasured: number[];
  folded: number;
  depthMax: number;
}

// A row has a cell for each of SAMPLED, which is null if it is 0.
type CodeCell = [total: number, self: number, low: number, high: number, selfMargin: number] | null;
type CodeRow = [name: number, ...cells: CodeCell[]];

interface CodeTable {
  names: Name[];
  groups: { unit: string; all: CodeRow; count: number; rows: CodeRow[] }[]; // the count is before folding
  folded: number;
}

interface Code {
  flame: Flame;
  whole: CodeTable;
  byUnit: CodeTable | null; // null if the run has no units
}

type Point = [mean: number, min?: number, max?: number] | null;

interface Curve {
  node: string | null; // null for all of them
  nodes: number;
  sensor: string;
  part: string;
  name: string;
  unit: string;
  totalUnit: string;
  total: Known;
  mean: Known;
  max: Known;
  points: Point[];
}

interface Telemetry {
  curves: Curve[];
  stepNs: number;
  folded: number;
  dropped: boolean;
  damaged: boolean;
}

interface Spread {
  method: Method;
  min: number;
  mean: number;
  max: number;
  minAt: string;
  maxAt: string;
  imbalance: number;
  highs: Known[];
  lows: Known[] | null; // null where a bar is one rank
}

interface RankRow {
  name: string;
  spreads: (Spread | null)[];
}

interface Ranks {
  rows: RankRow[];
  size: number;
  perBar: number;
  folded: number;
}

interface ShortList {
  items: string[];
  count: number;
}

interface Warning {
  code: string;
  text: string;
  fields: Record<string, string | number>;
  causes: string[];
  incomplete: boolean;
}

interface Run {
  version: string;
  directory: string;
  complete: boolean;
  command: ShortList;
  hosts: ShortList;
  warnings: { items: Warning[]; count: number };
  machines: ShortList;
  devices: ShortList;
  exit_status: Known;
  signal: Known;
  start_ns: Known;
  wall_ns: Known;
  processes: number;
  threads: number;
  spans: number;
  dispatches: number;
  own_ns: number;
  ranks: { size: Known; recorded: number; missing: number; excluded: number; died: number } | null;
  samples?: { on_cpu: number; lost: number; broken: number; off_cpu: number };
  archive: { dropped_segments: number };
}

interface RunData {
  metrics: Metric[];
  units: Units;
  flame: Flame;
  code: { function: Code; line: Code } | null;
  telemetry: Telemetry;
  ranks: Ranks | null;
  run: Run;
}

// What the reader has chosen, for every section.
interface Choice {
  metric: number;
  query: string;
  unit: string; // "" until one is picked
  code: string; // the function or line that is picked, or ""
  rows: "function" | "line";
  sampled: number; // an index into SAMPLED
  showsCode: boolean; // these three are of the flame graph
  detached: boolean;
  inside: boolean;
}

type Choose = (changes: Partial<Choice>) => void;

interface Column<Row> {
  id: string;
  title: string;
  className?: string;
  value?: (row: Row) => number | string | null; // a column without one cannot be sorted
  cell: (row: Row) => Child;
}

interface Plot {
  label: string;
  count: number;
  point: (place: number | null) => void;
  placeAt?: (x: number) => number; // unless the places are evenly spaced
}

type Child = Node | string | null | false | Child[];
