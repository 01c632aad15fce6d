// What happened at the site: alerts, and for each zone and line its plots.
const PLOT = { width: 400, height: 130, left: 34, right: 22, top: 10, bottom: 22 };
const IN_COLOUR = "#0082c8", OUT_COLOUR = "#f58231", ALERT_COLOUR = "#c0392b";

const lasting = (seconds) => seconds < 120 ? `${+seconds.toFixed(1)} s`
  : seconds < 7200 ? `${+(seconds / 60).toFixed(1)} min` : `${+(seconds / 3600).toFixed(1)} h`;

function titled(node, text) {
  node.append(shape("title", {}, text));
  return node;
}

// Axes from 0 to `across` and from `least` to `most`. `marks` gets the two scales, and returns what is to be drawn.
function plot(label, across, ticks, [least, most], marks) {
  const x = (value) => PLOT.left + Math.min(Math.max(value / across, 0), 1) * (PLOT.width - PLOT.left - PLOT.right);
  const y = (value) => PLOT.top + (most - value) / (most - least) * (PLOT.height - PLOT.top - PLOT.bottom);
  const svg = shape("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": label });
  for (const level of new Set([least, 0, most])) {
    svg.append(shape("path", { class: "grid", d: `M${x(0)} ${y(level)}H${x(across)}` }),
      shape("text", { x: PLOT.left - 6, y: y(level) + 4, "text-anchor": "end" }, Math.abs(level)));
  }
  for (const [at, text] of ticks) svg.append(shape("text", { x: x(at), y: PLOT.height - 5, "text-anchor": "middle" }, text));
  svg.append(...marks(x, y));
  return element("figure", "", {}, element("figcaption", "", {}, label), svg);
}

function bar(x, y, start, end, value, fill, text) {
  const box = { x: x(start) + 0.5, width: Math.max(x(end) - x(start) - 1, 1), y: Math.min(y(0), y(value)) };
  return titled(shape("rect", { ...box, height: Math.abs(y(value) - y(0)), fill }), text);
}

function alertMarks(rules, x) {
  const byColumn = new Map(data.site.results.alerts.filter((alert) => rules.includes(alert.rule))
    .map((alert) => [Math.round(x(alert.time_s) / 3), alert]));
  return [...byColumn.values()].map((alert) => titled(
    shape("path", { class: "alert-mark", d: `M${x(alert.time_s)} 9l-5 -9h10z`, fill: ALERT_COLOUR }),
    `${alert.rule}, ${moment(alert.time_s)}`));
}

const rulesAbout = (kind, name) => data.site.rules.filter((rule) => rule[kind] === name).map((rule) => rule.name);
const placeCard = (name, facts, ...plots) => element("article", "place", {},
  element("h3", "", {}, name), element("p", "note", {}, facts), ...plots);

function zoneCard(zone) {
  const peak = Math.max(0, ...zone.steps.map(([, people]) => people));
  if (!data.duration) return placeCard(zone.name, count(peak, "person", "people"));
  const occupancy = plot("People in it", data.duration, timeTicks(4), [0, Math.max(peak, 1)], (x, y) => [
    shape("path", {
      class: "occupancy",
      d: `M${x(0)} ${y(0)}${zone.steps.map(([time, people]) => `H${x(time).toFixed(1)}V${y(people)}`).join("")}H${x(data.duration)}V${y(0)}`,
    }),
    ...alertMarks(rulesAbout("zone", zone.name), x)]);
  if (!zone.visits) return placeCard(zone.name, `No finished visits. At most ${peak} at once.`, occupancy);
  const edges = [...Array(zone.dwells.length + 1).keys()].map((n) => n * zone.dwellBar);
  const ticks = edges.filter((_, n) => edges.length < 8 || n % 2 === 0).map((edge) => [edge, lasting(edge)]);
  const dwell = plot("Visits by how long they lasted", edges.at(-1), ticks, [0, Math.max(...zone.dwells)], (x, y) =>
    zone.dwells.map((visits, n) => bar(x, y, edges[n], edges[n + 1], visits, IN_COLOUR,
      `${count(visits, "visit", "visits")} of ${lasting(edges[n])} to ${lasting(edges[n + 1])}`)));
  const facts = `${count(zone.visits, "visit", "visits")}, at most ${peak} at once. `
    + `Median dwell ${lasting(zone.medianDwell)}, longest ${lasting(zone.longestDwell)}.`;
  return placeCard(zone.name, facts, occupancy, dwell);
}

function lineCard({ name, directions, bar: width, counts }) {
  const facts = directions.map((direction, side) => `${direction}: ${counts[side].reduce((a, b) => a + b).toLocaleString("en")}`);
  if (!data.duration) return placeCard(name, "Crossings need video.");
  const most = Math.max(1, ...counts.flat());
  const label = `Crossings in each ${lasting(width)}: ${directions[0]} above, ${directions[1]} below`;
  return placeCard(name, facts.join(", "), plot(label, data.duration, timeTicks(4), [-most, most], (x, y) => [
    ...counts.flatMap((own, side) => own.flatMap((people, n) => !people ? [] : bar(x, y, n * width, (n + 1) * width,
      side ? -people : people, side ? OUT_COLOUR : IN_COLOUR, `${people} ${directions[side]} from ${moment(n * width)}`))),
    ...alertMarks(rulesAbout("line", name), x)]));
}

function drawAlerts(shown) {
  const { alerts, alertCount } = data.site.results;
  byId("alerts").replaceChildren(...alerts.slice(0, shown).map((alert) => {
    const who = alert.person === null ? count(alert.people, "person", "people") : `Person ${alert.person}`;
    const facts = [who, alert.action, alert.place, alert.time_s > alert.since_s && `for ${lasting(alert.time_s - alert.since_s)}`];
    return element("li", "", {}, element("time", "", {}, moment(alert.time_s)), element("strong", "", {}, alert.rule),
      facts.filter(Boolean).join(", "));
  }));
  if (!alertCount) byId("alerts").append("No rule was met.");
  if (shown >= alerts.length && alertCount > alerts.length) byId("alerts").append("The rest are in alerts.csv.");
  byId("more-alerts").hidden = alerts.length <= shown;
  byId("more-alerts").onclick = () => drawAlerts(shown + 4 * PAGE);
}

if (data.site.results) {
  const { zones, lines, alertCount } = data.site.results;
  byId("places").append(...zones.map(zoneCard), ...lines.map(lineCard));
  byId("counts").hidden = !zones.length && !lines.length;
  byId("alerting").hidden = !data.site.rules.length;
  byId("alerting").querySelector("h2").append(` (${alertCount.toLocaleString("en")})`);
  drawAlerts(8);
}
