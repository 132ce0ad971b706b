// The form of a metric shows the fields of its kind, and suggests what has been seen.
(() => {
  const kind = document.getElementById("field-kind");
  if (!kind) return;
  const { elements } = kind.form;

  let previous = kind.value;
  function showKind() {
    for (const part of document.querySelectorAll("[data-kinds]")) part.hidden = !part.dataset.kinds.split(" ").includes(kind.value);
    elements.value.setAttribute("list", kind.value === "distinct" ? "seen-properties" : "seen-numbers");
    if ((kind.value === "time_to") !== (previous === "time_to")) elements.goal.value = kind.value === "time_to" ? "decrease" : "increase";
    previous = kind.value;
  }
  kind.addEventListener("change", showKind);
  showKind();

  kind.form.addEventListener("focusin", ({ target }) => {
    if (target.name !== "tests.values") return;
    const property = target.parentElement.querySelector("input").value.trim();
    const values = Array.from(document.querySelectorAll("[data-property]")).find((each) => each.dataset.property === property);
    target.setAttribute("list", property === "event" ? "seen-events" : (values?.id ?? ""));
  });

  // On a narrow screen the preview is below the form.
  const preview = document.getElementById("preview");
  if (preview.dataset.refresh) preview.closest("section").scrollIntoView({ block: "nearest" });
})();
