// From the report's data to Plotly's traces.
"use strict";

// Okabe and Ito's colours, which colour-blind readers can tell apart. As 7 and 6 share no factor,
// each of 42 classes gets its own pair of colour and marker.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#30343b"];
const MARKERS = [
  ["circle", "●"], ["square", "■"], ["triangle-up", "▲"],
  ["diamond", "◆"], ["triangle-down", "▼"], ["cross", "✚"],
];
const GREY = "#a9b1bc";
const RADIUS = Math.sqrt(-2 * Math.log(0.05)); // of the circle that holds 95% of a plane Gaussian

// Plotly reads some tags in any text that it is given.
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shortened = (text, most) => ([...text].length > most ? [...text].slice(0, most - 1).join("") + "…" : text);

function styleOf(group, index) {
  const [symbol, glyph] = MARKERS[group.mean ? index % MARKERS.length : 0];
  return { colour: group.mean ? COLOURS[index % COLOURS.length] : GREY, symbol, glyph };
}

function draw(id, traces, xaxis, yaxis, more) {
  const axis = ({ title, ...rest }) => ({
    title: { text: title, standoff: 8 }, zeroline: false,
    gridcolor: "#edf0f3", linecolor: "#b9c1cc", showline: true, ...rest,
  });
  const layout = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3c4654" },
    // Automatic margins would draw every point twice.
    margin: { l: 62, r: 10, t: 10, b: 44 }, showlegend: false, hovermode: "closest",
    xaxis: axis(xaxis), yaxis: axis(yaxis), ...more,
  };
  return Plotly.react(id, traces, layout, {
    responsive: true, displaylogo: false, showTips: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    toImageButtonOptions: { format: "svg", filename: id },
  });
}

function ellipse({ mean, covariance }, i, j) {
  const width = Math.sqrt(covariance[i][i]);
  const lean = covariance[i][j] / width;
  const height = Math.sqrt(Math.max(covariance[j][j] - lean ** 2, 0));
  const angles = Array.from({ length: 73 }, (_, step) => (step * Math.PI) / 36);
  return {
    x: angles.map((angle) => mean[i] + RADIUS * width * Math.cos(angle)),
    y: angles.map((angle) => mean[j] + RADIUS * (lean * Math.cos(angle) + height * Math.sin(angle))),
  };
}

// Each class's name at its mean, but for those that would cover a name already placed.
function namesAtMeans(view, i, j, focus) {
  const box = byId("view").getBoundingClientRect();
  const pixels = (axis, length) => {
    const values = view.groups.flatMap((group) => group.columns[axis]);
    return length / (Math.max(...values) - Math.min(...values) || 1);
  };
  const [across, up] = [pixels(i, 0.8 * box.width), pixels(j, 0.8 * box.height)];
  const placed = [];
  view.groups.forEach((group, index) => {
    if (!group.mean || (focus !== null && focus !== index)) return;
    const reach = RADIUS * Math.sqrt(group.covariance[j][j]);
    const lift = reach * up < 30 ? reach + 16 / up : 0; // a name would hide all of a tight class
    const name = { x: group.mean[i], y: group.mean[j] + lift, label: shortened(group.label, 22), index };
    const covers = (other) =>
      Math.abs(other.x - name.x) * across < 3.5 * (other.label.length + name.label.length) + 8 &&
      Math.abs(other.y - name.y) * up < 18;
    if (!placed.some(covers)) placed.push(name);
  });
  return placed.map(({ x, y, label, index }) => ({
    x, y, text: asText(label), showarrow: false, borderpad: 2, font: { color: "#1b2430" },
    bgcolor: "rgba(255, 255, 255, 0.88)", bordercolor: styleOf(view.groups[index], index).colour,
  }));
}

const opacityOf = (index, focus) => (focus === null || focus === index ? 1 : 0.1);

