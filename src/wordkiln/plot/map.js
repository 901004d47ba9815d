"use strict";
// Words reach the page only by textContent and fillText, so they stay text.

const byId = (id) => document.getElementById(id);
const { words, points, neighbours, groups, groupOf, colours } = JSON.parse(byId("content").textContent);
const canvas = byId("map");
const pen = canvas.getContext("2d");
const FONT = "13px system-ui, sans-serif";
const INK = "#1f2933", ACCENT = "#d55e00", CELL = 6, MOST_LABELS = 500;

const onMap = (word) => word < points.length;
const colourOf = (group) => colours[group % colours.length];
const reach = [0, 1].map((axis) => points.reduce((most, p) => Math.max(most, Math.abs(p[axis])), 0.01));
const folded = words.slice(0, points.length).map((word) => word.toLowerCase());

let view = { x: 0, y: 0, zoom: 1 };
let chosen = -1, hovered = -1, matches = [], labels = [], drag = null, frame = 0;

// The view

function scale() {
  const fit = Math.min(canvas.clientWidth / reach[0], canvas.clientHeight / reach[1]);
  return 0.44 * fit * view.zoom;
}

function onScreen() {
  const k = scale(), x = canvas.clientWidth / 2, y = canvas.clientHeight / 2;
  return points.map((p) => [x + (p[0] - view.x) * k, y - (p[1] - view.y) * k]);
}

// What lies dx, dy pixels from the centre stays where it is.
function zoom(factor, dx = 0, dy = 0) {
  const before = scale();
  view.zoom = Math.min(2000, Math.max(0.5, view.zoom * factor));
  const shift = 1 / before - 1 / scale();
  view.x += dx * shift;
  view.y -= dy * shift;
  redraw();
}

function wordAt(x, y) {
  const label = labels.find((box) => x >= box.x && x <= box.x + box.width && Math.abs(y - box.y) <= 8);
  let best = label ? label.word : -1, nearest = label ? 3 : 12;
  onScreen().forEach((place, word) => {
    const distance = Math.hypot(place[0] - x, place[1] - y);
    if (distance < nearest) [best, nearest] = [word, distance];
  });
  return best;
}

// Drawing

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  frame = 0;
  const width = canvas.clientWidth, height = canvas.clientHeight;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  const places = onScreen();
  const inView = (word) => places[word][0] >= 0 && places[word][0] <= width && places[word][1] >= 0 && places[word][1] <= height;
  const visible = [...places.keys()].filter(inView);
  const near = chosen < 0 ? [] : [chosen, ...neighbours[chosen].map(([word]) => word).filter(onMap)];
  const marked = new Set([...near, ...matches].filter(inView));

  pen.globalAlpha = visible.length > 300 ? 0.35 : 0.8;
  for (const word of visible) dot(places[word], visible.length > 300 ? 2 : 3, colourOf(groupOf[word]));
  pen.globalAlpha = 0.4;
  pen.strokeStyle = ACCENT;
  pen.beginPath();
  for (const word of near) {
    pen.moveTo(...places[chosen]);
    pen.lineTo(...places[word]);
  }
  pen.stroke();
  pen.globalAlpha = 1;
  for (const word of marked) dot(places[word], word === chosen ? 5 : 3.5, ACCENT);
  drawLabels(new Set([...marked, ...visible]), places, marked);
  if (hovered >= 0) {
    dot(places[hovered], 4, INK);
    if (!labels.some((box) => box.word === hovered)) write(hovered, places[hovered][0] + 7, places[hovered][1], INK, 8);
  }
}

