// The experiment's form: it follows the chosen template, and keeps the calculator going.
(() => {
  const form = document.querySelector('form[data-target="editor-plan"]');
  if (!form) return;
  const fields = (name) => [...form.querySelectorAll(`[name="${name}"]`)];
  const values = (name) => fields(name).map(({ value }) => value);
  const recalculate = () => form.dispatchEvent(new Event("input", { bubbles: true }));

  // Variants that are still the last template's become the new one's.
  let offered = form.querySelector("[name=template]:checked")?.dataset;
  function adoptVariants(next) {
    const isUntouched = values("variants.name").join("\n") === offered?.variants && values("variants.weight").join("\n") === offered.weights;
    if (!isUntouched || !next.variants) return;
    const rows = fields("variants.name")[0].closest("[data-rows]");
    const blank = rows.querySelector("template");
    for (const row of rows.querySelectorAll(".ui-repeated")) row.remove();
    const weights = next.weights.split("\n");
    next.variants.split("\n").forEach((name, place) => {
      blank.before(blank.content.cloneNode(true));
      fields("variants.name")[place].value = name;
      fields("variants.weight")[place].value = weights[place];
    });
    offered = next;
  }
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "template") return;
    for (const each of form.querySelectorAll("[data-template]")) each.hidden = each.dataset.template !== target.value;
    adoptVariants(target.dataset);
  });

  form.addEventListener("focusin", ({ target }) => {
    if (target.name === "params.variant") target.list.replaceChildren(...values("variants.name").map((name) => new Option(name)));
  });

  form.addEventListener("twyman:swapped", ({ target }) => {
    if (target.matches("[data-needs-figures]")) document.getElementById("editor-figures").open = true;
    // Past weeks are still being measured.
    if (target.matches("[data-again]")) setTimeout(() => target.isConnected && recalculate(), 1000);
  });
  addEventListener("load", recalculate);
})();
