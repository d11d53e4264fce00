"use strict";

const projection = JSON.parse(document.getElementById("projection").textContent);
const svg = document.querySelector("svg");
const search = document.querySelector("input");
const is3d = projection.axis_labels.length === 3;
const LABEL_HEIGHT = 16; // In pixels.
const MARKER_RADIUS = 4;
const MARGIN = 60;
const INITIAL_VIEW = { zoom: 1, x: 0, y: 0, yaw: is3d ? 0.5 : 0, pitch: is3d ? 0.35 : 0 };
// Label positions, in order of preference: right, left, above, below, then the corners.
const SIDES = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1]];
let view = { ...INITIAL_VIEW };
let hoveredIndex = -1;

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// Words enter the page only as textContent, so none is ever read as markup.
function addElement(tag, attributes, text = "") {
  const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
  element.textContent = text;
  return setAttributes(element, attributes);
}

const ranges = projection.axis_labels.map((_, k) => {
  const values = projection.points.map((point) => point[k]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { center: (low + high) / 2, extent: (high - low) / 2 || 1e-9 };
});
const points = projection.points.map((point) => point.map((value, k) => value - ranges[k].center));
const radius = Math.max(...points.map((point) => Math.hypot(...point))) || 1;

document.title = document.querySelector("h1").textContent = projection.title || document.title;
document.getElementById("help").textContent = is3d
  ? "Drag to rotate, shift-drag to move, scroll to zoom."
  : `x: ${projection.axis_labels[0]}. y: ${projection.axis_labels[1]}. Drag to move, scroll to zoom.`;
if (projection.font) svg.style.fontFamily = `${JSON.stringify(projection.font)}, sans-serif`;
const axes = (is3d ? projection.axis_labels : []).map((name) => ({
  line: addElement("line", { class: "axis" }),
  label: addElement("text", { class: "axis" }, name),
}));
const arrows = projection.arrows.map(() => addElement("line", { class: "arrow" }));
const markers = projection.colors.map((fill, i) => addElement("circle", { fill, r: MARKER_RADIUS + 2 * (i < projection.center_count) }));
const labels = projection.words.map((word, i) =>
  addElement("text", { class: i < projection.center_count ? "word center" : "word" }, word));
const widths = labels.map((label) => label.getComputedTextLength());

function projectPoint([x, y, z = 0], { width, height }) {
  const [maxX, maxY] = [Math.max(width / 2 - MARGIN, 20), Math.max(height / 2 - 2 * LABEL_HEIGHT, 20)];
  const scale = is3d
    ? Math.min(maxX, maxY) / radius
    : Math.min(maxX / ranges[0].extent, maxY / ranges[1].extent);
  const depth = z * Math.cos(view.yaw) - x * Math.sin(view.yaw);
  return [
    width / 2 + view.x + view.zoom * scale * (x * Math.cos(view.yaw) + z * Math.sin(view.yaw)),
    height / 2 + view.y - view.zoom * scale * (y * Math.cos(view.pitch) - depth * Math.sin(view.pitch)),
  ];
}

function hasOverlap(a, b) {
  return a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;
}

// Each label takes the first free side of its marker. One that does not fit is hidden at this zoom.
function positionLabels(positions, { width, height }) {
  const isInView = ({ x, y, w, h }) => x >= 0 && y >= 0 && x + w <= width && y + h <= height;
  const markerBoxes = positions.map(([x, y]) => ({ x: x - MARKER_RADIUS, y: y - MARKER_RADIUS, w: 2 * MARKER_RADIUS, h: 2 * MARKER_RADIUS }));
  const visible = [...positions.keys()].filter((i) => isInView(markerBoxes[i]));
  const query = search.value.trim().toLowerCase();
  const isHighlighted = (i) => i === hoveredIndex || (query !== "" && projection.words[i].toLowerCase().includes(query));
  const labelBoxes = [];
  labels.forEach((label) => setAttributes(label, { display: "none" }));
  for (const i of [...visible.filter(isHighlighted), ...visible.filter((i) => !isHighlighted(i))]) {
    const [w, h] = [widths[i] + 4, LABEL_HEIGHT];
    const freeBoxes = SIDES.map(([dx, dy]) => ({
      x: positions[i][0] - w / 2 + dx * (w / 2 + MARKER_RADIUS + 2),
      y: positions[i][1] - h / 2 + dy * (h / 2 + MARKER_RADIUS + 1),
      w,
      h,
    })).filter((box) => isInView(box) && !labelBoxes.some((other) => hasOverlap(box, other)));
    const clearBox = freeBoxes.find((box) => !markerBoxes.some((marker) => hasOverlap(box, marker)));
    const box = clearBox ?? (isHighlighted(i) || i < projection.center_count ? freeBoxes[0] : undefined);
    if (!box) continue;
    labelBoxes.push(box);
    setAttributes(labels[i], { x: box.x + 2, y: box.y + h / 2, display: "inline" });
    labels[i].classList.toggle("highlighted", isHighlighted(i));
  }
  const hiddenCount = visible.length - labelBoxes.length;
  document.getElementById("status").textContent =
    hiddenCount ? `${hiddenCount} of ${visible.length} labels are hidden: zoom in, or point at a marker.` : "";
}

function drawPlot() {
  const size = svg.getBoundingClientRect();
  const positions = points.map((point) => projectPoint(point, size));
  const setEndpoints = (line, [x1, y1], [x2, y2]) => setAttributes(line, { x1, y1, x2, y2 });
  axes.forEach(({ line, label }, k) => {
    const getEndpoint = (sign) => projectPoint([0, 1, 2].map((j) => (j === k ? sign * radius : 0)), size);
    setEndpoints(line, getEndpoint(-1), getEndpoint(1));
    setAttributes(label, { x: getEndpoint(1)[0] + 4, y: getEndpoint(1)[1] });
  });
  projection.arrows.forEach(([from, to], i) => setEndpoints(arrows[i], positions[from], positions[to]));
  positions.forEach(([cx, cy], i) => setAttributes(markers[i], { cx, cy }));
  positionLabels(positions, size);
}

let pointer = null;
svg.addEventListener("pointerdown", (event) => {
  pointer = event;
  svg.setPointerCapture(event.pointerId);
});
svg.addEventListener("lostpointercapture", () => (pointer = null));
svg.addEventListener("pointermove", (event) => {
  if (pointer) {
    const [dx, dy] = [event.clientX - pointer.clientX, event.clientY - pointer.clientY];
    pointer = event;
    if (is3d && !event.shiftKey) view = { ...view, yaw: view.yaw + dx / 200, pitch: view.pitch + dy / 200 };
    else view = { ...view, x: view.x + dx, y: view.y + dy };
  } else if (hoveredIndex === markers.indexOf(event.target)) return;
  hoveredIndex = markers.indexOf(event.target);
  drawPlot();
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top, width, height } = svg.getBoundingClientRect();
  const factor = Math.exp(-event.deltaY / 500);
  // The point under the pointer stays where it is.
  const [x, y] = [event.clientX - left - width / 2, event.clientY - top - height / 2];
  view = { ...view, zoom: view.zoom * factor, x: x + (view.x - x) * factor, y: y + (view.y - y) * factor };
  drawPlot();
}, { passive: false });
document.querySelector("button").addEventListener("click", () => {
  view = { ...INITIAL_VIEW };
  drawPlot();
});
search.addEventListener("input", drawPlot);
window.addEventListener("resize", drawPlot);
drawPlot();
