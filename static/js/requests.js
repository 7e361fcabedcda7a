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
  // A preview may have said the same.
  if (box) form?.querySelector("#file-preview > [data-error]")?.remove();
  if (box) box.replaceChildren(...nodes);
  else showToast(nodes, true);
  if (form?.matches("[data-resets]")) form.reset();
}

const clearErrors = (part) => part.closest("form")?.querySelector("[data-errors]")?.replaceChildren();

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRF-Token"] = cookie("evalshelf_csrf");
  // A preview that follows typing may come after the form was sent.
  if (detail.triggeringEvent?.type !== "input") clearErrors(detail.elt);
});
document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.matches("#file-preview:has([data-error])")) clearErrors(target);
});
// The second half of a double click comes while the first is on its way, or while the page is being left.
const answered = new WeakMap();
document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  if (xhr.getResponseHeader("HX-Refresh") || xhr.getResponseHeader("HX-Redirect")) answered.set(elt, Date.now());
});
const isBusy = (part) => part.matches(".htmx-request") || Date.now() - answered.get(part) < 3000;

// A file's preview follows the set's name, unless it has that name already or the form has been sent.
let previewedSet;
document.addEventListener("htmx:configRequest", ({ detail }) => (previewedSet = detail.formData.get("set")));
const isNeedless = (form) => isBusy(form) || !form.elements.file.value || form.elements.set.value === previewedSet;

document.addEventListener(
  "htmx:confirm",
  (event) => {
    const { elt, verb } = event.detail;
    const type = event.detail.triggeringEvent?.type;
    const isRepeat = verb !== "get" && ["submit", "click"].includes(type) && isBusy(elt);
    if (!isRepeat && !(type === "input" && elt.id === "file-preview" && isNeedless(elt.closest("form")))) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);
for (const name of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(name, ({ detail }) => showFailure(detail));
}
toast.addEventListener("click", () => toast.togglePopover(false));

const flash = cookie("evalshelf_flash");
if (flash) {
  document.cookie = "evalshelf_flash=; max-age=0; path=/";
  showToast([flash]);
}
