// Draws every [data-chart] from the figure at its URL. plotly.js loads only when a page has a chart.
"use strict";

const plotlyUrl = document.currentScript.dataset.plotly;
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const SIGNS = { diamond: "◆", "circle-open": "○", x: "✕", dot: "┄" };
let plotlyLoaded;

function loadPlotly() {
  plotlyLoaded ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: plotlyUrl, onload, onerror }));
  });
  return plotlyLoaded;
}

const cssVariable = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// A figure without plotly's legend gets a list, which also fits a phone. It runs from the top of a stack down.
function listSeries(chart, { data, layout }) {
  const listed = layout.showlegend === false ? data.filter((trace) => trace.showlegend !== false) : [];
  const items = listed.reverse().map(({ name, meta, marker, line }) => {
    const item = Object.assign(document.createElement("li"), { textContent: name });
    item.dataset.sign = SIGNS[marker?.symbol ?? line?.dash] ?? "■";
    item.style.setProperty("--sign", `var(--chart-${meta})`);
    return item;
  });
  chart.querySelector(".series").replaceChildren(...items);
}

function themed({ data, layout }) {
  const title = { standoff: 8, font: { size: 12 } };
  const axis = { gridcolor: cssVariable("line-soft"), zerolinecolor: cssVariable("line"), automargin: !layout.margin, title };
  const colour = (trace) => ({ color: cssVariable(`chart-${trace.meta}`) });
  return {
    data: data.map((trace) => ({
      ...trace,
      marker: { ...trace.marker, ...colour(trace) },
      line: { ...trace.line, ...colour(trace) },
      ...((trace.fill || trace.stackgroup) && { fillcolor: colour(trace).color }),
    })),
    layout: {
      ...layout,
      template: { layout: { xaxis: { ...axis, showgrid: false }, yaxis: { ...axis, fixedrange: true } } },
      font: { family: cssVariable("font"), size: 12, color: cssVariable("muted") },
      hoverlabel: { bgcolor: cssVariable("surface"), bordercolor: cssVariable("line"), font: { color: cssVariable("text") } },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      margin: { t: 8, r: 12, b: 8, l: 8, ...layout.margin },
      showlegend: layout.showlegend ?? true,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", ...layout.legend },
    },
    config: { responsive: true, displayModeBar: false, showSendToCloud: false, showTips: false },
  };
}

// Formats a value as the pages do. A small cost keeps two significant digits, so that it never looks free.
function formatValue(value, isDollars) {
  if (value == null) return "–";
  if (!isDollars) return value.toLocaleString("en");
  const digits = value && Math.abs(value) < 0.0995 ? { minimumSignificantDigits: 2, maximumSignificantDigits: 2 } : {};
  return value.toLocaleString("en", { style: "currency", currency: "USD", ...digits }).replace("-", "−");
}

function tabulate({ data: traces, layout }, place) {
  // A trace without a name only draws the shape of another.
  const data = traces.filter((trace) => trace.name);
  const table = document.createElement("table");
  const add = (row, tag, text, figure) =>
    row.append(Object.assign(document.createElement(tag), { textContent: text, className: figure ? "figure" : "" }));
  const head = table.createTHead().insertRow();
  [layout.meta, ...data.map((trace) => trace.name)].forEach((name, index) => add(head, "th", name, index));
  const columns = data.map((trace) => ({
    values: new Map(trace.x.map((x, index) => [x, trace.y[index]])),
    isDollars: layout[trace.yaxis === "y2" ? "yaxis2" : "yaxis"].tickformat?.startsWith("$"),
  }));
  const body = table.createTBody();
  for (const x of [...new Set(data.flatMap((trace) => trace.x))].sort((a, b) => (a < b ? -1 : 1))) {
    const row = body.insertRow();
    add(row, "td", formatValue(x));
    for (const { values, isDollars } of columns) add(row, "td", formatValue(values.get(x), isDollars), true);
  }
  place.replaceChildren(table);
}

// Fills the list and the table below a chart. A long table is slow to build, so it waits until the reader opens it.
function describe(chart, figure) {
  listSeries(chart, figure);
  const details = chart.querySelector("details");
  details.ontoggle = () => details.open && tabulate(figure, chart.querySelector(".table"));
  if (!details.querySelector("table")) details.ontoggle();
}

async function draw(chart) {
  const plot = chart.querySelector(".plot");
  try {
    const [figure] = await Promise.all([fetch(chart.dataset.chart).then((answer) => answer.json()), loadPlotly()]);
    describe(chart, figure);
    Plotly.purge(plot);
    plot.replaceChildren();
    await Plotly.newPlot(plot, themed(figure));
    plot.on("plotly_click", ({ points }) => {
      const linked = points.filter((point) => point.customdata && point.y);
      const url = (linked.find((point) => point.data.mode === "markers") ?? linked[0])?.customdata;
      if (url) location.assign(url);
    });
  } catch {
    plot.textContent = "The chart could not be loaded. Reload the page to try again.";
  }
}

const drawn = new WeakSet();
function drawNew() {
  for (const chart of document.querySelectorAll("[data-chart]")) {
    if (!drawn.has(chart)) draw(chart);
    drawn.add(chart);
  }
}
drawNew();
document.addEventListener("htmx:load", drawNew);
darkScheme.addEventListener("change", () => document.querySelectorAll("[data-chart]").forEach(draw));
