// A uPlot chart that follows the theme and its box's width, and that keys can walk through.

const KEYS_HELP = "Arrow keys move, + and − zoom, 0 resets. Or drag to zoom, and double-click to reset.";
const charts = [];

const axis = (label, show, more = {}) => ({
  label,
  labelSize: label ? 20 : 0,
  labelFont: "12px system-ui, sans-serif",
  stroke: () => colour("faint"),
  grid: { stroke: () => colour("line"), width: 1 },
  ticks: { show: false },
  values: (_, splits) => splits.map((value) => (value == null ? "" : show(value))),
  ...more,
});

const WHOLE_STEPS = [...Array(13).keys()].flatMap((power) => [1, 2, 5].map((n) => n * 10 ** power));
const wholeAxis = (label, show = count, more = {}) => axis(label, show, { incrs: WHOLE_STEPS, size: 34, ...more });
const power = (exponent) => figure(10 ** exponent);
const line = (tone) => ({ stroke: () => colour(tone), width: 1.5, spanGaps: true });

// Marks, at most one for each pixel, since a line would suggest values between the calls.
const dots = (tone) => ({
  paths: (chart, series, first, last) => {
    const radius = (last - first > 300 ? 1.5 : 3.5) * devicePixelRatio;
    const fill = new Path2D();
    const taken = new Set();
    for (let i = first; i <= last; i++) {
      if (chart.data[series][i] == null) continue;
      const x = Math.round(chart.valToPos(chart.data[0][i], "x", true));
      const y = Math.round(chart.valToPos(chart.data[series][i], "y", true));
      if (taken.has((x >> 1) * 4096 + (y >> 1))) continue;
      taken.add((x >> 1) * 4096 + (y >> 1));
      fill.moveTo(x + radius, y);
      fill.arc(x, y, radius, 0, 2 * Math.PI);
    }
    return { fill };
  },
  fill: () => colour(tone),
  points: { show: false },
});

// `items` is what the cursor can rest on: {length, place(i): [x, y], describe(i), at(x, y)}, and
// perhaps the `start` and a `row` length for the up and down keys.
function plot(label, { data, series, x, y, axes, items, height = 240, draw }) {
  const readout = html("p", { class: "readout", "aria-live": "polite" });
  const box = html("div", { class: "plot", tabindex: 0, role: "application", "aria-label": `${label}. ${KEYS_HELP}` });
  let current = null;
  let isKeyed = false;
  const select = (index) => {
    current = index;
    readout.textContent = index == null ? "" : items.describe(index);
  };
  const follow = (chart) => {
    const { left, top } = chart.cursor;
    if (!isKeyed && left >= 0) select(items.at(chart.posToVal(left, "x"), chart.posToVal(top, "y")));
  };
  const paint = (chart) => {
    const { left, top, width, height: tall } = chart.bbox;
    chart.ctx.save();
    chart.ctx.beginPath();
    chart.ctx.rect(left, top, width, tall);
    chart.ctx.clip();
    draw?.(chart.ctx, (value) => chart.valToPos(value, "x", true), (value) => chart.valToPos(value, "y", true), chart);
    chart.ctx.restore();
  };
  const chart = new uPlot({
    width: 600, height, axes, series: [{}, ...series],
    legend: { show: false },
    cursor: { points: { show: false } },
    scales: { x: { time: false, min: x[0], max: x[1] }, y: { range: [smallest(y), largest(y)], dir: y[0] < y[1] ? 1 : -1 } },
    hooks: { setCursor: [follow], draw: [paint] },
  }, data ?? [x], box);
  const zoom = (min, max) => chart.batch(() => chart.setScale("x", { min, max }));

  function go(index, factor = 1) {
    select(clamp(index, 0, items.length - 1));
    const [across, up] = items.place(current);
    const { min, max } = chart.scales.x;
    if (factor !== 1 || across < min || across > max) {
      const span = clamp((max - min) * factor, 2, x[1] - x[0]);
      const left = clamp(across - span / 2, x[0], x[1] - span);
      zoom(left, left + span);
    }
    isKeyed = true;
    chart.setCursor({ left: chart.valToPos(across, "x"), top: chart.valToPos(up, "y") });
  }

  const page = Math.ceil(items.length / 20);
  const moves = { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
  if (items.row) Object.assign(moves, { ArrowUp: -items.row, ArrowDown: items.row });
  const zooms = { "+": 0.5, "=": 0.5, "-": 2, 0: Infinity };
  filled(box, {
    focus: () => box.matches(":focus-visible") && go(current ?? items.start ?? 0),
    pointermove: () => { isKeyed = false; },
    dblclick: () => zoom(...x),
    keydown: (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in moves || event.key in zooms)) return;
      event.preventDefault();
      go((current ?? 0) + (moves[event.key] ?? 0), zooms[event.key]);
    },
  }, []);
  new ResizeObserver(() => box.clientWidth && chart.setSize({ width: box.clientWidth, height })).observe(box);
  charts.push(chart);
  select(items.start ?? null);
  return html("div", {}, box, readout);
}

// The index of the nearest of ascending `values`.
function nearest(values, wanted) {
  let [low, high] = [0, values.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (values[middle] < wanted) low = middle;
    else high = middle;
  }
  return wanted - values[low] <= values[high] - wanted ? low : high;
}

const itemsAlong = (xs, ys, describe, start) =>
  ({ length: xs.length, place: (i) => [xs[i], ys[i] ?? 0], at: (x) => nearest(xs, x), describe, start });

function padded(xs) {
  const margin = Math.max(0.5, (xs.at(-1) - xs[0]) / 100);
  return [xs[0] - margin, xs.at(-1) + margin];
}

// A scale of powers of ten, with a place below them for 0 and one above for infinity.
function decadeScale(values, show, ends = {}) {
  const exponents = values.filter((value) => value > 0 && Number.isFinite(value)).map(Math.log10);
  const low = Math.floor(smallest(exponents.length ? exponents : [0]));
  const high = Math.max(low + 1, Math.ceil(largest(exponents)));
  const step = Math.ceil((high - low) / 5);
  const splits = [];
  for (let at = Math.floor(low / step) * step; at < high + step; at += step) splits.push(at);
  const [zero, infinity] = [splits[0] - step, splits.at(-1) + step];
  if (ends.zero) splits.unshift(zero);
  if (ends.infinity) splits.push(infinity);
  const name = (at) => (at === zero ? ends.zero : at === infinity ? ends.infinity : show(10 ** at));
  return {
    range: [splits[0] - step / 3, splits.at(-1) + step / 3],
    place: (value) => (value == null ? null : clamp(Math.log10(value), splits[0], splits.at(-1))),
    axis: (label) => axis(label, name, { splits: () => splits, size: 72 }),
  };
}
