// A heat map of the first genes that the gene browser lists, each centred on its own mean.

const HEAT_MAP = { geneCount: 30, width: 680, left: 124, rowHeight: 14 };

// `genes` holds each row's name and values. Samples are sorted as in `createGenePlot`.
function createHeatMap(genes, { samples }, { positions, names, colours }, { stamp: watermark }) {
  const { width, left, rowHeight } = HEAT_MAP;
  const maxNameWidth = Math.max(...(names ?? [""]).map((name) => measureTextWidth(truncateText(name, 26))));
  const isRotated = maxNameWidth > (width - left) / (names?.length ?? 1) - 6;
  const top = 24 + (isRotated ? maxNameWidth : 10);
  const order = range(samples.length)
    .filter((sample) => positions[sample] !== null)
    .sort((a, b) => positions[a] - positions[b]);
  const rows = genes.map(({ values }) => {
    const finiteValues = order.map((sample) => values[sample]).filter(Number.isFinite);
    const mean = finiteValues.reduce((sum, value) => sum + value, 0) / finiteValues.length;
    return order.map((sample) => values[sample] - mean);
  });
  const magnitudes = Float64Array.from(rows.flat().filter(Number.isFinite), Math.abs).sort();
  const limit = magnitudes[Math.floor(0.98 * magnitudes.length)] || 1;
  const [cellWidth, bottom] = [(width - left) / order.length, top + rowHeight * rows.length];
  const svg = createChart("A heat map of the genes in the table", watermark, { width, height: bottom + 22 });

  const createCell = (column, y, height, fill, tooltip) =>
    createSvgElement("rect", { x: left + column * cellWidth, y, width: cellWidth, height, fill }, createSvgElement("title", {}, tooltip));
  rows.forEach((row, index) => {
    const y = top + index * rowHeight;
    const label = { x: left - 4, y: y + 11, "text-anchor": "end", "font-style": "italic" };
    svg.append(createSvgElement("text", label, truncateText(genes[index].name, 15)));
    row.forEach((value, column) => {
      const tooltip = `${samples[order[column]]}: ${formatNumber(value) || "missing"}`;
      svg.append(createCell(column, y, rowHeight, getDivergingColour(value / limit), tooltip));
    });
  });
  for (const [position, columns] of Map.groupBy(range(order.length), (column) => positions[order[column]])) {
    const [start, end] = [left + columns[0] * cellWidth, left + (columns.at(-1) + 1) * cellWidth];
    const name = names?.[position] ?? formatNumber(position);
    const label = truncateText(name, isRotated ? 26 : Math.max((end - start) / 6.2, 2));
    const anchor = isRotated
      ? { transform: `translate(${(start + end) / 2 + 4} ${top - 9}) rotate(-90)` }
      : { x: (start + end) / 2, y: top - 9, "text-anchor": "middle" };
    svg.append(
      createLine(start + 1, top - 4, end - 1, top - 4, colours?.[position] ?? COLOURS.axis, { "stroke-width": 3 }),
      createSvgElement("text", anchor, label, createSvgElement("title", {}, name)),
    );
  }
  const scale = `log2 from the gene's mean: −${formatNumber(limit)} (blue) to ${formatNumber(limit)} (red). Each column is a sample.`;
  svg.append(createSvgElement("text", { x: left, y: bottom + 16 }, scale));
  return svg;
}

// Returns blue at −1, white at 0 and red at 1, and grey for a missing value.
function getDivergingColour(value) {
  if (Number.isNaN(value)) return COLOURS.muted;
  const channels = (value > 0 ? COLOURS.up : COLOURS.down).match(/\w\w/g).map((hex) => parseInt(hex, 16));
  return `rgb(${channels.map((channel) => Math.round(255 + (channel - 255) * Math.min(Math.abs(value), 1))).join(",")})`;
}
