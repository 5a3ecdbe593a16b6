// Elements and wording. All text enters the page through append(), so it stays text.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const faint = (...children) => html("p", { class: "faint" }, children);
const toned = (tone, text) => html("span", { class: `toned ${tone}` }, text);
const pre = (text) => text && html("pre", { tabindex: 0 }, text);

// Nothing, if there is no content.
const section = (title, about, ...content) =>
  content.flat().some(Boolean) &&
  html("section", {}, html("h2", {}, title), about && faint(about), content);

// Its content is made when it is first opened.
function folded(summary, makeContent) {
  const details = html("details", {}, html("summary", {}, summary));
  details.addEventListener("toggle", () => filled(details, {}, [makeContent()]), { once: true });
  return details;
}

const tiles = (entries) =>
  html("dl", { class: "tiles" }, Object.entries(entries).map(([name, value]) =>
    value != null && value !== "" && html("div", {}, html("dt", {}, name), html("dd", {}, value))));

const legend = (entries) =>
  faint(entries.map(([name, tone]) =>
    [html("span", { class: "key", style: `background: var(--${tone})` }), name]));

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const WHOLE = new Intl.NumberFormat("en-US");
const count = (value) => (value == null ? "" : WHOLE.format(value));

function figure(value) {
  if (typeof value !== "number") return value ?? "";
  if (!Number.isFinite(value)) return "inf";
  const rounded = Number(value.toPrecision(3));
  const isPlain = value === 0 || (Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 1e6);
  return isPlain ? String(rounded) : rounded.toExponential();
}

function scaled(value, units) {
  if (value == null) return "";
  const step = Math.floor(Math.log10(Math.abs(value) || 1) / 3);
  const index = Math.max(0, Math.min(step, units.length - 1));
  return `${figure(value / 1000 ** index)} ${units[index]}`;
}

const duration = (microseconds) => scaled(microseconds, ["µs", "ms", "s"]);
const bytes = (value) => scaled(value, ["B", "kB", "MB", "GB", "TB"]);
const times = (ratio) => (ratio == null ? "" : ratio === Infinity ? "∞" : `${figure(ratio)}×`);
const shareText = (share) => (share === Infinity ? "no match" : `${times(share)} the tolerance`);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

// Spreading 100,000 arguments into Math.max would overflow the stack.
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
