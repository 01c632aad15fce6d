// Drawing zones, lines and ignored areas on the camera's own picture, and saving them as a site.toml.
const KINDS = {
  zone: { table: "zones", label: "Zone", colour: "#00a651" },
  line: { table: "lines", label: "Line", colour: "#0066ff" },
  ignore: { table: "ignore", label: "Ignored", colour: "#e6194b" },
};
const [pictureWidth, pictureHeight] = data.site.size;
// An equirectangular picture is shown a quarter longer, so that a zone can be drawn across its seam.
const boardWidth = pictureWidth * (data.site.wraps ? 1.25 : 1);
const laps = data.site.wraps ? [-pictureWidth, 0, pictureWidth] : [0];
const board = byId("board"), pen = Math.max(boardWidth / 560, pictureHeight / 320);
const places = data.site.places;
const placeOf = (rule) => places.find((place) => place.kind !== "ignore" && place.name === rule[place.kind]);
const rules = data.site.rules.map((rule) => ({ rule, place: placeOf(rule) }));
let sketch = null, dragged = null;

function pointerPixel(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(board.getScreenCTM().inverse());
  return [Math.round(Math.min(Math.max(x, 0), boardWidth - 1)), Math.round(Math.min(Math.max(y, 0), pictureHeight - 1))];
}

function crossesItself(points) {
  const side = (a, b, c) => Math.sign((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]));
  const overlap = (a, b, c, d) => [0, 1].every((axis) =>
    Math.max(a[axis], b[axis]) >= Math.min(c[axis], d[axis]) && Math.max(c[axis], d[axis]) >= Math.min(a[axis], b[axis]));
  const edges = points.map((point, n) => [point, points[(n + 1) % points.length]]).filter(([a, b]) => `${a}` !== `${b}`);
  return edges.every(([a, b]) => points.every((point) => !side(a, b, point))) || edges.some(([a, b], i) =>
    edges.some(([c, d], j) => j > i + 1 && j - i < edges.length - 1
      && side(a, b, c) * side(a, b, d) <= 0 && side(c, d, a) * side(c, d, b) <= 0 && overlap(a, b, c, d)));
}

function faultOf(place) {
  const tidy = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();
  if (!tidy(place.name)) return "needs a name";
  if (places.some((other) => other !== place && other.kind === place.kind && tidy(other.name) === tidy(place.name))) {
    return "two have this name";
  }
  if (place.metres) return "";
  if (place.pixels.every((a) => place.pixels.every((b) => Math.hypot(a[0] - b[0], a[1] - b[1]) < 12))) return "is too small";
  return place.kind !== "line" && crossesItself(place.pixels) ? "crosses itself" : "";
}

function outline(place) {
  const { colour } = KINDS[place.kind], points = place.pixels, isOpen = place.kind === "line" || place === sketch;
  const label = (x, y, text) => shape("text", { x, y, "font-size": 8 * pen, "stroke-width": 2 * pen, fill: colour }, text);
  const parts = [shape(isOpen ? "polyline" : "polygon",
    { points: points.join(" "), stroke: colour, "stroke-width": pen, fill: isOpen ? "none" : colour, "fill-opacity": 0.14 })];
  if (place !== sketch && place.kind === "line") {
    const middle = Math.floor(points.length / 2), [[ax, ay], [bx, by]] = points.slice(middle - 1);
    const turn = Math.atan2(by - ay, bx - ax), [x, y] = [(ax + bx) / 2, (ay + by) / 2];
    const transform = `translate(${x} ${y}) rotate(${turn * 180 / Math.PI}) scale(${pen})`;
    parts.push(shape("path", { d: "M0 0V12M-4 8L0 12L4 8", transform, stroke: colour, fill: "none" }),
      label(x - 19 * pen * Math.sin(turn), y + 19 * pen * Math.cos(turn), place.directions[0]),
      label(points[0][0], Math.max(points[0][1] - 8 * pen, 5 * pen), place.name));
  } else if (place !== sketch) {
    parts.push(label(...[0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length), place.name));
  }
  for (const point of place.metres ? [] : points) {
    const handle = shape("circle", { cx: point[0], cy: point[1], r: 2.2 * pen, fill: colour });
    handle.onpointerdown = (event) => {
      if (sketch) return;
      dragged = point;
      board.setPointerCapture(event.pointerId);
    };
    parts.push(handle);
  }
  return parts;
}

function drawBoard() {
  byId("shapes").replaceChildren(...laps.map((lap) => {
    const group = shape("g", { transform: `translate(${lap})`, "pointer-events": lap || sketch ? "none" : "auto" });
    group.append(...[...places, ...(sketch ? [sketch] : [])].flatMap(outline));
    return group;
  }));
  board.classList.toggle("drawing", Boolean(sketch));
  for (const button of byId("tools").querySelectorAll("[data-kind]")) {
    button.setAttribute("aria-pressed", button.dataset.kind === sketch?.kind);
  }
  byId("finish-shape").hidden = !sketch || sketch.pixels.length < 3;
  byId("hint").textContent = !sketch ? "People are placed by their feet, so draw zones and lines on the floor. Drag a corner to move it."
    : sketch.kind === "line" ? "Click its two ends. Escape cancels."
      : "Click each corner, and then the first again. Backspace takes one back, and Escape cancels.";
  places.forEach((place, n) => { byId("shape-list").children[n].lastChild.textContent = faultOf(place); });
  byId("save-site").disabled = !places.length || places.some(faultOf);
}

