// Search, late parsing and printing. The page is readable without any of it.
(() => {
  function unpack(metric) {
    const packed = metric.querySelector(":scope > noscript");
    if (!packed) return;
    // A notebook may have parsed it already. Its text is then users' text, which must not be parsed again.
    if (packed.firstElementChild) packed.replaceWith(...packed.childNodes);
    else packed.outerHTML = packed.textContent;
  }

  function enableSearch(root, toolbar) {
    const search = toolbar.querySelector("[type=search]");
    const onlySignificant = toolbar.querySelector("[type=checkbox]");
    const metrics = Array.from(root.querySelectorAll(".metric"), (element) => ({
      element,
      name: element.querySelector(".name").textContent.toLowerCase(),
    }));

    function filter() {
      const words = search.value.toLowerCase().split(/\s+/);
      let shown = 0;
      for (const { element, name } of metrics) {
        const named = words.every((word) => name.includes(word));
        element.hidden = !named || Boolean(onlySignificant?.checked && !element.matches(".significant"));
        if (!element.hidden) shown += 1;
      }
      for (const role of root.querySelectorAll(".role")) role.hidden = !role.querySelector(".metric:not([hidden])");
      const count = shown === metrics.length ? "" : `${shown.toLocaleString("en")} of `;
      toolbar.querySelector("output").textContent = shown
        ? `${count}${metrics.length.toLocaleString("en")} metrics`
        : "No metric matches";
    }

    toolbar.addEventListener("input", filter);
    toolbar.hidden = false;
    filter();
  }

  function explainTerms(root) {
    root.addEventListener("mouseover", ({ target }) => {
      const key = target.dataset?.term;
      if (!key || target.hasAttribute("aria-description")) return; // the web app shows that in a tip of its own
      target.title = root.querySelector(`[data-meaning="${key}"]`)?.textContent ?? "";
    });
  }

  // Paper cannot be clicked, so it gets the checks and the decision metrics opened.
  function openForPrinting(root) {
    let opened = [];
    addEventListener("beforeprint", () => {
      opened = root.querySelectorAll(":is(.routine, .decides):not([open])");
      for (const details of opened) details.open = true;
    });
    addEventListener("afterprint", () => {
      for (const details of opened) details.open = false;
    });
  }

  function enable() {
    for (const root of document.querySelectorAll(".twyman:not([data-ready])")) {
      root.dataset.ready = "";
      root.addEventListener("toggle", ({ target }) => unpack(target), true);
      const toolbar = root.querySelector(".toolbar");
      if (toolbar) enableSearch(root, toolbar);
      explainTerms(root);
      if (root.querySelector(".routine, .decides")) openForPrinting(root);
    }
  }

  enable();
  document.addEventListener("twyman:swapped", enable); // the web app has renewed a part of its page
})();
