"use strict";
// Words reach the page only by textContent and fillText, so they stay text.
// A word is its number in `words`. Those past the end of `points` are only neighbours.

const byId = (id) => document.getElementById(id);
const { words, points, neighbours, groups, groupOf, colours } = JSON.parse(byId("content").textContent);
const canvas = byId("map");
const pen = canvas.getContext("2d");

const FONT = "13px system-ui, sans-serif";
const INK = "#1f2933", MUTED = "#7b8794", ACCENT = "#d55e00";
const NONE = -1;
const CROWD = 300, MOST_LABELS = 500, MOST_MATCHES = 12;
const ZOOM_STEP = 1.6, LEAST_ZOOM = 0.5, MOST_ZOOM = 2000;
// In pixels:
const CELL = 6, LABEL_GAP = 9, LABEL_MARGIN = 3, LABEL_HEIGHT = 14;
const DOT_RADIUS = 3, MOUSE_REACH = 12, FINGER_REACH = 20, FRAME_MARGIN = 50, LONGEST_LEADER = 300;
const PAN_STEP = 60, LEAST_DRAG = 6, WORD_SPACING = 100;

const fold = (text) => text.trim().normalize().toLowerCase().replace(/\s+/g, "_");
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const onMap = (word) => word < points.length;
const withNeighbours = (word) => [word, ...neighbours[word].map(([other]) => other).filter(onMap)];
const colourOf = (group) => colours[group % colours.length];
const extent = [0, 1].map((axis) => points.reduce((most, p) => Math.max(most, Math.abs(p[axis])), 0.01));
const folded = words.slice(0, points.length).map(fold);

let view = { x: 0, y: 0, zoom: 1 };
let chosen = NONE, hovered = NONE, matches = [], labels = [], frame = 0;
// Where the chosen word was clicked, and its label then. Both hold until the view moves.
let click;

// The view

const middle = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];

function scale() {
  const fit = Math.min(canvas.clientWidth / extent[0], canvas.clientHeight / extent[1]);
  return 0.44 * fit * view.zoom;
}

function onScreen() {
  const k = scale(), [x, y] = middle();
  return points.map((p) => [x + (p[0] - view.x) * k, y - (p[1] - view.y) * k]);
}

function pan(dx, dy) {
  click = undefined;
  view.x -= dx / scale();
  view.y += dy / scale();
  redraw();
}

// What lies at x, y stays there.
function zoom(factor, [x, y] = middle()) {
  const dx = x - middle()[0], dy = y - middle()[1];
  pan(-dx, -dy);
  view.zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, view.zoom * factor));
  pan(dx, dy);
}

function reset() {
  view = { x: 0, y: 0, zoom: 1 };
  choose(NONE);
}

function nearestDot(to, reach = Infinity) {
  let best = NONE;
  onScreen().forEach((place, word) => {
    if (distance(place, to) < reach) [best, reach] = [word, distance(place, to)];
  });
  return best;
}

// A word that can be read is likelier to be meant than a bare dot. So the nearest label or labelled
// dot wins, unless a mouse points right at another dot.
function wordAt(place, isFinger = false) {
  if (click && distance(click.place, place) < LEAST_DRAG) return chosen;
  const places = onScreen(), reach = isFinger ? FINGER_REACH : MOUSE_REACH;
  let best = NONE, least = reach;
  for (const label of labels) {
    const toText = distance(place, nearestIn(boxOf(label), place));
    const gap = Math.min(toText, distance(place, places[label.word]) - DOT_RADIUS / 2);
    if (gap < least) [best, least] = [label.word, gap];
  }
  const dot = nearestDot(place, best === NONE ? reach : isFinger ? 0 : Math.min(least, DOT_RADIUS));
  return dot === NONE ? best : dot;
}

// Placing labels

function boxOf({ x, y, width }) {
  return [x - LABEL_MARGIN, y - LABEL_HEIGHT / 2, x + width + LABEL_MARGIN, y + LABEL_HEIGHT / 2];
}

