// The reader's time zone, the project menu, filters, notes on findings, and tables on a narrow screen.
"use strict";

// The server renders times in the zone that this cookie names, so a page that was rendered without it is loaded again.
(() => {
  const stored = () => document.cookie.match(/(?:^|; )compactview_zone=([^;]*)/)?.[1] ?? "UTC";
  const before = stored();
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  document.cookie = `compactview_zone=${zone}; path=/; max-age=${365 * 24 * 3600}; samesite=lax`;
  if (stored() !== before && document.querySelector("[data-reloadable]")) location.reload();
})();

// A closed menu changes its value at every arrow key or letter. Such a choice waits for Enter or for the button.
let isStepping = false;
document.addEventListener("pointerdown", () => (isStepping = false));
document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".project-choice select")) return;
  const { form } = event.target;
  isStepping = !event.altKey && !["Enter", "F4"].includes(event.key);
  if (event.key !== "Enter" || form.querySelector("button").hidden) return;
  event.preventDefault();
  form.requestSubmit();
});
document.addEventListener("change", ({ target }) => {
  if (!target.matches(".project-choice select")) return;
  if (isStepping) target.form.querySelector("button").hidden = false;
  else target.form.requestSubmit();
});
// Filters change the address without a reload, so only the address knows what is to be kept.
document.addEventListener("submit", (event) => {
  if (!event.target.matches(".project-choice")) return;
  event.preventDefault();
  const query = new URLSearchParams(location.search);
  for (const name of ["project", "page", "conversation", "at", "file"]) query.delete(name);
  if (event.target.elements.project.value) query.set("project", event.target.elements.project.value);
  location.search = query;
});
// Back would otherwise show the project that the reader left for.
addEventListener("pageshow", () => document.querySelector(".project-choice")?.reset());

// Empty filters stay out of the address, which people paste.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "get") return;
  for (const [name, value] of [...detail.formData]) if (value === "") detail.formData.delete(name);
});
// htmx sends no invalid form, and does so in silence. A date is invalid while it is being typed, which needs no remark.
document.addEventListener("htmx:validation:halted", ({ target }) => {
  if (!document.activeElement.matches("[type=date]:invalid")) target.reportValidity();
});

document.addEventListener("submit", (event) => {
  if (event.target.id !== "marking" || [...event.target.elements].some((field) => field.checked)) return;
  event.preventDefault();
  event.target.querySelector("[role=alert]").hidden = false;
});

// On a narrow screen the stylesheet turns each row of a wide table into a block, where a cell needs its own label.
function labelCells() {
  for (const table of document.querySelectorAll(".table:not(.scroll) > table:has(thead)")) {
    const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const row of table.querySelectorAll(":scope > :not(thead) > tr")) {
      let column = 0;
      for (const cell of row.cells) {
        cell.dataset.label = cell.colSpan === 1 ? (labels[column] ?? "") : "";
        cell.toggleAttribute("data-empty", !cell.textContent.trim() && !cell.children.length);
        column += cell.colSpan;
      }
    }
  }
}
document.addEventListener("htmx:load", labelCells);
labelCells();
