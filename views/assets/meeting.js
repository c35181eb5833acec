// Saves a meeting's notes as they are typed, and copies its minutes. The pages work without it.

const pause = 400;

function saveAsTyped(form) {
  const { elements } = form;
  const status = document.getElementById("notes-status");
  const names = ["notes", "chair"];
  const lines = (text) => text.replaceAll("\r\n", "\n");
  const unsaved = () => names.some((name) => lines(elements[name].value) !== lines(elements["seen-" + name].value));
  let saving, body, timer, failed, leaving;

  // send saves until nothing is left. Only one runs at a time, since each request builds on the one before.
  async function send() {
    for (failed = false; !failed && unsaved(); ) {
      body = new URLSearchParams();
      for (const name of ["meeting", ...names, ...names.map((name) => "seen-" + name)]) body.set(name, elements[name].value);
      // A browser takes only a short request on past the page's end.
      const keepalive = body.toString().length < 60000;
      const answer = await fetch(form.action, { method: "POST", body, keepalive }).catch(() => null);
      failed = answer?.status !== 204;
      if (!failed) for (const name of names) elements["seen-" + name].value = body.get(name);
    }
    status.className = failed ? "notice bad" : "muted small";
    status.textContent = failed ? "Not saved. “Save the notes” tries again, and says why." : "Saved.";
  }
  const save = () => (saving ??= send().finally(() => (saving = null)));

  form.addEventListener("input", () => {
    if (!failed) status.textContent = "Saving…";
    clearTimeout(timer);
    timer = setTimeout(save, pause);
  });
  form.addEventListener("change", save);

  // A decision waits for the notes, so that the page that follows shows them.
  document.addEventListener("submit", async (event) => {
    if (!saving && (failed || !unsaved())) {
      leaving = event.target === form;
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
    await save();
    // A form cannot be submitted from within its own event.
    setTimeout(() => event.target.requestSubmit(event.submitter));
  }, true);

  window.addEventListener("beforeunload", (event) => {
    if (leaving || !unsaved()) return;
    // A request under way outlives the page, but the one that would follow it does not.
    const behind = saving && names.some((name) => body?.get(name) !== elements[name].value);
    if (failed || behind) event.preventDefault();
    save();
  });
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