function nearestIn([left, top, right, bottom], [x, y]) {
  return [Math.min(Math.max(x, left), right), Math.min(Math.max(y, top), bottom)];
}

// The room for labels, as a grid of cells. Those under the buttons are never free.
class Room {
  width = canvas.clientWidth;
  height = canvas.clientHeight;
  columns = Math.ceil(this.width / CELL) + 1;
  taken = new Set();

  constructor() {
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = byId("buttons");
    this.take([offsetLeft, offsetTop, offsetLeft + offsetWidth, offsetTop + offsetHeight]);
  }

  cells(box) {
    const [left, top, right, bottom] = box.map((pixels) => Math.floor(pixels / CELL));
    const cells = [];
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++) cells.push(row * this.columns + column);
    }
    return cells;
  }

  isFree(box) {
    const inside = box[0] >= 0 && box[1] >= 0 && box[2] <= this.width && box[3] <= this.height;
    return inside && !this.cells(box).some((cell) => this.taken.has(cell));
  }

  take(box) {
    for (const cell of this.cells(box)) this.taken.add(cell);
  }

  // A label to the right of the word's dot, or else on any side if it `insists`; or none.
  label(word, [x, y], insists) {
    if (!insists && !this.isFree([x + LABEL_GAP, y, x + LABEL_GAP, y])) return undefined;
    const width = pen.measureText(words[word]).width;
    const centred = Math.max(LABEL_MARGIN, Math.min(x - width / 2, this.width - width - LABEL_MARGIN));
    const sides = [[x + LABEL_GAP, y], [x - LABEL_GAP - width, y], [centred, y - LABEL_HEIGHT], [centred, y + LABEL_HEIGHT]];
    return sides
      .slice(0, insists ? sides.length : 1)
      .map(([x, y]) => ({ word, x, y, width }))
      .find((label) => this.isFree(boxOf(label)));
  }

  // The nearest free place on rings around the dot. A line then leads from the dot to the label.
  distantLabel(word, [x, y]) {
    const width = pen.measureText(words[word]).width;
    for (let radius = 2 * LABEL_GAP; radius < LONGEST_LEADER; radius += CELL) {
      for (let angle = 0; angle < 2 * Math.PI; angle += Math.PI / 8) {
        const [dx, dy] = [Math.cos(angle), Math.sin(angle)];
        const label = { word, width, x: x + radius * dx + (width * (dx - 1)) / 2, y: y + radius * dy };
        if (this.isFree(boxOf(label))) return { ...label, isDistant: true };
      }
    }
  }
}

// Marked words go first, then earlier ones. So zooming in uncovers more of them.
// No label covers the dot of a labelled word.
function placeLabels(marked, visible, places) {
  const room = new Room(), placed = [], dotOf = (word) => [...places[word], ...places[word]];
  for (const word of marked) room.take(dotOf(word));
  for (const word of new Set([...marked, ...visible])) {
    let label;
    if (marked.has(word)) {
      label = word === chosen ? click?.label : undefined;
      label ??= room.label(word, places[word], true) ?? room.distantLabel(word, places[word]);
    } else if (room.isFree(dotOf(word))) {
      label = room.label(word, places[word], visible.length <= CROWD);
    }
    if (!label) continue;
    room.take(boxOf(label));
    room.take(dotOf(word));
    if (placed.push(label) === MOST_LABELS) break;
  }
  return placed;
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
  Object.assign(pen, { font: FONT, textBaseline: "middle", lineJoin: "round" });

  const places = onScreen();
  const inView = (word) => places[word][0] >= 0 && places[word][0] <= width && places[word][1] >= 0 && places[word][1] <= height;
  const visible = [...places.keys()].filter(inView);
  const near = chosen === NONE ? [] : withNeighbours(chosen);
  const marked = new Set([...near, ...matches].filter(inView));
  const crowded = visible.length > CROWD;

  pen.globalAlpha = crowded ? 0.35 : 0.8;
  for (const word of visible) dot(places[word], crowded ? 2 : DOT_RADIUS, colourOf(groupOf[word]));
  pen.globalAlpha = 0.4;
  for (const word of near) line(places[chosen], places[word], ACCENT);
  pen.globalAlpha = 1;
  for (const word of marked) dot(places[word], word === chosen ? 5 : 3.5, ACCENT);

  labels = placeLabels(marked, visible, places);
  for (const label of labels.filter((label) => label.isDistant)) {
    line(places[label.word], nearestIn(boxOf(label), places[label.word]), MUTED);
  }
  for (const label of labels) write(label, marked.has(label.word) ? ACCENT : inkOf(label.word), 3);
  if (hovered !== NONE) {
    dot(places[hovered], 4, INK);
    const hasLabel = labels.some((label) => label.word === hovered);
    const label = hasLabel ? undefined : new Room().label(hovered, places[hovered], true);
    if (label) write(label, INK, 8);
  }
}

