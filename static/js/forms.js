// Keeps a form's parts in step with its fields: sections, tick boxes, previews and the submit button.
const ticksOf = (form) => [...form.querySelectorAll("tbody [type=checkbox]")];

function update(form) {
  if (!form) return;
  for (const section of form.querySelectorAll("[data-when]")) {
    section.hidden = section.disabled = form.elements[section.dataset.when].value !== section.dataset.is;
  }
  const ticks = ticksOf(form);
  const count = ticks.filter((tick) => tick.checked).length;
  for (const label of form.querySelectorAll("[data-ticked-count]")) label.textContent = count;
  for (const part of form.querySelectorAll("[data-when-ticked]")) part.hidden = !count;
  for (const button of form.querySelectorAll("[data-most-ticked]")) {
    button.disabled = count < button.dataset.leastTicked || count > button.dataset.mostTicked;
  }
  for (const all of form.querySelectorAll("[data-tick-all]")) {
    all.checked = count === ticks.length;
    all.indeterminate = count > 0 && count < ticks.length;
  }
  if (form.querySelector("[data-gate]")) {
    const gates = [...form.querySelectorAll("[data-gate]")].filter((gate) => !gate.closest("[hidden]"));
    form.querySelector("[type=submit]").disabled = gates.some(
      (gate) => gate.matches(".htmx-request, [data-behind]") || !gate.querySelector("[data-ready]"),
    );
  }
}

function refreshPreview(form) {
  const preview = form.querySelector("#trace-preview");
  if (!preview || preview.closest("[hidden]")) return;
  // What is stored is the preview, so it must first catch up with the fields.
  preview.dataset.behind = "";
  htmx.trigger(preview, "refresh");
  update(form);
}

function showFile(input) {
  const name = input.files[0]?.name ?? "";
  input.parentElement.querySelector("[data-file-name]").textContent = name;
  const setName = input.form.elements.name;
  if (setName && !setName.value) {
    setName.value = name.replace(/\.\w+$/, "").toLowerCase().replace(/[^a-z0-9._]+/g, "-").replace(/^[-._]+|-$/g, "");
  }
}

function addRow(template) {
  const row = template.content.firstElementChild.cloneNode(true);
  // User and agent take turns.
  if (template.previousElementSibling?.querySelector("[name=role]")?.value === "user") {
    row.querySelector("[name=role]").value = "assistant";
  }
  template.before(row);
  row.querySelector("input, textarea").focus();
}

// `suggest` fills only what is empty.
function fill(form, { fill, suggest = "{}" }) {
  const suggested = Object.entries(JSON.parse(suggest)).filter(([name]) => !form.elements[name].value);
  for (const [name, value] of [...suggested, ...Object.entries(JSON.parse(fill))]) {
    const field = form.elements[name];
    if (!field || value === null || field.value === value) continue;
    field.value = value;
    field.dispatchEvent(new Event("change"));
  }
  form.elements.criteria?.focus();
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const tick of ticksOf(target.form)) tick.checked = target.checked;
  if (target.type === "file") showFile(target);
  update(target.form);
  if (target.closest("[data-previews]")) refreshPreview(target.form);
});

document.addEventListener("click", ({ target }) => {
  const control = target.closest("button, [type=file]");
  const form = control?.form;
  if (!form) return;
  if (control.type === "file") {
    // Otherwise choosing the same file again, after fixing it, would not count as a change.
    control.value = "";
    showFile(control);
    form.querySelector("#file-preview")?.replaceChildren();
  } else if (control.matches("[data-untick]")) {
    for (const tick of form.querySelectorAll(control.dataset.untick)) tick.checked = false;
  } else if (control.matches("[data-fill]")) {
    fill(form, control.dataset);
  } else if (control.matches("[data-add-row]")) {
    addRow(control.closest("[data-rows]").querySelector("template"));
  } else if (control.matches("[data-remove-row]")) {
    control.closest("[data-row]").remove();
    refreshPreview(form);
  }
  update(form);
});

document.addEventListener("htmx:configRequest", ({ target }) => delete target.dataset.behind);
for (const name of ["htmx:beforeSend", "htmx:afterRequest", "htmx:afterSwap"]) {
  document.addEventListener(name, () => queueMicrotask(() => [...document.forms].forEach(update)));
}
