// What the components do. Every listener is on the document, so it also serves fragments that arrive later.
(() => {
  const on = (type, selector, act) =>
    document.addEventListener(type, (event) => {
      const element = event.target.closest?.(selector);
      if (element) act(element, event);
    });

  on("click", "[data-open]", (button) => document.getElementById(button.dataset.open).showModal());
  on("click", "[data-close]", (button) => button.closest("dialog").close());
  on("click", "[data-back]", () => history.back());
  on("click", "html", (_, { target }) => {
    for (const menu of document.querySelectorAll(".app-switcher[open]")) menu.open = menu.contains(target);
  });

  matchMedia("(width < 900px)").onchange = () => document.getElementById("navigation")?.togglePopover(false);

  // A second click on a slow form would make a second key, or a conflict with the first.
  on("submit", "form[method=post]", (form, event) => {
    if (form.ariaBusy) return event.preventDefault();
    if (!event.submitter?.matches("[data-download]")) form.ariaBusy = "true";
  });
  addEventListener("pageshow", () => {
    for (const form of document.forms) form.ariaBusy = null;
  });

  on("click", "[data-copy]", async (button) => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text);
    // The clipboard's own interface exists only under https.
    if (navigator.clipboard) await navigator.clipboard.writeText(text.textContent);
    else document.execCommand("copy");
    button.lastChild.textContent = "Copied";
    setTimeout(() => (button.lastChild.textContent = "Copy"), 2000);
  });

  on("click", "[data-add-row]", (button) => {
    const blank = button.closest("[data-rows]").querySelector("template");
    blank.before(blank.content.cloneNode(true));
    blank.previousElementSibling.querySelector("input, select").focus();
  });
  on("click", "[data-remove-row]", (button) => {
    const rows = button.closest("[data-rows]");
    button.parentElement.remove();
    rows.querySelector("[data-add-row]").focus();
    rows.dispatchEvent(new Event("input", { bubbles: true }));
  });

  // Terms explain themselves under the pointer, on focus and on a tap.
  const tip = document.getElementById("ui-tip");
  function explain(term) {
    tip.textContent = term.getAttribute("aria-description");
    tip.togglePopover(true);
    const { left, top, bottom } = term.getBoundingClientRect();
    const fitsBelow = bottom + tip.offsetHeight + 14 < innerHeight;
    tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${fitsBelow ? bottom + 6 : top - tip.offsetHeight - 6}px`;
  }
  const hideTip = () => tip.togglePopover(false);
  for (const type of ["mouseover", "focusin", "click"]) on(type, ".ui-term", explain);
  for (const type of ["mouseout", "focusout"]) on(type, ".ui-term", hideTip);
  addEventListener("scroll", hideTip, { passive: true });
  addEventListener("keydown", ({ key }) => key === "Escape" && hideTip());

  // The element with this id in the answer. Null if the server cannot be reached just now.
  async function fetched(address, id, options) {
    try {
      const answer = await fetch(address, { ...options, headers: { "X-Fragment": "1" } });
      if (answer.headers.has("X-Reload") && !options) location.reload();
      return new DOMParser().parseFromString(await answer.text(), "text/html").getElementById(id);
    } catch {
      return null;
    }
  }

  const shown = new WeakMap(); // each fragment's markup as it came, whatever has been opened in it since
  function swap(old, fresh) {
    const markup = fresh.outerHTML;
    if (markup === shown.get(old)) return;
    shown.set(fresh, markup);
    const opened = Array.from(old.querySelectorAll("details[id]"), ({ id, open }) => [id, open]);
    old.replaceWith(fresh);
    for (const [id, open] of opened) document.getElementById(id)?.toggleAttribute("open", open);
    fresh.dispatchEvent(new Event("twyman:swapped", { bubbles: true }));
    const onward = fresh.querySelector("a[data-go]");
    if (onward) location.replace(onward.href);
  }

  function isInUse(element) {
    const selection = getSelection();
    const focused = element.contains(document.activeElement) ? document.activeElement : null;
    return (
      document.querySelector(`[data-pause="${element.id}"]:checked`) ||
      element.querySelector("dialog[open]") ||
      focused?.matches(":focus-visible") ||
      (!selection.isCollapsed && selection.containsNode(element, true))
    );
  }

  const due = new WeakMap();
  async function refresh(element) {
    const later = () => due.set(element, Date.now() + 1000 * element.dataset.seconds);
    if (!due.has(element)) later();
    if (due.get(element) > Date.now() || document.hidden || isInUse(element)) return;
    due.set(element, Infinity);
    const fresh = await fetched(element.dataset.refresh, element.id);
    later();
    if (fresh && !isInUse(element)) swap(element, fresh);
  }
  setInterval(() => document.querySelectorAll("[data-refresh]").forEach(refresh), 250);

  // A form with data-live is posted there as it is typed. The answer replaces the element that data-target names.
  const typing = new WeakMap();
  on("input", "form[data-live]", (form) => {
    clearTimeout(typing.get(form));
    const timer = setTimeout(async () => {
      const { live, target } = form.dataset;
      const fresh = await fetched(live, target, { method: "POST", body: new URLSearchParams(new FormData(form)) });
      if (fresh && typing.get(form) === timer) swap(document.getElementById(target), fresh);
    }, 350);
    typing.set(form, timer);
  });

  // A page that shows a secret is the answer to a form. Reloading it must not send the form again.
  const address = document.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address);

  const mistakes = document.querySelectorAll(".ui-mistake");
  for (const mistake of mistakes) mistake.closest("details")?.toggleAttribute("open", true);
  mistakes[0]?.closest(".ui-field").querySelector("input, select, textarea")?.focus();
})();
