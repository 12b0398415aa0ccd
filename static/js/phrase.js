// Passes the traced phrase on to every page of the conversation that the reader opens from this one.
"use strict";

(() => {
  const traced = new URLSearchParams(document.currentScript.dataset.query);
  const WITHIN_A_CONVERSATION = /^\/(conversations|compactions|calls|messages)\/[^/]/;

  function withPhrase(address) {
    const url = new URL(address, location.href);
    if (url.origin !== location.origin) return address;
    if (WITHIN_A_CONVERSATION.test(url.pathname) && !url.searchParams.has("q")) {
      for (const [name, value] of traced) url.searchParams.set(name, value);
    }
    return url.pathname + url.search + url.hash;
  }

  // A link is changed when it is about to be used, which also covers those that arrive after the page has loaded.
  for (const type of ["pointerdown", "focusin", "click"]) {
    document.addEventListener(
      type,
      ({ target }) => {
        const link = target.closest?.("main a[href]:not([href^='#'], [data-ends-trace])");
        link?.setAttribute("href", withPhrase(link.getAttribute("href")));
      },
      { capture: true },
    );
  }

  document.addEventListener("htmx:configRequest", ({ detail }) => {
    if (detail.verb === "get" && !detail.formData.has("q")) detail.path = withPhrase(detail.path);
  });
})();
