// Keys and selection for the inbox. The page works without them.
"use strict";

const form = document.getElementById("bulk");
const search = document.getElementById("search");
const rows = [...document.querySelectorAll(".inbox-row")];
const boxes = [...document.querySelectorAll("input[name=cluster]")];
const all = document.getElementById("all");
const current = () => document.activeElement.closest(".inbox-row");
const inSight = (element) => !element.closest("details:not([open])");

function showSelection() {
  const chosen = boxes.filter((box) => box.checked).length;
  all.checked = chosen > 0 && boxes.filter(inSight).every((box) => box.checked);
  all.indeterminate = chosen > 0 && !all.checked;
  document.getElementById("chosen").textContent = chosen + " selected";
}

function select(chosen, checked) {
  for (const box of chosen) box.checked = checked;
  if (all) showSelection();
}

// A row that is folded away must not be acted on unseen.
function dropUnseen() {
  select(boxes.filter((box) => !inSight(box)), false);
}

function move(step) {
  const shown = rows.filter(inSight);
  const from = shown.indexOf(current());
  shown[from < 0 ? 0 : from + step]?.querySelector(".row-title").focus();
}

function toggle(details) {
  if (details) details.open = !details.open;
}

// chooseCurrent lets a key act on the row in focus when nothing is selected.
function chooseCurrent() {
  dropUnseen();
  if (!boxes.some((box) => box.checked)) current()?.querySelector("input")?.click();
  return boxes.some((box) => box.checked);
}

const keys = {
  j: () => move(1),
  k: () => move(-1),
  o: () => current()?.querySelector(".row-title").click(),
  x: () => current()?.querySelector("input")?.click(),
  f: () => toggle(current()?.parentElement.querySelector(":scope > details")),
  a: () => chooseCurrent() && form.elements.owner.focus(),
  c: () => chooseCurrent() && form.querySelector("[value=confirm]").click(),
  "/": () => (search.focus(), search.select()),
  "?": () => toggle(document.getElementById("keys")),
  Escape: () => select(boxes, false),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("select, textarea, input:not([type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});

if (all) {
  all.addEventListener("change", () => select(all.checked ? boxes.filter(inSight) : boxes, all.checked));
  form.addEventListener("change", showSelection);
  form.addEventListener("toggle", dropUnseen, true);
  // The browser tells of a closed fold in a later task, which may come after this.
  form.addEventListener("submit", dropUnseen);
}

// Back may bring the page from the browser's cache, with the filter that was typed to leave it.
window.addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const each of [search.form, form]) each?.reset();
  if (all) showSelection();
});

// An empty filter stays out of the address.
search.form.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

for (const element of document.querySelectorAll("[data-scripted]")) element.hidden = false;
