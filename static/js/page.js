// Keyboard shortcuts and focus, copy buttons, uploads, and messages for failed htmx requests.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches("input")) target.focus();
  else target.click();
});

// When htmx replaces the link that was pressed, the keyboard goes on from the start of what came instead.
let replacesFocus = false;
document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  replacesFocus = target.matches(":focus-visible") || !!target.querySelector(":focus-visible");
});
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (!replacesFocus || document.activeElement !== document.body) return;
  const stops = 'a[href], summary, [tabindex="0"]';
  (target.matches(stops) ? target : target.querySelector(stops))?.focus({ preventScroll: true });
});

// Without HTTPS there is no clipboard, so the text is selected for the keyboard to copy.
document.addEventListener("click", async ({ target }) => {
  const source = target.dataset?.copy && document.getElementById(target.dataset.copy);
  if (!source) return;
  try {
    await navigator.clipboard.writeText(source.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    target.textContent = "Selected: copy it with the keyboard";
  }
});

function openLinkedDetails() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
}
addEventListener("hashchange", openLinkedDetails);
openLinkedDetails();

// htmx does not swap in an error response, so without this a failure would look like nothing happening.
function showFailure(text) {
  const notice = document.getElementById("failure");
  notice.textContent = text;
  notice.hidden = !text;
}
document.addEventListener("htmx:sendError", () => showFailure("The server cannot be reached. Is it still running?"));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const cause = new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("cause")?.textContent;
  showFailure(cause ?? `The server answered with status ${xhr.status}. Reload the page and try again.`);
});
document.addEventListener("htmx:afterRequest", (event) => event.detail.successful && showFailure(""));

for (const zone of document.querySelectorAll(".drop-zone")) {
  const status = zone.querySelector(".progress");
  let watching;
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    zone.elements.files.files = event.dataTransfer.files;
    zone.requestSubmit();
  });
  zone.addEventListener("htmx:xhr:progress", ({ detail: { loaded, total } }) => {
    const bar = status.querySelector("progress");
    status.hidden = false;
    status.querySelector("span").textContent = loaded < total ? "Uploading…" : "Reading…";
    if (loaded < total) bar.value = loaded / total;
    else bar.removeAttribute("value");
    watching ??= setInterval(() => htmx.trigger(document.body, "uploaded"), 1000);
  });
  zone.addEventListener("htmx:afterRequest", () => {
    clearInterval(watching);
    watching = undefined;
    status.hidden = true;
  });
}
