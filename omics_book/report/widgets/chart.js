// Scales and axes of the volcano plot and the gene plot: fixed-size SVG in the style of the book's figures.

const CHART = { width: 336, height: 272 };
const COLOURS = { text: "#22272e", axis: "#6b7178", muted: "#b9bdc3", up: "#b2182b", down: "#2166ac" };
const FONT = { family: "Arial, Helvetica, sans-serif", size: 11.5 };

function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function createChart(description, watermark, { width, height } = CHART) {
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description };
  const font = { "font-family": FONT.family, "font-size": FONT.size, fill: COLOURS.text };
  const topRight = { x: width - 4, y: 12, "text-anchor": "end", fill: "#8a5a00" };
  return createSvgElement("svg", { ...attributes, ...font }, createSvgElement("text", topRight, watermark));
}

// Returns a linear function from the range of `values` to pixels, with a `ticks` property of round values.
function createScale(values, startPixel, endPixel) {
  let [min, max] = [Infinity, -Infinity];
  for (const value of values) if (Number.isFinite(value)) [min, max] = [Math.min(min, value), Math.max(max, value)];
  if (min > max) [min, max] = [0, 1];
  const margin = (max - min) * 0.06 || 0.5;
  [min, max] = [min - margin, max + margin];
  const magnitude = 10 ** Math.floor(Math.log10((max - min) / 6));
  const step = magnitude * [1, 2, 5, 10].find((factor) => (max - min) / (factor * magnitude) <= 6.01);
  const firstTick = Math.ceil(min / step);
  const ticks = range(Math.floor(max / step) - firstTick + 1).map((index) => (firstTick + index) * step);
  return Object.assign((value) => startPixel + ((value - min) / (max - min)) * (endPixel - startPixel), { ticks });
}

function createLine(x1, y1, x2, y2, stroke = COLOURS.axis, attributes = {}) {
  return createSvgElement("line", { x1, y1, x2, y2, stroke, ...attributes });
}

function formatTick(tick) {
  return String(Number(tick.toPrecision(6))).replace("-", "−");
}

function createLeftAxis(y, { left, top, bottom }, label) {
  const rotated = { transform: `translate(13 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" };
  const ticks = y.ticks.flatMap((tick) => [
    createLine(left - 3, y(tick), left, y(tick)),
    createSvgElement("text", { x: left - 5, y: y(tick) + 4, "text-anchor": "end" }, formatTick(tick)),
  ]);
  return [createLine(left, top, left, bottom), createSvgElement("text", rotated, label), ...ticks];
}

function createBottomAxis(x, { left, right, bottom }, label) {
  const createText = (x, offset, text) => createSvgElement("text", { x, y: bottom + offset, "text-anchor": "middle" }, text);
  const ticks = x.ticks.flatMap((tick) => [
    createLine(x(tick), bottom, x(tick), bottom + 3),
    createText(x(tick), 15, formatTick(tick)),
  ]);
  return [createLine(left, bottom, right, bottom), createText((left + right) / 2, 31, truncateText(label, 44)), ...ticks];
}

function measureTextWidth(text) {
  const context = createElement("canvas").getContext("2d");
  context.font = `${FONT.size}px ${FONT.family}`;
  return context.measureText(text).width;
}

// Elides the middle of `text` to fit `maxWidth` characters. An East Asian character counts as two.
function truncateText(text, maxWidth) {
  const characters = [...text];
  const width = characters.length + characters.filter((character) => character >= "\u2e80").length;
  const maxLength = Math.floor((maxWidth * characters.length) / width);
  if (!(characters.length > maxLength)) return text;
  const suffixLength = Math.floor(maxLength / 3);
  const prefix = characters.slice(0, Math.max(maxLength - suffixLength - 1, 1)).join("");
  return `${prefix}…${characters.slice(characters.length - suffixLength).join("")}`;
}
