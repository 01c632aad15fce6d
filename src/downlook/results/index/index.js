const body = document.querySelector("tbody");
const rows = [...body.rows];
const [words, action] = document.querySelectorAll("#filters input, #filters select");
const collator = new Intl.Collator(undefined, { numeric: true });

function filter() {
  const text = words.value.trim().toLowerCase();
  for (const row of rows) {
    const actions = [...row.querySelectorAll("[data-action]")].map((tag) => tag.dataset.action);
    const hasAction = !action.value || actions.includes(action.value);
    row.hidden = !(hasAction && row.cells[0].textContent.toLowerCase().includes(text));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  document.querySelector("#shown").textContent = shown < rows.length ? `${shown} of ${rows.length}` : "";
}

function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : isNumber;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  const keyOf = (cell) => cell.dataset.key ?? cell.textContent;
  const keyed = rows.map((row) => [keyOf(row.cells[heading.cellIndex]), row]);
  keyed.sort(([a], [b]) => (descending ? -1 : 1) * (isNumber ? a - b : collator.compare(a, b)));
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

words.oninput = action.oninput = filter;
for (const button of document.querySelectorAll("th button")) button.onclick = () => sortBy(button.parentNode);
window.onpageshow = filter; // going back restores the filters' values
