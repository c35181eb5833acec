// Saves a meeting's notes as they are typed, and copies its minutes. The pages work without it.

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
      draft(form, unsaved ? edit() : null);
    }
    status.className = failed ? "notice bad" : "muted small";
    status.textContent = failed ? "Not saved. “Save the notes” tries again, and says why." : "Saved.";
  }
  const save = (earlier) => (saving ??= send(earlier).finally(() => (saving = null)));

  form.addEventListener("input", () => {
    elements.edit.value++;
    unsaved = true;
    draft(form, edit());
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

  const earlier = draft(form);
  if (earlier?.meeting === elements.meeting.value) {
    for (const name of [...names, ...seenNames]) elements[name].value = earlier[name];
    unsaved = true;
    save(earlier);
  } else if (earlier) {
    draft(form, null);
    handBack(earlier);
  }
}

// draft keeps, for the tab's next page, the edit that the server has not confirmed. With no edit, it reads that.
function draft(form, edit) {
  try {
    if (edit !== undefined) sessionStorage.setItem(form.action, JSON.stringify(edit));
    return JSON.parse(sessionStorage.getItem(form.action));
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
if (copy) offerCopy(copy);
for (const element of document.querySelectorAll("[data-scripted]")) element.hidden = false;
for (const element of document.querySelectorAll("[data-unscripted]")) element.hidden = true;
