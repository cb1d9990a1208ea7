"use strict";
// The theme, the tables, and what the charts share. Names from a trace only ever become text nodes.

const chartKinds = {};
const redraws = [];

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function control(text, label, action) {
  const button = element("button", "control", text);
  button.setAttribute("aria-label", label);
  button.onclick = action;
  return button;
}

function legendEntry(account, text = account) {
  return element("span", "", element("i", `swatch ${account}`), text);
}

// As the text report writes them.
function duration(ns) {
  if (ns === 0) return "0";
  let size = Math.abs(ns) / 1000, unit = 0;
  for (; size >= 999.5 && unit < 2; unit++) size /= 1000;
  const digits = size.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
  return `${ns < 0 ? "-" : ""}${digits} ${["µs", "ms", "s"][unit]}`;
}

function count(number) {
  return number.toLocaleString("en");
}

// For an axis: every digit that matters, and no others.
function exactDuration(ns, scale = Math.abs(ns)) {
  const [size, unit] = scale >= 1e9 ? [1e9, "s"] : scale >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  return ns === 0 ? "0" : `${+(ns / size).toPrecision(10)} ${unit}`;
}

// About `wanted` round values between the two.
function linearTicks(low, high, wanted) {
  const rough = Math.max((high - low) / wanted, 1), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  const ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  return ticks;
}

function logarithmicTicks(low, high, wanted) {
  if (high < 5 * low) return linearTicks(low, high, wanted);
  let ticks;
  for (const factors of [[1, 2, 5], [1, 3], [1]]) {
    ticks = [];
    for (let power = 1; power <= high; power *= 10)
      ticks.push(...factors.map(factor => factor * power).filter(tick => tick >= low && tick <= high));
    if (ticks.length <= wanted) return ticks;
  }
  return ticks.filter((_, i) => i % Math.ceil(ticks.length / wanted) === 0);
}

const tip = element("div", "tip");

function showTip(event, text) {
  if (!text) return tip.remove();
  tip.textContent = text;
  document.body.append(tip);
  tip.style.left = "0";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  const below = event.clientY + 16;
  tip.style.top = `${below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 8}px`;
}

// A canvas that follows its width and the theme. `draw` gets a context in CSS pixels, the width and
// a look-up of the theme's colours. `describe` gives the tip for a point.
function addCanvas(figure, height, label, draw, describe) {
  const canvas = element("canvas", "");
  canvas.style.height = `${height}px`;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", label);
  canvas.redraw = () => {
    if (!canvas.clientWidth) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), known = {};
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11.5px system-ui, sans-serif";
    pen.textBaseline = "middle";
    draw(pen, canvas.clientWidth, name => known[name] ??= style.getPropertyValue(`--${name}`));
  };
  canvas.addEventListener("pointermove", event => showTip(event, describe(event.offsetX, event.offsetY)));
  canvas.addEventListener("pointerleave", event => showTip(event, ""));
  figure.append(canvas);
  new ResizeObserver(canvas.redraw).observe(canvas);
  redraws.push(canvas.redraw);
  return canvas;
}

// Numbers start largest first. What is unknown stays last either way.
function sortBy(heading) {
  const numeric = heading.classList.contains("n"), before = heading.getAttribute("aria-sort");
  const descending = before ? before === "ascending" : numeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const body = heading.closest("table").tBodies[0], sign = descending ? -1 : 1;
  const collator = new Intl.Collator("en", {numeric: true});
  body.append(...[...body.rows].sort((...rows) => {
    const [a, b] = rows.map(row => row.cells[heading.cellIndex]);
    if (!numeric || !(a.dataset.v || b.dataset.v)) return sign * collator.compare(a.textContent, b.textContent);
    return !a.dataset.v - !b.dataset.v || sign * (a.dataset.v - b.dataset.v) || 0;
  }));
}

function addLegend(bars) {
  const accounts = new Set([...bars.querySelectorAll("i:not(.total)")].map(segment => segment.classList[0]));
  bars.append(element("p", "legend", ...[...accounts].map(account => legendEntry(account))));
}

function addThemes() {
  const system = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
  const button = control("", "Switch between light and dark", () => choose(!root.classList.contains("dark")));
  function choose(dark) {
    root.classList.toggle("dark", dark);
    button.textContent = dark ? "Light" : "Dark";
    for (const redraw of redraws) redraw();
  }
  system.onchange = () => choose(system.matches);
  button.classList.add("theme");
  document.querySelector("main").prepend(button);
  choose(system.matches);
}

function start() {
  for (const heading of document.querySelectorAll("th:has(button)")) heading.onclick = () => sortBy(heading);
  for (const row of document.querySelectorAll("tbody tr")) row.onclick = () => row.classList.toggle("open");
  for (const figure of document.querySelectorAll("[data-chart]"))
    chartKinds[figure.dataset.chart](figure, JSON.parse(figure.firstChild.textContent));
  for (const figure of document.querySelectorAll(".bars.labelled")) addLegend(figure);
  addLinks();
  addThemes();
}
