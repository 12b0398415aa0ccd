// Keeps an open page up to date by polling its URL (see compactview/web/live.py).
// It changes only the nodes that the server now renders differently, so that scrolling, selections and open folds stay.
// A change that would disturb the reader is held back until they press the button that shows it.
"use strict";

(() => {
  const POLL_MS = 700;
  const TIMEOUT_MS = 30_000;
  const NEXT_PAGE = ".transcript [rel=next]";
  // Not the whole body, to which plotly.js and browser extensions add their own elements.
  const PARTS = ["header.top", "main"];
  const FINDINGS = ".findings, .finding-list";
  const news = document.getElementById("news");
  const announced = news.querySelector("ul");
  const [show, dismiss] = news.querySelectorAll("button");
  const stateOf = (page) => JSON.parse(page.getElementById("live-state").textContent);
  let { marker, findings } = stateOf(document);
  const known = new Set(findings.map(({ id }) => id));
  const stale = document.getElementById("stale");
  let [swaps, failures, currentAt] = [0, 0, new Date()];

  // Each node as the server last rendered it. A node without an entry was loaded by the reader.
  const served = new WeakMap();
  function remember(node, copy = node.cloneNode(true)) {
    served.set(node, copy);
    node.childNodes.forEach((child, index) => remember(child, copy.childNodes[index]));
    return node;
  }

  function inView(element) {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }
  const isSelected = (node) => !getSelection().isCollapsed && getSelection().containsNode(node, true);
  const has = (node, selector) => node.matches?.(selector) || node.querySelector?.(selector);
  const inUse = (node) => isSelected(node) || has(node, ":focus, details[open]");

  function nameOf(element) {
    if (element.id) return `#${element.id}`;
    if (element.matches("tr, li")) return `row ${element.querySelector("a")?.getAttribute("href").split("?")[0]}`;
    const heading = element.querySelector(":scope > :is(h2, dt)")?.firstChild?.textContent.trim();
    return `${element.tagName} ${element.classList[0]} ${heading}`;
  }

  function childrenByKey(parent) {
    const children = new Map();
    const counts = new Map();
    let previous = "";
    for (const child of parent.childNodes) {
      if (child.matches?.("[data-once]")) continue;
      const name = child.tagName ? nameOf(child) : `after ${previous}`;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      const key = `${name} ${counts.get(name)}`;
      if (child.tagName) previous = key;
      children.set(key, child);
    }
    return children;
  }

  function wouldDisturb(parent, present, wanted) {
    if ([...present].some(([key, child]) => !wanted.has(key) && inUse(child))) return true;
    if (!parent.matches("#results tbody, #results ul") || !inView(parent)) return false;
    const order = [...wanted.keys()];
    return [...present.keys()].some((key, index) => key !== order[index]);
  }

  // patchChildren and patch return false if they held a change back.
  function patchChildren(parent, fresh, force) {
    const [present, wanted] = [childrenByKey(parent), childrenByKey(fresh)];
    if (!force && [...present.values()].some((child) => !served.has(child))) return false;
    const held = !force && wouldDisturb(parent, present, wanted);
    let complete = !held;
    if (!held) for (const [key, child] of present) if (!wanted.has(key)) child.remove();
    let last = null;
    for (const [key, next] of wanted) {
      let child = present.get(key);
      if (child) complete = patch(child, next, force) && complete;
      else if (!held || (has(next, FINDINGS) && !parent.closest("#results"))) child = remember(document.importNode(next, true));
      else continue;
      let place = last ? last.nextSibling : parent.firstChild;
      while (place?.matches?.("[data-once]")) place = place.nextSibling;
      if (child !== place && !(held && child.isConnected)) parent.insertBefore(child, place);
      last = child;
    }
    return complete;
  }

  function patch(node, fresh, force) {
    if (served.get(node)?.isEqualNode(fresh) || node.matches?.("form, [data-chart]")) return true;
    if (!node.tagName) {
      if (!force && isSelected(node)) return false;
      node.data = fresh.data;
      served.set(node, fresh.cloneNode());
      return true;
    }
    // A new call can move messages from one pane to the other, which would disturb a reader who has opened one.
    if (!force && node.matches("#comparison") && inView(node) && inUse(node)) return false;
    for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === node.getAttribute(name)) continue;
      if (value === null) node.removeAttribute(name);
      else node.setAttribute(name, value);
    }
    // The server renders only a placeholder for what a fold has loaded.
    const loaded = node.matches("details:not(.panel, .run)") && [...node.querySelectorAll("*")].some((each) => !served.has(each));
    const complete = loaded ? patch(node.firstElementChild, fresh.firstElementChild, force) : patchChildren(node, fresh, force);
    served.set(node, fresh.cloneNode(complete));
    return complete;
  }

  // Runs `change` and keeps the visible content in place, except at the top of the page, where new findings push it down.
  function keepingPlace(change) {
    const selection = getSelection();
    const selected = !selection.isCollapsed && selection.anchorNode.parentElement;
    const anchor = selected && inView(selected) ? selected : scrollY && document.elementFromPoint(innerWidth / 3, innerHeight / 3);
    const top = anchor && anchor.getBoundingClientRect().top;
    change();
    if (anchor?.isConnected) scrollBy({ top: anchor.getBoundingClientRect().top - top, behavior: "instant" });
  }

  // `themed` and `describe` are defined in charts.js.
  async function redraw(chart) {
    const plot = chart.querySelector(".plot");
    const figure = await (await fetch(chart.dataset.chart)).json();
    if (!plot.layout) return;
    const next = themed(figure);
    const { autorange, range } = plot.layout.xaxis;
    if (autorange === false) next.layout.xaxis = { ...next.layout.xaxis, autorange, range };
    for (const trace of next.data) trace.visible = plot.data.find(({ name }) => name === trace.name)?.visible;
    await Plotly.react(plot, next);
    describe(chart, figure);
  }

  function announce({ id, url, severity, message }) {
    const listed = document.querySelector(`#finding-${id}, main a[href$="#finding-${id}"]`);
    if (listed && inView(listed)) return;
    const item = document.createElement("li");
    item.append(
      Object.assign(document.createElement("b"), { className: `${severity} nowrap`, textContent: `New ${severity}` }),
      Object.assign(document.createElement("a"), { href: url, textContent: message }),
    );
    announced.prepend(item);
    announced.children[3]?.remove();
  }

  function announcePage(link) {
    const item = Object.assign(document.createElement("li"), { className: "next-page" });
    item.append(Object.assign(document.createElement("a"), { href: link.href, textContent: "The transcript goes on, on a new page" }));
    announced.append(item);
  }

  // Asks for the runs of messages that the reader has unfolded too, so that they are kept up to date.
  function addressToPoll() {
    const address = new URL(location);
    for (const run of document.querySelectorAll(".transcript > .rows > .run:has(.message)")) address.searchParams.append("open", run.dataset.first);
    return address;
  }

  function showNews() {
    announced.hidden = dismiss.hidden = !announced.children.length;
    news.hidden = show.hidden && announced.hidden;
  }

  async function update(force) {
    const before = swaps;
    const answer = await fetch(addressToPoll(), {
      headers: { "Compactview-Seen": force ? "none" : marker },
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    // The session has ended, and a reload leads to the login.
    if (answer.status === 401) location.reload();
    if (answer.status !== 200) return answer.status;
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    // The reader has filtered or paged meanwhile, so this is the wrong page.
    if (swaps !== before) return answer.status;
    ({ marker, findings } = stateOf(page));
    const charts = [...document.querySelectorAll("[data-chart]")];
    const wasLastPage = !document.querySelector(NEXT_PAGE);
    force ||= !!document.getElementById("welcome");
    keepingPlace(() => {
      const complete = PARTS.map((part) => patch(document.querySelector(part), page.querySelector(part), force));
      show.hidden = complete.every(Boolean);
    });
    document.title = page.title;
    htmx.process(document.body);
    htmx.trigger(document.body, "htmx:load");
    for (const finding of findings.reverse()) {
      if (!known.has(finding.id)) announce(finding);
      known.add(finding.id);
    }
    if (wasLastPage && document.querySelector(NEXT_PAGE)) announcePage(document.querySelector(NEXT_PAGE));
    showNews();
    await Promise.all(charts.filter((chart) => chart.isConnected).map(redraw));
    return answer.status;
  }

  // A single failure may be a server that is restarting, so only the second is shown. `status` is 0 without an answer.
  function noteAnswer(status) {
    failures = status >= 200 && status < 300 ? 0 : failures + 1;
    if (!failures) currentAt = new Date();
    stale.hidden = failures < 2;
    if (stale.hidden) return;
    const cause = { 0: "The server does not answer", 404: "This is no longer in the store" }[status] ?? `The server answers with status ${status}`;
    const text = `${cause}. The page is as it was at ${currentAt.toLocaleTimeString([], { timeZoneName: "short" })}.`;
    if (stale.textContent !== text) stale.textContent = text;
  }

  async function poll() {
    if (!document.hidden && !document.querySelector(".htmx-request")) noteAnswer(await update(false).catch(() => 0));
    setTimeout(poll, failures ? 3 * POLL_MS : POLL_MS);
  }

  for (const part of PARTS) remember(document.querySelector(part));
  document.addEventListener("htmx:afterSwap", ({ target }) => {
    swaps += 1;
    if (target.matches(".run > .messages")) remember(target);
    if (!target.matches("#results, #comparison")) return;
    remember(target);
    announced.querySelector(".next-page")?.remove();
    show.hidden = true;
    showNews();
  });
  show.addEventListener("click", () => update(true));
  dismiss.addEventListener("click", () => {
    announced.replaceChildren();
    showNews();
  });
  setTimeout(poll, POLL_MS);
})();