function inkOf(word) {
  if (groups.length) return colourOf(groupOf[word]);
  return chosen === NONE ? INK : MUTED;
}

function dot([x, y], radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function line(from, to, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  pen.moveTo(...from);
  pen.lineTo(...to);
  pen.stroke();
}

function write({ word, x, y }, colour, halo) {
  Object.assign(pen, { fillStyle: colour, strokeStyle: "#fff", lineWidth: halo });
  pen.strokeText(words[word], x, y);
  pen.fillText(words[word], x, y);
}

// The panel

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function listItem(word, note = "") {
  const row = element(onMap(word) ? "button" : "div", element("span", words[word]), element("span", note));
  if (onMap(word)) {
    row.onclick = () => {
      goTo(word);
      byId("chosen").focus(); // This button is gone, and Tab should go on from here.
    };
  }
  return element("li", row);
}

function choose(word) {
  [chosen, hovered, click] = [word, NONE, undefined];
  search("");
  byId("chosen").textContent = words[word] ?? "";
  const nearest = neighbours[word] ?? [];
  byId("neighbours").replaceChildren(...nearest.map(([other, cosine]) => listItem(other, cosine.toFixed(3))));
  byId("absent").hidden = nearest.every(([other]) => onMap(other));
  byId("panel").scrollTop = 0;
  try {
    history.replaceState(null, "", `#${encodeURIComponent(words[word] ?? "")}`);
  } catch {
    // A page inside a notebook may have no address of its own.
  }
}

// Zooms in until labels have room, but no further than keeps all of the word's neighbours in view.
function goTo(word) {
  const size = [canvas.clientWidth, canvas.clientHeight];
  const [xs, ys] = [0, 1].map((axis) => withNeighbours(word).map((near) => points[near][axis]));
  const [x, y] = [xs, ys].map((values) => (Math.min(...values) + Math.max(...values)) / 2);
  view = { x, y, zoom: 1 };
  const room = size.map((pixels) => Math.max(pixels / 2, pixels - 2 * FRAME_MARGIN) / scale());
  const fits = [xs, ys].map((values, axis) => room[axis] / (Math.max(...values) - Math.min(...values)));
  const spacing = Math.sqrt((size[0] * size[1]) / points.length);
  view.zoom = Math.min(Math.max(1, WORD_SPACING / spacing), ...fits);
  choose(word);
}

// The address holds the chosen word, so that a reload or a link brings it back.
function followAddress() {
  const named = new URLSearchParams(`word=${location.hash.slice(1)}`).get("word");
  const word = named ? words.indexOf(named) : NONE;
  if (word !== NONE && onMap(word)) goTo(word);
}

function search(text, insists = false) {
  const query = fold(text);
  const rank = (word) => [words[word] === text.trim(), folded[word] === query, folded[word].startsWith(query), true].indexOf(true);
  const found = query ? [...folded.keys()].filter((word) => folded[word].includes(query)) : [];
  matches = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_MATCHES);
  byId("matches").replaceChildren(...matches.map((word) => listItem(word)));
  let status = "";
  if (query && folded[matches[0]] !== query && (insists || !matches.length)) {
    status = `“${text.trim()}” is not on this map.${matches.length ? " These words contain it:" : ""}`;
  }
  byId("status").textContent = status;
  redraw();
}