function drawScatter(view, i, j, focus) {
  const crowded = view.shown > 1500;
  const [greys, points, outlines] = [[], [], []];
  view.groups.forEach((group, index) => {
    const { colour, symbol } = styleOf(group, index);
    const common = { name: asText(group.label), opacity: opacityOf(index, focus) };
    (group.mean ? points : greys).push({
      ...common, mode: "markers", x: group.columns[i], y: group.columns[j],
      text: group.notes.map(asText), hoverinfo: "text",
      marker: { color: colour, symbol, size: crowded ? 5 : 7.5, opacity: crowded ? 0.6 : 0.8 },
    });
    if (!group.mean) return;
    const line = { color: colour, width: view.groups.length > 14 ? 1.2 : 2 };
    outlines.push({ ...common, ...ellipse(group, i, j), mode: "lines", line, hoverinfo: "skip" });
  });
  const more = { annotations: namesAtMeans(view, i, j, focus), uirevision: `${i} ${j}` };
  points.sort((a, b) => b.x.length - a.x.length); // so that no large class buries a small one
  const traces = [...greys, ...points, ...outlines];
  return draw("view", traces, { title: view.axes[i] }, { title: view.axes[j] }, more);
}

function histogram(view, index, focus) {
  const { colour } = styleOf(view.groups[index], index);
  return {
    name: asText(view.groups[index].label), opacity: opacityOf(index, focus), hoverinfo: "text",
    x: view.centers, y: view.groups[index].counts, text: asText(view.groups[index].label),
    mode: "lines", line: { shape: "hvh", color: colour, width: 1.4 }, fill: "toself", fillcolor: `${colour}55`,
  };
}

function drawHistograms(view, focus) {
  if (view.groups.length > COLOURS.length) return drawRidges(view, focus);
  const traces = view.groups.map((_, index) => histogram(view, index, focus));
  const annotations = traces.map(({ x, y, opacity }, index) => ({
    x: x[y.indexOf(Math.max(...y))], y: Math.max(...y), yanchor: "bottom", showarrow: false, opacity,
    text: asText(shortened(view.groups[index].label, 22)),
  }));
  return draw("view", traces, { title: view.axes[0] }, { title: "Rows", rangemode: "tozero" }, { annotations });
}

// Many histograms would hide one another, so each gets a line of its own, in the order of the means.
function drawRidges(view, focus) {
  const meanOf = (index) => view.groups[index].mean?.[0] ?? Number.MAX_VALUE;
  const order = [...view.groups.keys()].sort((a, b) => meanOf(b) - meanOf(a));
  const traces = order.map((index, line) => {
    const trace = histogram(view, index, focus);
    const peak = Math.max(...trace.y, 1);
    return { ...trace, y: trace.y.map((count) => line + (0.9 * count) / peak) };
  });
  const ticktext = order.map((index) => asText(shortened(view.groups[index].label, 22)));
  const yaxis = { tickvals: order.map((_, line) => line + 0.4), ticktext, automargin: true, showgrid: false };
  byId("view").style.minHeight = `${60 + 20 * order.length}px`;
  return draw("view", traces, { title: view.axes[0] }, yaxis);
}

// A line for each start. The one that ends best is bold, and drawn last.
function drawCurve(points, direction) {
  const field = points.some((point) => point.log_J !== null) ? "log_J" : "J";
  const starts = new Map();
  for (const point of points.filter((point) => point[field] !== null)) {
    if (!starts.has(point.start)) starts.set(point.start, { x: [], y: [], name: `start ${point.start + 1}` });
    starts.get(point.start).x.push(point.iteration);
    starts.get(point.start).y.push(point[field]);
  }
  const sign = direction === "max" ? -1 : 1;
  const ranked = [...starts.values()].sort((a, b) => sign * (a.y.at(-1) - b.y.at(-1)));
  const traces = ranked.slice(0, COLOURS.length).map((start, rank) => ({
    ...start, mode: start.x.length < 30 ? "lines+markers" : "lines", marker: { size: rank ? 3 : 6 },
    line: { color: COLOURS[rank], width: rank ? 1.3 : 2.6 }, legendrank: rank,
  }));
  const rest = ranked.slice(COLOURS.length);
  if (rest.length) {
    const joined = (axis) => rest.flatMap((start) => [...start[axis], null]);
    const line = { color: GREY, width: 0.8 };
    traces.push({ x: joined("x"), y: joined("y"), name: `${rest.length} more`, mode: "lines", line });
  }
  const longest = Math.max(0, ...ranked.map((start) => start.x.at(-1)));
  const xaxis = { title: "Iteration", ...(longest < 6 && { dtick: 1, range: [-0.3, longest + 0.3] }) };
  const legend = { orientation: "h", yanchor: "bottom", y: 1, font: { size: 11 } };
  const more = { showlegend: ranked.length > 1, legend, uirevision: "kept" };
  draw("curve", traces.reverse(), xaxis, { title: field === "J" ? "J(W)" : "log J(W)" }, more);
  return ranked;
}
