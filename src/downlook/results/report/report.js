"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const events = data.events.map(([person, action, start, end, score, clip, frames, x, y], index) =>
  ({ person, action, start, end, score, clip, frames, x, y, index }));
const visits = data.visits.map(([person, start, end, path]) => ({ person, start, end, path, events: [] }));
const visitOf = new Map(visits.map((visit) => [visit.person, visit]));
for (const event of events) visitOf.get(event.person).events.push(event);

// Only a page of people and events is in the document at a time, so an hour opens as fast as a minute.
const PAGE = 48;
const chosen = { action: null, person: null, people: PAGE, portraits: PAGE, events: PAGE };
const byId = (id) => document.getElementById(id);
const count = (n, one, many) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const percent = (fraction) => `${(100 * fraction).toFixed(3)}%`;
const personColour = (person) => data.palette[(person - 1) % data.palette.length];
const totals = new Map();
for (const event of events) totals.set(event.action, (totals.get(event.action) ?? 0) + 1);
const commonestFirst = [...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a));
const actionColour = (action) => `hsl(${(205 + commonestFirst.indexOf(action) * 137.5) % 360} 65% 76%)`;
const fits = (event) => chosen.action === null || event.action === chosen.action;

function clock(seconds) {
  if (seconds <= -0.5) return `−${clock(-seconds)}`;
  const whole = Math.round(seconds), pad = (n) => String(n).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
}

// By the wall clock where that is known.
const wallClock = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: data.clock.zone, hourCycle: "h23", ...options });
const timeOfDay = data.clock && wallClock({ timeStyle: "medium", dateStyle: data.duration > 43200 ? "medium" : undefined });
const moment = (seconds) => data.clock ? timeOfDay.format(1000 * (data.clock.start + seconds)) : clock(seconds);

function timeTicks(most) {
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400].find((each) => data.duration / each <= most)
    ?? 86400 * Math.ceil(data.duration / 86400 / most);
  const format = data.clock && wallClock(step < 86400 ? { timeStyle: step < 60 ? "medium" : "short" } : { month: "short", day: "numeric" });
  const ticks = [], first = data.clock ? (step - data.clock.start % step) % step : 0;
  for (let time = first; time <= data.duration && data.duration; time += step) {
    ticks.push([time, data.clock ? format.format(Math.round(1000 * (data.clock.start + time))) : clock(time)]);
  }
  return ticks;
}

