// Every request carries the CSRF token, and every failure shows its message.
const toast = document.getElementById("toast");
let timer;
// For answers that are not the server's own, such as a proxy's.
const WITHOUT_MESSAGE = {
  0: "The server could not be reached, or the chosen file has changed. Try again.",
  413: "The file is too large. The limit is 32 MiB, or less if a proxy sets its own.",
};

function cookie(name) {
  const pair = document.cookie.split("; ").find((own) => own.startsWith(`${name}=`));
  return pair ? decodeURIComponent(pair.slice(name.length + 1)) : "";
}

function showToast(nodes, lasting) {
  clearTimeout(timer);
  toast.replaceChildren(...nodes);
  toast.togglePopover(false);
  toast.togglePopover(true);
  if (!lasting) timer = setTimeout(() => toast.togglePopover(false), 4000 + 30 * toast.textContent.length);
}

function showFailure({ elt, target, xhr }) {
  const sent = new DOMParser().parseFromString(xhr.responseText, "text/html").body;
  const own = document.createElement("p");
  own.className = "notice bad";
  own.role = "alert";
  own.textContent = WITHOUT_MESSAGE[xhr.status] ?? `The request failed with status ${xhr.status}. Try again.`;
  const nodes = sent.querySelector("[data-error]") ? [...sent.childNodes] : [own];
  const form = elt.closest("form");
  const box = target?.matches(".preview") ? target : form?.querySelector("[data-errors]");
  if (box) box.replaceChildren(...nodes);
  else showToast(nodes, true);
  if (form?.matches("[data-resets]")) form.reset();
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRF-Token"] = cookie("evalshelf_csrf");
  detail.elt.closest("form")?.querySelector("[data-errors]")?.replaceChildren();
});
for (const name of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(name, ({ detail }) => showFailure(detail));
}
toast.addEventListener("click", () => toast.togglePopover(false));

const flash = cookie("evalshelf_flash");
if (flash) {
  document.cookie = "evalshelf_flash=; max-age=0; path=/";
  showToast([flash]);
}
