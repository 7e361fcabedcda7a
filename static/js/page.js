// Filters that live in the URL, shortcuts, menus and copy buttons.
for (const form of document.querySelectorAll("[data-filters]")) {
  form.addEventListener("change", ({ target }) => {
    if (target.tagName !== "SELECT") return;
    sessionStorage.setItem("focus", target.name);
    form.requestSubmit();
  });
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
  // After going back, the fields must show the URL's values and not the last ones chosen.
  addEventListener("pageshow", () => {
    form.reset();
    form.elements[sessionStorage.getItem("focus")]?.focus({ preventScroll: true });
  });
}
addEventListener("pageshow", () => sessionStorage.removeItem("focus"));

function labelCells() {
  for (const table of document.querySelectorAll("table.stacks:has(thead)")) {
    const labels = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td")) {
      if (labels[cell.cellIndex]) cell.dataset.label = labels[cell.cellIndex];
    }
  }
}
labelCells();
document.addEventListener("htmx:afterSwap", labelCells);

// A part that keeps itself current waits while a dialog is open, whose question may be about one of its buttons.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.detail.elt.matches("[data-polls]") && (document.hidden || document.querySelector("dialog[open]"))) event.preventDefault();
});

// Not every browser lets the keyboard reach a box that scrolls.
function reachLongTexts() {
  for (const box of document.querySelectorAll(".text")) if (box.scrollHeight > box.clientHeight) box.tabIndex = 0;
}
reachLongTexts();
for (const name of ["toggle", "htmx:afterSettle"]) document.addEventListener(name, reachLongTexts, true);

async function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  // Plain HTTP has no clipboard; the text is then left selected.
  await navigator.clipboard?.writeText(button.previousElementSibling.textContent);
}

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  const button = target.closest("button");
  if (button?.matches("[data-copy]")) copy(button);
  if (button?.matches("[data-back]")) history.back();
  if (button?.matches("[data-expands]")) button.ariaExpanded = String(button.ariaExpanded !== "true");
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".menu[open]")?.removeAttribute("open");
  if (event.key === "Escape" && event.target.matches("[data-keys]")) event.target.blur();
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // Not a dropdown, which keeps the focus after it was used.
  if (event.target.closest("input, textarea")) return;
  const target = (document.querySelector("dialog[open]") ?? document).querySelector(`[data-keys~="${CSS.escape(event.key)}"]`);
  // A held key must not score a whole run unseen.
  if (!target || (event.repeat && target.form)) return;
  event.preventDefault();
  if (target.matches("input, textarea")) target.focus();
  else target.click();
});

// A job has ended, so the figures around it are out of date. An open dialog holds the reload back.
document.addEventListener("htmx:load", ({ target }) => {
  if (!target.matches("[data-stale]")) return;
  const dialog = document.querySelector("dialog[open]");
  // Beside a form that may be half filled in, only that part is read again.
  const part = target.closest("[data-refreshes]");
  if (part) htmx.ajax("GET", location.href, { target: part, select: `#${part.id}`, swap: "outerHTML" }).then(labelCells);
  else if (dialog) dialog.dataset.reload = "";
  else location.reload();
});
