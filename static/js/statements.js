// On the Compaction page, choosing a statement lights up the sentence that carries it, and the other way round.
"use strict";

(() => {
  const numberOf = (statement) => statement.id.replace("statement-", "");

  // Scrolls only the pane, so that the statement and its sentence stay side by side.
  function reveal(element) {
    const pane = element.closest(".side");
    const [inner, outer] = [element.getBoundingClientRect(), pane.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom - 24) pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }

  function lightUp() {
    for (const mark of document.querySelectorAll("mark.chosen")) mark.classList.remove("chosen");
    const statement = document.querySelector(".statement[open]");
    if (!statement) return;
    const marks = document.querySelectorAll(`mark[data-statements~="${numberOf(statement)}"]`);
    for (const mark of marks) mark.classList.add("chosen");
    if (marks.length) reveal(marks[0]);
    reveal(statement);
  }

  function choose(statement) {
    statement.open = true;
    reveal(statement);
    statement.firstElementChild.focus();
  }

  // The toggle event does not bubble.
  document.addEventListener("toggle", ({ target }) => target.matches(".statement") && lightUp(), { capture: true });
  document.addEventListener("htmx:load", lightUp);

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    const mark = event.target.closest("mark[data-statements]");
    if (link?.matches(".to-sentence")) {
      event.preventDefault();
      document.querySelector(link.hash).focus();
    } else if (link ? link.matches(".to-statement") : mark && getSelection().isCollapsed) {
      event.preventDefault();
      const hash = link ? link.hash : `#statement-${mark.dataset.statements.split(" ")[0]}`;
      const statement = document.querySelector(hash);
      if (statement) choose(statement);
      // Another tab is shown, which does not list this statement.
      else location.assign(document.getElementById("show-said").href + hash);
    }
  });

  document.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !event.target.matches(".statement > summary")) return;
    const statements = [...document.querySelectorAll(".statement")];
    const next = statements[statements.indexOf(event.target.parentElement) + step];
    if (!next) return;
    event.preventDefault();
    choose(next);
  });
})();
