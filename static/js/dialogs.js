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

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, verb, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  const yes = confirmation.querySelector("[value=yes]");
  yes.textContent = elt.textContent.trim();
  yes.classList.toggle("danger", verb === "delete");
  confirmation.querySelector("p").textContent = question;
  confirmation.returnValue = "";
  confirmation.onclose = () => confirmation.returnValue && issueRequest(true);
  confirmation.showModal();
});
