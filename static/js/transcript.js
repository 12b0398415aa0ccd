// On the Conversation page: finds the message that the address names, and steps through the outline by keyboard.
"use strict";

(() => {
  // The message may be in a folded run, or on another page. The server knows which.
  function showLinkedMessage() {
    const position = location.hash.match(/^#m(\d+)$/)?.[1];
    if (!position) return;
    const message = document.getElementById(`m${position}`);
    const address = new URL(location);
    if (message) {
      for (let fold = message; (fold = fold.parentElement.closest("details")); ) fold.open = true;
      message.scrollIntoView();
    } else if (address.searchParams.get("message") !== position) {
      for (const name of ["page", "agent"]) address.searchParams.delete(name);
      address.searchParams.set("message", position);
      location.replace(address);
    }
  }

  function scrollOutline() {
    const [list, here] = ["#outline ol", "#outline .here"].map((selector) => document.querySelector(selector));
    if (here) list.scrollTop = here.offsetTop - list.clientHeight / 4;
  }

  // Returns the outline's link to the next or the previous place, counted from the top of the window.
  function neighbour(step) {
    const links = [...document.querySelectorAll("#outline a")];
    const here = links.filter((link) => link.parentElement.matches(".here"));
    const top = (link) => document.querySelector(link.hash).getBoundingClientRect().top;
    const chosen = here.find((link) => link.hash === location.hash && top(link) > 0 && top(link) < innerHeight);
    if (chosen) return links[links.indexOf(chosen) + step];
    const pageOf = (link) => Number(new URL(link.href).searchParams.get("page"));
    const page = Number(document.querySelector(".reading").dataset.page);
    const isLater = (link) => (here.includes(link) ? top(link) > 0 : pageOf(link) > page);
    return step > 0 ? links.find(isLater) : links.findLast((link) => !isLater(link));
  }

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, select, textarea")) return;
    if (event.key === "o") (document.querySelector("#outline .here a") ?? document.querySelector("#outline a"))?.focus();
    const step = { n: 1, p: -1 }[event.key];
    if (step) neighbour(step)?.click();
  });
  document.addEventListener("htmx:afterSwap", ({ target }) => target.id === "results" && scrollOutline());
  addEventListener("hashchange", showLinkedMessage);
  showLinkedMessage();
  scrollOutline();
})();
