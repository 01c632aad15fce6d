// Confirming, rejecting and relabelling events, and saving that as a labels.csv for `downlook train`.
const verdicts = new Map();  // event -> the action that it really is, or "" for none
const storageKey = `downlook-corrections-${data.id}`;
try {
  for (const [index, action] of JSON.parse(localStorage.getItem(storageKey) ?? "[]")) verdicts.set(events[index], action);
} catch { /* A browser may refuse storage to a file. Verdicts then last until the page is closed. */ }

function judge(event, action) {
  if (action === null) verdicts.delete(event);
  else verdicts.set(event, action);
  try {
    localStorage.setItem(storageKey, JSON.stringify([...verdicts].map(([each, name]) => [each.index, name])));
  } catch { /* As above. */ }
  drawTally();
}

function correctionControls(event, card) {
  const name = data.actions[event.action];
  const confirm = element("button", "", {}, "Confirm"), reject = element("button", "", {}, "Reject");
  const other = Object.assign(element("input"), { placeholder: "Relabel as…", maxLength: 200 });
  other.setAttribute("list", "action-names");
  other.setAttribute("aria-label", "Relabel as");
  const show = () => {
    const verdict = verdicts.get(event);
    card.dataset.verdict = verdict === undefined ? "" : verdict === name ? "confirmed" : verdict ? "relabelled" : "rejected";
    confirm.setAttribute("aria-pressed", verdict === name);
    reject.setAttribute("aria-pressed", verdict === "");
    other.value = verdict === name ? "" : verdict ?? "";
  };
  const set = (action) => {
    judge(event, action);
    show();
  };
  confirm.onclick = () => set(verdicts.get(event) === name ? null : name);
  reject.onclick = () => set(verdicts.get(event) === "" ? null : "");
  other.onchange = () => set(other.value.trim() || null);
  show();
  return element("div", "verdict", {}, confirm, reject, other);
}

function correctionsTable() {
  const cell = (value) => `"${String(value).replace(/^[=+\-@']/, "'$&").replaceAll('"', '""')}"`;
  const rows = [["video", "labels", "start_s", "end_s", "x", "y", "unsure", "fps"]];
  for (const [event, action] of [...verdicts].sort(([a], [b]) => a.index - b.index)) {
    // What else this person may be doing meanwhile must not be taught as absent.
    const unsure = visitOf.get(event.person).events
      .filter((other) => other !== event && other.start < event.end && event.start < other.end)
      .map((other) => verdicts.get(other) ?? data.actions[other.action])
      .filter((name) => name && name !== action && name !== data.actions[event.action]);
    const texts = [data.source.path, action].map(cell);
    rows.push([...texts, event.start, event.end, event.x, event.y, cell([...new Set(unsure)].join(";")), data.source.fps]);
  }
  return `\ufeff${rows.map((row) => row.join(",")).join("\r\n")}\r\n`;
}

function drawTally() {
  byId("save").disabled = !verdicts.size;
  byId("save").textContent = `Save corrections (${verdicts.size})`;
}

byId("corrections").hidden = !events.length || !data.source;  // training needs the footage, and a live camera keeps none
byId("action-names").append(...data.actions.map((name) => new Option(name)));
byId("save").onclick = () => download(`${data.source.stem}-corrections.csv`, correctionsTable(), "text/csv");
drawTally();