function dot([x, y], radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function write(word, x, y, colour, halo) {
  Object.assign(pen, { fillStyle: colour, strokeStyle: "#fff", lineWidth: halo, lineJoin: "round" });
  pen.strokeText(words[word], x, y);
  pen.fillText(words[word], x, y);
}

// Earlier words go first, and a label needs free cells. So zooming in uncovers more of them.
function drawLabels(order, places, marked) {
  Object.assign(pen, { font: FONT, textBaseline: "middle" });
  const taken = new Set();
  const cell = (x, y) => Math.floor(y / CELL) * 4096 + Math.floor(x / CELL);
  labels = [];
  for (const word of order) {
    if (labels.length >= MOST_LABELS) break;
    const [x, y] = places[word];
    const important = marked.has(word) || order.size <= 300;
    if (!important && taken.has(cell(x + 7, y))) continue;
    const width = pen.measureText(words[word]).width;
    const options = [[x + 7, y], [x - 7 - width, y], [x - width / 2, y - 13], [x - width / 2, y + 13]];
    for (const [left, middle] of important ? options : options.slice(0, 1)) {
      if (left < 0 || left + width > canvas.clientWidth) continue;
      const cells = [];
      for (let row = cell(0, middle - 7); row <= cell(0, middle + 7); row += 4096) {
        for (let column = cell(left - 4, 0); column <= cell(left + width + 4, 0); column++) cells.push(row + column);
      }
      if (cells.some((c) => taken.has(c))) continue;
      cells.forEach((c) => taken.add(c));
      labels.push({ word, x: left, y: middle, width });
      const plain = groups.length ? colourOf(groupOf[word]) : chosen < 0 ? INK : "#7b8794";
      write(word, left, middle, marked.has(word) ? ACCENT : plain, 3);
      break;
    }
  }
}

// The side panel

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function listItem(word, note = "") {
  const button = element("button", element("span", words[word]), element("span", note));
  button.disabled = !onMap(word);
  button.onclick = () => goTo(word);
  return element("li", button);
}

function choose(word) {
  chosen = word;
  byId("chosen").textContent = word < 0 ? "" : words[word];
  const nearest = word < 0 ? [] : neighbours[word];
  byId("neighbours").replaceChildren(...nearest.map(([other, cosine]) => listItem(other, cosine.toFixed(3))));
  redraw();
}

function goTo(word) {
  const close = Math.sqrt(points.length / 50); // shows about that many words
  view = { x: points[word][0], y: points[word][1], zoom: Math.max(view.zoom, close) };
  search("");
  choose(word);
}

function search(text) {
  const query = text.trim().toLowerCase();
  const rank = (word) => (words[word] === text ? 0 : folded[word] === query ? 1 : folded[word].startsWith(query) ? 2 : 3);
  const found = query ? [...folded.keys()].filter((word) => folded[word].includes(query)) : [];
  matches = found.sort((a, b) => rank(a) - rank(b)).slice(0, 12);
  byId("matches").replaceChildren(...matches.map((word) => listItem(word)));
  byId("status").textContent = query && !found.length ? "No such word on this map." : "";
  redraw();
}

// Input

byId("search").oninput = (event) => search(event.target.value);
byId("search").onkeydown = (event) => {
  if (event.key === "Enter" && matches.length) goTo(matches[0]);
};
byId("zoom-in").onclick = () => zoom(1.6);
byId("zoom-out").onclick = () => zoom(1 / 1.6);
byId("reset").onclick = () => {
  view = { x: 0, y: 0, zoom: 1 };
  choose(-1);
};

canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  zoom(Math.exp(-pixels / 400), event.offsetX - canvas.clientWidth / 2, event.offsetY - canvas.clientHeight / 2);
}, { passive: false });
canvas.onpointerdown = (event) => {
  drag = { x: event.offsetX, y: event.offsetY, from: { ...view }, moved: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (drag) {
    const dx = event.offsetX - drag.x, dy = event.offsetY - drag.y;
    drag.moved ||= Math.hypot(dx, dy) > 4;
    if (drag.moved) Object.assign(view, { x: drag.from.x - dx / scale(), y: drag.from.y + dy / scale() });
  } else {
    hovered = wordAt(event.offsetX, event.offsetY);
    canvas.style.cursor = hovered < 0 ? "" : "pointer";
  }
  redraw();
};
canvas.onpointerup = (event) => {
  if (drag && !drag.moved) choose(wordAt(event.offsetX, event.offsetY));
  drag = null;
};
canvas.onpointercancel = canvas.onpointerleave = () => {
  [drag, hovered] = [null, -1];
  redraw();
};

groups.forEach((name, group) => {
  const item = element("li", `● ${name}`);
  item.style.color = colourOf(group);
  byId("legend").append(item);
});
new ResizeObserver(redraw).observe(canvas);
draw();
