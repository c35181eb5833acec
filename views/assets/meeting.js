// Saves a meeting's notes as they are typed, keeps what is typed on its cards, and copies its minutes. The pages work without it.

const pause = 400;

function saveAsTyped(form) {
  const { elements } = form;
  const status = document.getElementById("notes-status");
  const names = ["notes", "chair"];
  const seenNames = names.map((name) => "seen-" + name);
  const edit = () => Object.fromEntries(["meeting", "editor", "edit", ...names, ...seenNames].map((name) => [name, elements[name].value]));
  // A refused form comes back with text that is not saved.
  let unsaved = names.some((name) => elements[name].value !== elements["seen-" + name].value.replaceAll("\r\n", "\n"));
  let saving, timer, failed, submitting, resubmitting;

  async function post(fields) {
    const body = new URLSearchParams(fields);
    // A browser takes only a short request on past the page's end.
    const keepalive = body.toString().length < 60000;
    const answer = await fetch(form.action, { method: "POST", body, keepalive }).catch(() => null);
    return answer?.status === 204;
  }

  // send saves until nothing is left, starting with an earlier page's draft if there is one.
  async function send(earlier) {
    for (failed = false; !failed && unsaved; earlier = null) {
      const fields = earlier ?? edit();
      const number = elements.edit.value;
      failed = !(await post(fields));
      if (failed) break;
      for (const name of names) elements["seen-" + name].value = fields[name];
      unsaved = number !== elements.edit.value;
      draft(form.action, unsaved ? edit() : null);
    }
    status.className = failed ? "notice bad" : "muted small";
    status.textContent = failed ? "Not saved. “Save the notes” tries again, and says why." : "Saved.";
  }
  const save = (earlier) => (saving ??= send(earlier).finally(() => (saving = null)));

  form.addEventListener("input", () => {
    elements.edit.value++;
    unsaved = true;
    draft(form.action, edit());
    if (!failed) status.textContent = "Saving…";
    clearTimeout(timer);
    timer = setTimeout(save, pause);
  });
  form.addEventListener("change", () => save());
  // One can go on typing while the next page loads.
  window.addEventListener("pagehide", () => unsaved && post(edit()));
  window.addEventListener("pageshow", () => (submitting = false));
  // Closing the tab would end the draft too.
  window.addEventListener("beforeunload", (event) => failed && !submitting && event.preventDefault());

  // A decision waits for the notes, so that the page that follows shows them.
  document.addEventListener("submit", async (event) => {
    submitting = true;
    if (!unsaved || resubmitting) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    await save();
    // A form cannot be submitted from within its own event.
    setTimeout(() => {
      resubmitting = true;
      event.target.requestSubmit(event.submitter);
      resubmitting = false;
    });
  }, true);

  const earlier = draft(form.action);
  if (earlier?.meeting === elements.meeting.value) {
    for (const name of [...names, ...seenNames]) elements[name].value = earlier[name];
    unsaved = true;
    save(earlier);
  } else if (earlier) {
    draft(form.action, null);
    handBack(earlier);
  }
}

// keepTyped brings back what was typed into a card's form when the page was left, as by deciding another card.
function keepTyped(form) {
  const drawer = form.closest("details");
  // form.action is the field of that name.
  const key = [form.getAttribute("action"), drawer.dataset.action, form.elements.meeting.value].join(" ");
  const fields = [...form.querySelectorAll("input:not([type=hidden])")];
  const isTick = (field) => field.type === "checkbox";
  const nameOf = (field) => (isTick(field) ? field.name + "=" + field.value : field.name);
  const edited = new Map(draft(key)?.edited);
  const keep = () => draft(key, edited.size > 0 ? { open: drawer.open, edited: [...edited] } : null);

  for (const field of fields) {
    const property = isTick(field) ? "checked" : "value";
    if (edited.has(nameOf(field))) field[property] = edited.get(nameOf(field));
    field.addEventListener("input", () => (edited.set(nameOf(field), field[property]), keep()));
  }
  // Opening it would close the card's other drawer, which may show a refusal.
  if (draft(key)?.open && !drawer.parentElement.querySelector("details[open]")) drawer.open = true;
  drawer.addEventListener("toggle", keep);
  // If it is refused, the server gives it back.
  form.addEventListener("submit", () => (edited.clear(), keep()));
}

// draft keeps, for the tab's next page, an edit that the server has not confirmed. With no edit, it reads that.
function draft(key, edit) {
  try {
    if (edit === null) sessionStorage.removeItem(key);
    else if (edit) sessionStorage.setItem(key, JSON.stringify(edit));
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    // The browser allows no storage.
    return null;
  }
}

// handBack shows the lines of a draft whose meeting has been closed.
function handBack(edit) {
  const saved = edit["seen-notes"].split(/\r?\n/);
  const lines = edit.notes.split("\n").filter((line) => line.trim() && !saved.includes(line));
  const notice = document.getElementById("notes-late");
  for (const line of lines) notice.append(document.createElement("br"), line);
  notice.hidden = lines.length === 0;
}

function offerCopy(button) {
  const markdown = document.getElementById("markdown");
  const text = markdown.querySelector("textarea");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.value);
      button.textContent = "Copied";
    } catch {
      // Only a secure page has a clipboard.
      markdown.open = true;
      text.focus();
      text.select();
    }
  });
}

const form = document.getElementById("notes-form");
const copy = document.getElementById("copy");
if (form) saveAsTyped(form);
for (const card of document.querySelectorAll(".review details[data-action] form")) keepTyped(card);
if (copy) offerCopy(copy);
for (const element of document.querySelectorAll("[data-scripted]")) element.hidden = false;
for (const element of document.querySelectorAll("[data-unscripted]")) element.hidden = true;
