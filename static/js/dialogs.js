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

function ask(question, label, isDangerous, proceed) {
  const yes = confirmation.querySelector("[value=yes]");
  yes.textContent = label;
  yes.classList.toggle("danger", isDangerous);
  confirmation.querySelector("p").textContent = question;
  confirmation.returnValue = "";
  confirmation.onclose = () => confirmation.returnValue && proceed();
  confirmation.showModal();
}

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, verb, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  ask(question, elt.textContent.trim(), verb === "delete", () => issueRequest(true));
});

// The server asks, where only it knows what a form would replace.
document.addEventListener("ask", ({ target, detail }) => {
  ask(detail.question, detail.yes, false, () => {
    const confirm = ({ detail }) => (detail.headers["X-Confirmed"] = "true");
    target.addEventListener("htmx:configRequest", confirm, { once: true });
    target.requestSubmit();
  });
});
