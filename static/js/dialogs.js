// Opens and closes dialogs, and asks before what cannot be undone.
const holder = document.getElementById("dialog");
const confirmation = document.getElementById("confirm");

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target === holder) holder.querySelector("dialog").showModal();
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-open]");
  if (opener) document.getElementById(opener.dataset.open).showModal();
  target.closest("[data-close]")?.closest("dialog").close();
});

// The event does not bubble, so it is caught on its way down.
document.addEventListener(
  "close",
  ({ target }) => {
    if (target.matches("[data-reload], :has([data-reload])")) location.reload();
    else if (target.parentElement === holder) target.remove();
  },
  true,
);

function ask(question, label, isDangerous, proceed, decline) {
  const yes = confirmation.querySelector("[value=yes]");
  yes.textContent = label;
  yes.classList.toggle("danger", isDangerous);
  confirmation.querySelector("p").textContent = question;
  confirmation.returnValue = "";
  confirmation.onclose = () => (confirmation.returnValue ? proceed() : decline?.());
  confirmation.showModal();
}

// A dialog of the holder is gone once it closes, with all that was typed into it.
for (const name of ["input", "click"]) {
  // Caught on its way down, before a row that is removed has left its dialog.
  holder?.addEventListener(name, ({ target }) => {
    if (name === "input" || target.closest("[data-remove-row]")) target.closest("dialog").dataset.edited = "";
  }, true);
}
// Not on `cancel`, which browsers let a page refuse only once in a row.
document.addEventListener("keydown", (event) => {
  const edited = holder?.querySelector("dialog[open][data-edited]:has(form[hx-post])");
  if (event.key !== "Escape" || event.isComposing || !edited || confirmation.open) return;
  event.preventDefault();
  ask("Discard what you have changed here?", "Discard", true, () => edited.close());
});

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, verb, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  // A form that a choice sends names that choice in its question, and shows the old one again after a no.
  const chosen = elt.matches("[data-resets]") && elt.querySelector("select").value;
  const proceed = () => issueRequest(true);
  if (chosen) ask(`${question} ${chosen}?`, elt.dataset.yes, false, proceed, () => elt.reset());
  else ask(question, elt.textContent.trim(), verb === "delete", proceed);
});

// The server asks, where only it knows what a form would replace.
document.addEventListener("ask", ({ target, detail }) => {
  ask(detail.question, detail.yes, false, () => {
    const confirm = ({ detail }) => (detail.headers["X-Confirmed"] = "true");
    target.addEventListener("htmx:configRequest", confirm, { once: true });
    target.requestSubmit();
  });
});