function drawShapeList() {
  const button = (text, act) => Object.assign(element("button", "more", {}, text), {
    onclick: () => {
      act();
      drawShapeList();
    },
  });
  byId("shape-list").replaceChildren(...places.map((place) => {
    const name = Object.assign(element("input"), { value: place.name, maxLength: 200 }), own = rules.filter((each) => each.place === place);
    name.setAttribute("aria-label", `Name of this ${place.kind === "ignore" ? "area" : place.kind}`);
    name.oninput = () => {
      place.name = name.value;
      drawBoard();
    };
    const flip = button("Flip", () => [place.pixels, place.metres].forEach((points) => points?.reverse()));
    const remove = button(own.length ? `Remove with ${count(own.length, "rule", "rules")}` : "Remove",
      () => places.splice(places.indexOf(place), 1));
    return element("li", "", {}, element("span", "", {}, dot(KINDS[place.kind].colour), KINDS[place.kind].label),
      name, place.kind === "line" ? flip : "", remove, element("em"));
  }));
  drawBoard();
}

function finishSketch() {
  if (sketch.pixels.length < (sketch.kind === "line" ? 2 : 3)) return;
  const stem = KINDS[sketch.kind].label.toLowerCase();
  let number = 1;
  while (places.some((place) => place.name === `${stem} ${number}`)) number += 1;
  places.push({ ...sketch, name: `${stem} ${number}` });
  sketch = null;
  drawShapeList();
  byId("shape-list").lastChild.querySelector("input").select();
}

function siteFile() {
  // JSON's strings are TOML's too, but for these characters.
  const text = (value) => JSON.stringify(value.toWellFormed()).replaceAll("\x7f", "\\u007f");
  const literal = (value) => Array.isArray(value) ? `[${value.map(literal).join(", ")}]` : typeof value === "string" ? text(value) : value;
  const keys = (values) => Object.entries(values).filter(([, value]) => value !== null).map(([key, value]) => `${key} = ${literal(value)}\n`).join("");
  const table = (section, name, values) => `[${section}.${/^[\w-]+$/.test(name) ? name : text(name)}]\n${keys(values)}`;
  return [
    keys({ format_version: 1, picture_size: data.site.size, timezone: data.site.timezone }),
    ...places.map(({ kind, name, pixels, metres, directions }) => table(KINDS[kind].table, name.trim(),
      { pixels: metres ? null : pixels, metres, directions: kind === "line" ? directions : null })),
    ...rules.filter(({ place }) => !place || places.includes(place)).map(({ rule: { name, ...values }, place }) =>
      table("rules", name, { ...values, for_s: values.for_s || (Object.keys(values).length > 1 ? null : 0), ...(place && { [place.kind]: place.name.trim() }) })),
    rules.length ? "" : '# A rule raises an alert. For example:\n# [rules.fall]\n# zone = "corridor"\n# action = "lying on the floor"\n# for_s = 10\n',
  ].filter(Boolean).join("\n");
}

board.setAttribute("viewBox", `-0.5 -0.5 ${boardWidth} ${pictureHeight}`);
board.style.maxWidth = `${640 * boardWidth / pictureHeight}px`;
byId("editor").classList.toggle("wide", boardWidth > 1.9 * pictureHeight);
for (const image of board.querySelectorAll("image")) {
  const frame = { x: -0.5, y: -0.5, width: pictureWidth, height: pictureHeight, preserveAspectRatio: "none" };
  for (const [name, value] of Object.entries(frame)) image.setAttribute(name, value);
}
if (data.site.wraps) byId("ground").after(shape("use", { href: "#ground", x: pictureWidth }));
byId("show-footfall")?.addEventListener("change", (event) => byId("footfall").setAttribute("opacity", +event.target.checked));
for (const button of byId("tools").querySelectorAll("[data-kind]")) {
  button.onclick = () => {
    sketch = sketch?.kind === button.dataset.kind ? null : { kind: button.dataset.kind, pixels: [], metres: null, directions: ["in", "out"] };
    button.blur();  // or Enter would press it again
    drawBoard();
  };
}
board.onclick = (event) => {
  if (!sketch) return;
  const point = pointerPixel(event), isNear = (other) => other && Math.hypot(point[0] - other[0], point[1] - other[1]) < 4 * pen;
  // The second click of a double click lands on the last corner.
  const closes = isNear(sketch.pixels[0]) || isNear(sketch.pixels.at(-1));
  if (!closes) sketch.pixels.push(point);
  if (closes || sketch.kind === "line") finishSketch();
  drawBoard();
};
board.onpointermove = (event) => {
  if (!dragged) return;
  dragged.splice(0, 2, ...pointerPixel(event));
  drawBoard();
};
board.onpointerup = board.onpointercancel = () => { dragged = null; };
document.addEventListener("keydown", (event) => {
  if (!sketch || event.target.matches("input")) return;
  if (event.key === "Escape") sketch = null;
  else if (event.key === "Backspace") sketch.pixels.pop();
  else if (event.key === "Enter") finishSketch();
  drawBoard();
});
byId("finish-shape").onclick = finishSketch;
byId("save-site").onclick = () => download("site.toml", siteFile(), "application/toml");
drawShapeList();
