// A file that is too large is refused before any of it is sent.
document.querySelector("[data-most-bytes]")?.addEventListener("change", ({ target }) => {
  const isTooLarge = target.files[0]?.size > Number(target.dataset.mostBytes);
  target.setCustomValidity(isTooLarge ? target.dataset.tooLarge : "");
  if (isTooLarge) target.reportValidity();
});
