// The gene browser: filter controls, a table, a volcano plot, a plot of the selected gene and a heat map, all linked.

const MIN_FOLD_CHANGES = [1.5, 2, 4];

async function initGeneBrowser(host) {
  const payload = host.nextElementSibling.dataset;
  const [loaded, metadata, buffer] = await Promise.all([
    loadTable(host),
    decompressBase64(payload.metadata).json(),
    decompressBase64(payload.values).arrayBuffer(),
  ]);
  const { table, settings } = loaded;
  const decodeValues = createValueDecoder(buffer, metadata);
  const [idColumn, symbolColumn] = [settings.levels - 1, table.columnNames.indexOf("symbol")];
  const [effects, pValues, qValues, stabilities] = ["effect", "p_value", "q_value", "found_again"].map((name) =>
    table.columnNames.includes(name) ? table.getNumbers(table.columnNames.indexOf(name)) : undefined,
  );
  const getName = (row) => (symbolColumn >= 0 && table.getText(row, symbolColumn)) || table.getText(row, idColumn);
  const comparisonByRow = table.cells.map((_, row) => (idColumn ? table.getText(row, 0) : ""));
  const { comparisons } = metadata;
  const columns = settings.columns.filter(({ index }) => !idColumn || index > 0);
  const searchKeys = table.getSearchKeys(getTextColumns(columns).concat(idColumn));
  const reportMissingGenes = createMissingGeneReporter(metadata.untested);

  const isSignificant = (row) => qValues[row] < settings.q;
  const subsets = [
    ["all genes", () => true],
    [`adjusted P < ${settings.q}`, isSignificant],
    effects && [`up, adjusted P < ${settings.q}`, (row) => isSignificant(row) && effects[row] > 0],
    effects && [`down, adjusted P < ${settings.q}`, (row) => isSignificant(row) && effects[row] < 0],
    stabilities && ["significant and stable", (row) => isSignificant(row) && stabilities[row] >= settings.minStability],
  ].filter(Boolean);
  const comparisonSelect = createSelect(comparisons);
  const searchInput = createElement("input", { type: "search", placeholder: "Name or id, or a list" });
  const subsetSelect = createSelect(subsets.map(([name]) => name));
  const foldChangeSelect = createSelect(["any", ...MIN_FOLD_CHANGES.map((foldChange) => `${foldChange} or more`)]);
  const clearButton = Object.assign(createButton("Clear the dragged region", () => setRegionFilter(null)), { hidden: true });
  const controls = createElement("div", { className: "controls" }, createLabel("Search", searchInput));
  const comparisonLabel = table.columnNames[0].replace(/^./, (initial) => initial.toUpperCase()) || "List";
  if (comparisons.length > 1) controls.prepend(createLabel(comparisonLabel, comparisonSelect));
  if (qValues) controls.append(createLabel("Show", subsetSelect));
  if (effects) controls.append(createLabel("Fold change", foldChangeSelect));
  controls.append(clearButton);

  const callbacks = { getName, onPoint: goToRow, onRegion: setRegionFilter };
  const volcano = effects && pValues && createVolcanoPlot({ effects, pValues, qValues }, settings, callbacks);
  const genePanel = createElement("div", { className: "chart gene" });
  const geneResults = createElement("details", { className: "folded", hidden: true });
  const heatMapPanel = createElement("div", { className: "heat-map" });
  const heatMapSummary = createElement("summary", {}, "Heat map of the first genes listed");
  const heatMap = createElement("details", { className: "folded", ontoggle: drawHeatMap }, heatMapSummary, heatMapPanel);
  const status = createElement("p", { className: "status", role: "status" });
  const hint = volcano
    ? "Choose a row or a point to draw that gene. Drag over points to list them."
    : "Choose a row to draw that gene.";
  const charts = createElement("div", { className: "charts" }, ...(volcano ? [volcano.element] : []), genePanel);
  const container = createElement("div", {}, controls, status, charts, geneResults, heatMap, createElement("p", { className: "hint" }, hint));
  host.querySelector(".preview").replaceWith(container);

  let [comparisonRows, regionFilter, selectedRow, drawTimer] = [[], null, undefined, 0];

  function passesFilters(row) {
    const minFoldChange = MIN_FOLD_CHANGES[foldChangeSelect.selectedIndex - 1];
    if (!subsets[subsetSelect.selectedIndex][1](row)) return false;
    if (minFoldChange && !(Math.abs(effects[row]) >= Math.log2(minFoldChange))) return false;
    return !regionFilter || regionFilter(row);
  }

  function filterRows(rows) {
    const [comparison, query] = [comparisons[comparisonSelect.value], searchInput.value];
    const matches = searchGenes(query, rows.filter((row) => comparisonByRow[row] === comparison), searchKeys);
    const filtered = matches.filter(passesFilters);
    const messages = reportMissingGenes(query, matches.map((row) => searchKeys[row]));
    if (query.trim() && filtered.length < matches.length) {
      messages.push(`The filters hide ${formatCount(matches.length - filtered.length, "matching gene")}.`);
    }
    status.textContent = messages.join(" ");
    return filtered;
  }

  function selectRow(row) {
    selectedRow = row;
    for (const element of container.querySelectorAll("tbody tr")) element.ariaCurrent = String(element.dataset.row === String(row));
    if (volcano) volcano.markRow(row);
    showGeneResults(row);
    if (row === undefined) return genePanel.replaceChildren();
    const [name, values] = [getName(row), decodeValues(table.getText(row, idColumn))];
    if (!values) return genePanel.replaceChildren(createElement("p", {}, `The values of ${name} are not in this page.`));
    showChart(genePanel, createGenePlot(name, values, metadata, getDesign(), settings), name);
  }

  function drawHeatMap() {
    if (!heatMap.open) return;
    const genes = view.rows
      .slice(0, HEAT_MAP.geneCount)
      .map((row) => ({ name: getName(row), values: decodeValues(table.getText(row, idColumn)) }))
      .filter(({ values }) => values);
    showChart(heatMapPanel, createHeatMap(genes, metadata, getDesign(), settings), "heat_map");
  }

  function getDesign() {
    return metadata.designs[comparisons[comparisonSelect.value]] ?? Object.values(metadata.designs)[0];
  }

  function showChart(panel, svg, name) {
    panel.replaceChildren(svg, createButton("SVG", () => downloadFile(`${name}.svg`, new XMLSerializer().serializeToString(svg))));
  }

  // Lists the selected gene's result in every comparison.
  function showGeneResults(row) {
    geneResults.hidden = row === undefined || comparisons.length < 2 || !effects || !qValues;
    if (geneResults.hidden) return;
    const id = table.cells[row][idColumn];
    const createRow = (tag, ...cells) => createElement("tr", {}, ...cells.map((text) => createElement(tag, {}, text)));
    const geneRows = range(table.cells.length).filter((other) => table.cells[other][idColumn] === id);
    const rows = comparisons.map((comparison) => {
      const other = geneRows.find((candidate) => comparisonByRow[candidate] === comparison);
      const results = other === undefined ? ["", "not in this page"] : [effects[other], qValues[other]].map(formatNumber);
      return createRow("td", comparison, ...results);
    });
    geneResults.replaceChildren(
      createElement("summary", {}, `${getName(row)} in every comparison`),
      createElement("table", {}, createRow("th", "comparison", "log2 fold change", "adjusted P"), ...rows),
    );
  }

  function goToRow(row) {
    selectedRow = row;
    view.api.page(Math.floor(view.rows.indexOf(row) / view.api.page.len())).draw("page");
  }

  function setRegionFilter(predicate) {
    [regionFilter, clearButton.hidden] = [predicate, !predicate];
    view.api.draw();
  }

  function updateComparison() {
    comparisonRows = range(comparisonByRow.length).filter((row) => comparisonByRow[row] === comparisons[comparisonSelect.value]);
    if (volcano) volcano.fitAxes(comparisonRows);
  }

  function onRow(element, row) {
    Object.assign(element, { tabIndex: 0, onclick: () => selectRow(row) }).dataset.row = row;
    element.onkeydown = (event) => {
      const targets = { ArrowDown: element.nextElementSibling, ArrowUp: element.previousElementSibling, Enter: element, " ": element };
      const target = targets[event.key];
      if (!target) return;
      event.preventDefault();
      target.focus();
      target.click();
    };
  }

  function onDraw(rows) {
    selectRow(rows.includes(selectedRow) ? selectedRow : rows[0]);
    drawHeatMap();
    clearTimeout(drawTimer);
    if (volcano) drawTimer = setTimeout(() => volcano.drawPoints(comparisonRows, rows), 30); // the table renders first
  }

  updateComparison();
  const pValueColumn = columns.findIndex(({ index }) => table.columnNames[index] === "p_value");
  const order = pValueColumn < 0 ? [] : [[pValueColumn, "asc"]];
  const view = createPagedTable(container, loaded, { columns, filterRows, onRow, onDraw, order });
  searchInput.oninput = () => {
    selectedRow = undefined;
    view.api.draw();
  };
  subsetSelect.onchange = foldChangeSelect.onchange = () => view.api.draw();
  comparisonSelect.onchange = () => {
    const selectedId = selectedRow === undefined ? null : table.getText(selectedRow, idColumn);
    updateComparison();
    selectedRow = searchInput.value ? comparisonRows.find((row) => table.getText(row, idColumn) === selectedId) : undefined;
    setRegionFilter(null);
  };
}