function download(name, text, type) {
  Object.assign(element("a"), { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}

function element(tag, className, style = {}, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...children);
  return node;
}

function shape(tag, attributes, text = "") {
  const node = document.createElementNS(document.querySelector("#map svg").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

const dot = (colour) => element("span", "dot", { "--colour": colour });

function choice(change, pressed, ...children) {
  const button = element("button", "", {}, ...children);
  button.setAttribute("aria-pressed", pressed);
  button.onclick = () => {
    Object.assign(chosen, { people: PAGE, portraits: PAGE, events: PAGE }, change);
    draw();
  };
  return button;
}

function offerMore(key, total) {
  const button = byId(`more-${key}`);
  button.hidden = total <= chosen[key];
  button.textContent = `Show more (${(total - chosen[key]).toLocaleString("en")} left)`;
  button.onclick = () => {
    chosen[key] += 4 * PAGE;
    draw();
  };
}

function drawFilters() {
  const buttons = commonestFirst.map((action) => choice({ action }, chosen.action === action,
    dot(actionColour(action)), `${data.actions[action]} (${totals.get(action)})`));
  if (chosen.person !== null) buttons.push(choice({ person: null }, true, `Person ${chosen.person} ✕`));
  const focused = [...byId("filters").children].indexOf(document.activeElement);
  byId("filters").replaceChildren(choice({ action: null }, chosen.action === null, "All actions"), ...buttons);
  byId("filters").children[focused]?.focus();
  byId("filters").hidden = !events.length && chosen.person === null;
}

function drawMap(shown) {
  const [left, top, width, height] = data.map.extent, scale = 1000 / width;
  const place = ([, x, y]) => [((x - left) * scale).toFixed(0), ((y - top) * scale).toFixed(0)];
  const svg = document.querySelector("#map svg"), isCrowd = shown.length > 40;
  svg.setAttribute("viewBox", `0 0 1000 ${height * scale}`);
  svg.replaceChildren();
  if (data.map.metres) {
    const metres = width > 30 ? 5 : width > 12 ? 2 : 1;
    svg.append(
      shape("path", { d: `M485 500h30M500 485v30M40 960h${metres * scale}`, stroke: "#1c2430", "stroke-width": 4 }),
      shape("text", { x: 40 + (metres * scale) / 2, y: 938 }, `${metres} m`));
  }
  const markers = [];
  for (const visit of shown.filter((visit) => visit.path.length)) {
    const colour = personColour(visit.person);
    const line = (points, thickness, opacity) => svg.append(shape("polyline",
      { points: points.map(place).join(" "), stroke: colour, "stroke-width": thickness, opacity }));
    line(visit.path, isCrowd ? 2 : 5, isCrowd || chosen.action !== null ? 0.35 : 0.9);
    for (const event of chosen.action === null ? [] : visit.events.filter(fits)) {
      const first = Math.max(visit.path.findLastIndex(([time]) => time <= event.start), 0);
      line([visit.path[first], ...visit.path.slice(first).filter(([time]) => time <= event.end)], 12, 0.9);
    }
    const [x, y] = place(visit.path.at(-1));
    markers.push(shape("circle", { cx: x, cy: y, r: isCrowd ? 4 : 20, fill: colour }));
    if (!isCrowd) markers.push(shape("text", { x, y, fill: "#fff" }, visit.person));
  }
  for (const marker of markers) svg.append(marker);
}

function drawTimeline(shown) {
  const total = data.duration || 1;
  // In a segment of a live stream, an event may have begun before the first frame.
  const span = ({ start, end }) => ({ left: percent(Math.max(start, 0) / total), width: percent((end - Math.max(start, 0)) / total) });
  byId("timeline").replaceChildren(...shown.slice(0, chosen.people).map((visit) => {
    const laneEnds = [], lanes = element("div", "lanes", {}, element("div", "stay", span(visit)));
    for (const event of visit.events.filter(fits)) {
      let lane = laneEnds.findIndex((end) => end <= event.start);
      if (lane < 0) lane = laneEnds.length;
      laneEnds[lane] = event.end;
      const style = { ...span(event), top: `${22 * lane}px`, "--colour": actionColour(event.action) };
      const name = data.actions[event.action];
      const bar = element("div", "bar", style, (event.end - event.start) / total > 0.04 ? name : "");
      bar.title = `${name}, ${moment(event.start)} to ${moment(event.end)}`;
      lanes.append(bar);
    }
    lanes.style.height = `${22 * Math.max(laneEnds.length, 1) - 2}px`;
    const isChosen = chosen.person === visit.person;
    const label = choice({ person: isChosen ? null : visit.person }, isChosen,
      dot(personColour(visit.person)), `Person ${visit.person}`);
    return element("div", "person", {}, label, lanes);
  }));
  if (!shown.length) byId("timeline").append("Nobody.");
  offerMore("people", shown.length);
}

function drawPortraits(shown) {
  const known = shown.filter((visit) => data.looks[visit.person]);
  byId("looks").hidden = !known.length;
  byId("portraits").replaceChildren(...known.slice(0, chosen.portraits).map(({ person, start, end }) => {
    const [identity, portrait, words] = data.looks[person], src = `data:image/webp;base64,${portrait}`;
    const facts = [`${moment(start)} to ${moment(end)}`];
    if (identity !== person) facts.push(`Person ${identity} again`);
    if (words.hat) {
      const pair = (part) => [...new Set([words[`${part}_colour`], words[`${part}_style`]])].join(", ");
      facts.push(`Upper: ${pair("upper")}`, `Lower: ${pair("lower")}`, `Hat: ${words.hat}`, `Backpack: ${words.backpack}`);
    }
    if (words.gender) facts.push(`Gender: ${words.gender}`);
    return element("article", "portrait", {}, portrait && Object.assign(new Image(), { src, alt: `Person ${person}` }),
      element("p", "", {}, element("strong", "", {}, dot(personColour(person)), `Person ${person}`), facts.join("\n")));
  }));
  offerMore("portraits", known.length);
}

function drawEvents() {
  const shown = events.filter((event) => fits(event) && [null, event.person].includes(chosen.person));
  byId("events").replaceChildren(...shown.slice(0, chosen.events).map((event) => {
    const name = data.actions[event.action], clip = element("div", "clip", { "--frames": event.frames });
    const src = `data:image/webp;base64,${event.clip}`;
    if (event.clip) clip.append(Object.assign(new Image(), { src, alt: `Person ${event.person}, ${name}` }));
    const facts = `Person ${event.person}\n${moment(event.start)} to ${moment(event.end)}\nScore ${event.score.toFixed(2)}`;
    const card = element("article", "event", {}, clip,
      element("p", "", {}, element("strong", "", {}, name), dot(personColour(event.person)), facts));
    if (data.source) card.append(correctionControls(event, card));
    return card;
  }));
  if (!shown.length) byId("events").append(data.duration ? "No events." : "Actions need video, and this is a still.");
  offerMore("events", shown.length);
}

function drawHeat() {
  byId("heat")?.replaceChildren(...data.heat.filter(([action]) => fits({ action })).map(([action, start, score, picture]) => {
    const name = data.actions[action], src = `data:image/webp;base64,${picture}`;
    return element("figure", "", {}, Object.assign(new Image(), { src, alt: `Heat map of ${name}` }),
      element("figcaption", "", {}, element("strong", "", {}, name), ` at ${moment(start)}, score ${score.toFixed(2)}`));
  }));
}

function draw() {
  const shown = visits.filter((visit) =>
    [null, visit.person].includes(chosen.person) && (chosen.action === null || visit.events.some(fits)));
  drawFilters();
  drawMap(shown);
  drawTimeline(shown);
  drawPortraits(shown);
  drawEvents();
  drawHeat();
}

const different = new Set(visits.map(({ person }) => data.looks[person]?.[0] ?? person)).size;
const people = count(different, "person", "people") + (different < visits.length ? ` (${visits.length} visits)` : "");
byId("summary").textContent = data.duration
  ? `${people} and ${count(events.length, "event", "events")} in ${clock(data.duration)} of video`
  : `${people} in one picture`;
if (data.duration && visits.length) byId("moment").textContent = `The busiest moment, at ${moment(data.snapshot.time)}.`;
for (const [person, x, y, width, height] of data.snapshot.outlines) {
  const box = { left: percent(x), top: percent(y), width: percent(width), height: percent(height) };
  byId("view").append(element("div", "outline", { ...box, "--colour": personColour(person) }, element("span", "", {}, person)));
}
for (const [time, text] of timeTicks(data.clock ? 4 : 7)) {
  byId("axis").append(element("span", "", { left: percent(time / data.duration) }, text));
}
