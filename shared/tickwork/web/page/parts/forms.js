// Forms and their fields.
import { perform } from "./acting.js";
import { get, parseJson, path, send } from "./api.js";
import { granted } from "./caller.js";
import { confirmed } from "./dialogs.js";
import { h, toast } from "./dom.js";
import { FieldError } from "./errors.js";
import { now } from "./words.js";

/**
 * `work({ fields, button, key })` runs on submit. An error shows at the control whose name is its field, such as
 * "steps[0].url", or else under the form. `name` tells the form from others in the same item, across refreshes.
 * Typed text counts as unsaved until the work succeeds, or returns false to say that nothing was saved.
 */
export function form(name, work, ...children) {
  const general = h("p.error", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    const save = async (key) => {
      showErrors(element, general, []);
      if ((await work({ fields: element.elements, button: event.submitter, key })) !== false) markSaved(element);
    };
    // The form may have been closed while its request was under way.
    const report = (error) =>
      element.isConnected
        ? showErrors(element, general, [error, ...(error.others ?? [])])
        : toast(h("span.error", {}, error.message));
    perform(element, save, report);
  };
  const oninput = () => markUnsaved(element);
  const element = h("form", { "data-key": name, onsubmit, oninput, autocomplete: "off" }, children, general);
  return element;
}

/** For a change that is no typing, such as moving a step. */
export const markUnsaved = (within) => within.closest("form").setAttribute("data-unsaved", "");
/** For work that leaves the view before it returns. */
export const markSaved = (within) => within.closest("form").removeAttribute("data-unsaved");

let ids = 0;

/** The control with this name, or failing that with the longest beginning of it: "headers" for "headers.Accept". */
function controlFor(form, name = "") {
  const control = [...form.elements].find((each) => name && each.name === name && !each.closest("[hidden]"));
  const outer = name.replace(/(\.[^.]*|\[\d+\])$/, "");
  return control ?? (outer === name ? null : controlFor(form, outer));
}

function showErrors(form, general, errors) {
  general.textContent = "";
  for (const each of form.querySelectorAll(".field-error")) each.remove();
  for (const each of form.querySelectorAll("[aria-invalid]")) each.ariaInvalid = null;
  for (const { field, message } of errors) {
    const control = controlFor(form, field);
    if (!control) {
      general.append(field ? `${field}: ` : "", message, " ");
      continue;
    }
    const note = h("p.error.field-error", { role: "alert", id: `error-${++ids}` }, message);
    (control.closest(".field") ?? control.parentElement).append(note);
    control.ariaInvalid = "true";
    control.setAttribute("aria-errormessage", note.id);
    for (let fold = control; (fold = fold.parentElement.closest("details"));) fold.open = true;
  }
  form.querySelector("[aria-invalid]")?.focus();
}

function maySaveOver() {
  const consequence = "It has been saved since you opened it, perhaps by someone else. Saving yours can undo that.";
  return confirmed("Save over a newer change?", consequence, "Save mine", "Keep editing");
}

/** Saves a definition that was read at `version`. Null if it has changed since, and the user keeps that change. */
export async function saveOver(method, url, body, version) {
  try {
    return await send(method, url, body, { headers: { "If-Match": version } });
  } catch (error) {
    if (error.code !== "PRECONDITION_FAILED") throw error;
    return (await maySaveOver()) ? send(method, url, body) : null;
  }
}

/** Saves a new definition. `taken` is what to say at the name's field if another has that name. */
export const saveNew = (url, body, taken) =>
  send("PUT", url, body, { headers: { "If-None-Match": "*" } }).catch((error) => {
    throw error.code === "PRECONDITION_FAILED" ? new FieldError("name", taken) : error;
  });

export const submit = (text, attributes = {}) => h("button.primary", { type: "submit", ...attributes }, text);

export function field(label, control, hint) {
  control.id = `field-${++ids}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const explanation = hint && h("p.hint", { id: `${control.id}-hint` }, hint);
  return h("div.field", {}, h("label", { for: control.id }, label), control, explanation);
}

const PLAIN = { spellcheck: "false", autocapitalize: "off" };

export const input = (name, attributes = {}) => h("input", { name, ...PLAIN, ...attributes });

/** It grows with its text, and `rows` is its least height. */
export function textarea(name, text, attributes = {}) {
  const control = h("textarea", { name, ...PLAIN, ...attributes }, text);
  control.style.setProperty("--rows", control.rows);
  return control;
}

export const select = (name, options, chosen, attributes = {}) =>
  h(
    "select",
    { name, ...attributes },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** The names of "workflows" or "queues", for a control whose `list` is that word. A form works without them. */
export function suggestions(things) {
  const list = h("datalist", { id: things });
  get(path(things), { limit: 200 }).then(
    (page) => list.append(...[...page[things], ...granted(things)].map(({ name }) => h("option", { value: name }))),
    () => {},
  );
  return list;
}

export const NAME_HINT = "Letters, digits, dashes, dots and underscores.";

/** The server checks names, but some would change the request's path before it could. */
export function nameIn(control, thing) {
  const name = control.value.trim();
  if (/^\.*$|\//.test(name)) throw new FieldError(control.name, `Give the ${thing} a name. ${NAME_HINT}`);
  return name;
}

export const timeInput = (name, attributes = {}) =>
  input(name, { type: "datetime-local", max: "9998-12-31T00:00", ...attributes });

/** The coming time that is chosen in a `timeInput`, or undefined if it is blank. */
export function timeIn(control) {
  if (!control.value) return undefined;
  const time = new Date(control.value);
  if (time <= now()) throw new FieldError(control.name, "This time has passed. Choose a later one.");
  return time.toISOString();
}

/** The JSON typed in a control, or undefined if it is blank. */
export function jsonIn(control) {
  try {
    return control.value.trim() ? parseJson(control.value.trim()) : undefined;
  } catch (error) {
    throw new FieldError(control.name, `This is not JSON: ${error.message}`);
  }
}
