// Fetches a metric's inside when it is opened, and lets the report's terms explain themselves on a tap.
(() => {
  async function fill({ target: metric }) {
    const root = metric.closest("[data-metrics]");
    if (!root || !metric.matches(".metric[open]") || metric.querySelector(".experiment-inside")) return;
    metric.querySelector(":scope > .detail")?.remove();
    const waiting = Object.assign(document.createElement("p"), { className: "detail experiment-inside", textContent: "Loading…" });
    metric.append(waiting);
    const address = new URL(root.dataset.metrics, location);
    address.searchParams.set("name", decodeURIComponent(metric.id.slice("metric-".length)));
    try {
      const answer = await fetch(address, { headers: { "X-Fragment": "1" } });
      const inside = new DOMParser().parseFromString(await answer.text(), "text/html").getElementById("inside");
      inside.removeAttribute("id");
      waiting.replaceWith(inside);
    } catch {
      waiting.className = "detail";
      waiting.textContent = "This could not be loaded. Close it and open it again, or reload the page.";
    }
  }
  document.addEventListener("toggle", fill, true);

  // A renewed scorecard keeps the search.
  let search = null;
  document.addEventListener("input", ({ target }) => (search = target.closest(".toolbar") ?? search));
  document.addEventListener("twyman:swapped", ({ target }) => {
    const toolbar = target.querySelector(".toolbar");
    if (!toolbar || !search) return;
    for (const { type, value, checked } of search.querySelectorAll("input")) {
      Object.assign(toolbar.querySelector(`[type=${type}]`) ?? {}, { value, checked });
    }
    toolbar.dispatchEvent(new Event("input", { bubbles: true }));
  });

  function adopt({ target }) {
    if (!target.matches?.("abbr[data-term]")) return;
    const meaning = document.querySelector(`[data-meaning="${target.dataset.term}"]`);
    if (!meaning) return;
    target.classList.add("ui-term");
    target.setAttribute("aria-description", meaning.textContent);
  }
  for (const type of ["mouseover", "click"]) document.addEventListener(type, adopt, true);
})();
