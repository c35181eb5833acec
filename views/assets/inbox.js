// Keys and selection for the inbox. The page works without them.
"use strict";

const form = document.getElementById("bulk");
const search = document.getElementById("search");
const rows = [...document.querySelectorAll(".inbox-row")];
const boxes = [...document.querySelectorAll("input[name=cluster]")];
const all = document.getElementById("all");
const current = () => document.activeElement.closest(".inbox-row");

function showSelection() {
  const chosen = boxes.filter((box) => box.checked).length;
  all.checked = chosen === boxes.length;
  all.indeterminate = chosen > 0 && !all.checked;
  document.getElementById("chosen").textContent = chosen + " selected";
}

function select(chosen, checked) {
  for (const box of chosen) box.checked = checked;
  if (all) showSelection();
}

function move(step) {
  const shown = rows.filter((row) => !row.parentElement.closest("details:not([open])"));
  const from = shown.indexOf(current());
  shown[from < 0 ? 0 : from + step]?.querySelector(".row-title").focus();
}

function toggle(details) {
  if (details) details.open = !details.open;
}

// chooseCurrent lets a key act on the row in focus when nothing is selected.
function chooseCurrent() {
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
  all.addEventListener("change", () => select(boxes, all.checked));
  form.addEventListener("change", showSelection);
  window.addEventListener("pageshow", showSelection);
}

// An empty filter stays out of the address.
search.form.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

for (const element of document.querySelectorAll("[data-scripted]")) element.hidden = false;