byId("search").oninput = (event) => search(event.target.value);
byId("search").onkeydown = ({ key, isComposing, target: box }) => {
  if (key !== "Enter" || isComposing) return;
  search(box.value, true);
  if (!matches.length || folded[matches[0]] !== fold(box.value)) return;
  goTo(matches[0]);
  canvas.focus(); // The keys now move the map, and a phone's keyboard goes away.
};

// Buttons and keys

byId("zoom-in").onclick = () => zoom(ZOOM_STEP);
byId("zoom-out").onclick = () => zoom(1 / ZOOM_STEP);
byId("reset").onclick = reset;

const KEYS = new Map([
  ["ArrowLeft", () => pan(PAN_STEP, 0)],
  ["ArrowRight", () => pan(-PAN_STEP, 0)],
  ["ArrowUp", () => pan(0, PAN_STEP)],
  ["ArrowDown", () => pan(0, -PAN_STEP)],
  ["+", () => zoom(ZOOM_STEP)],
  ["=", () => zoom(ZOOM_STEP)],
  ["-", () => zoom(1 / ZOOM_STEP)],
  ["0", reset],
  ["Enter", () => choose(nearestDot(middle()))],
  ["Escape", () => choose(NONE)],
]);
// The keys work wherever the focus is, unless they mean something there. Other text starts a search.
document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === byId("search") && (target.value || key.length === 1 || key === "Enter")) return;
  if (key === "Enter" && target.tagName === "BUTTON") return;
  if (KEYS.has(key)) {
    event.preventDefault();
    KEYS.get(key)();
    hovered = nearestDot(middle()); // This shows what Enter would choose.
  } else if (key.trim().length === 1) {
    byId("search").value = "";
    byId("search").focus();
  }
};

// The mouse and fingers

const pressed = new Map(); // where each pointer that is down was last seen
let isClick = false;

const placeOf = (event) => [event.offsetX, event.offsetY];

// One pointer drags. With two, the map follows their centre and grows with their spread.
function gesture() {
  const [a, b = a] = pressed.values();
  return { centre: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], spread: Math.max(1, distance(a, b)) };
}

function drag(pointer, place) {
  isClick &&= distance(pressed.get(pointer), place) < LEAST_DRAG;
  if (isClick) return;
  const before = gesture();
  pressed.set(pointer, place);
  const after = gesture();
  pan(after.centre[0] - before.centre[0], after.centre[1] - before.centre[1]);
  zoom(after.spread / before.spread, after.centre);
}

function hover(word) {
  if (word !== hovered) redraw();
  hovered = word;
  canvas.style.cursor = word === NONE ? "" : "pointer";
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0) return;
  pressed.set(event.pointerId, placeOf(event));
  isClick = pressed.size === 1;
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (pressed.has(event.pointerId)) drag(event.pointerId, placeOf(event));
  else hover(wordAt(placeOf(event)));
};
canvas.onpointerup = (event) => {
  if (isClick && pressed.has(event.pointerId)) {
    const place = pressed.get(event.pointerId), word = wordAt(place, event.pointerType === "touch");
    const label = labels.find((label) => label.word === word);
    choose(word);
    if (word !== NONE) click = { place, label };
  }
  pressed.delete(event.pointerId);
};
canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
canvas.onpointerleave = () => hover(NONE);
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  // A pinch on a touchpad arrives as a wheel with Ctrl held, in small steps.
  zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), placeOf(event));
}, { passive: false });

// The start

groups.forEach((name, group) => {
  const item = element("li", `● ${name}`);
  item.style.color = colourOf(group);
  byId("legend").append(item);
});
byId("absent").textContent = `Grey words are not among the ${points.length.toLocaleString("en")} on this map.`;
new ResizeObserver(() => pan(0, 0)).observe(canvas);
window.onhashchange = followAddress;
followAddress();
draw();
