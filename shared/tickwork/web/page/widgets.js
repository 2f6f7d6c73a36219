// Parts that several views share.
import { canWrite, get } from "./api.js";
import { fill, h, keyed } from "./dom.js";

export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
export const link = (kind, id, text = id) => h("a", { href: href(kind, id) }, text);
export const refreshSoon = () => window.dispatchEvent(new Event("refresh"));

export function toast(...content) {
  const note = h("div.toast", {}, content);
  document.getElementById("toasts").replaceChildren(note);
  setTimeout(() => note.remove(), 8000);
}

/** Runs `work` once at a time. The control is not disabled meanwhile, since that would drop the keyboard's focus. */
async function busy(control, work, report) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    report(error.message);
  } finally {
    control.removeAttribute("aria-busy");
    refreshSoon();
  }
}

/** A button that changes something. A read token gets none. */
export function action(content, work, attributes = {}) {
  const onclick = (event) => busy(event.currentTarget, work, toast);
  return canWrite() && h("button", { type: "button", onclick, ...attributes }, content);
}

/** `work` is given the form's fields and the button that was pressed. Its error shows in the form. */
export function form(work, ...children) {
  const error = h("p.error", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    error.textContent = "";
    busy(
      element,
      () => work(element.elements, event.submitter),
      (message) => (error.textContent = message),
    );
  };
  const element = h("form", { onsubmit, autocomplete: "off" }, children, error);
  return element;
}

export const submit = (text, attributes = {}) => h("button.primary", { type: "submit", ...attributes }, text);

let fields = 0;

export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const explanation = hint && h("p.hint", { id: `${control.id}-hint` }, hint);
  return h("div.field", {}, h("label", { for: control.id }, label), control, explanation);
}

export const input = (name, attributes = {}) =>
  h("input", { name, spellcheck: "false", autocapitalize: "off", ...attributes });

export const select = (name, options, chosen, attributes = {}) =>
  h(
    "select",
    { name, ...attributes },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

export function confirmed(question, consequence, verb) {
  return new Promise((resolve) => {
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    const dialog = h(
      "dialog",
      { onclose, "aria-label": question },
      h("h2", {}, question),
      h("p", {}, consequence),
      h(
        "div.actions",
        {},
        h("button", { onclick: () => dialog.close(), autofocus: true }, "Keep it"),
        h("button.danger", { onclick: () => dialog.close("yes") }, verb),
      ),
    );
    document.body.append(dialog);
    dialog.showModal();
  });
}

export const heading = (title, subtitle, ...actions) =>
  h(
    "div.heading",
    {},
    h("div", {}, h("h1", {}, title), subtitle && h("p.muted", {}, subtitle)),
    h("div.actions", {}, actions),
  );

export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);
export const listCard = (title, ...children) => h("section.card.list", {}, title && h("h2", {}, title), children);
export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));

/** It takes the focus, so that the keyboard can scroll it. */
export const pre = (text) => h("pre", { tabindex: 0 }, text);
export const json = (value) => pre(JSON.stringify(value, null, 2));

export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** A list that holds one page at a time, so that a refresh is one call however long the list is. */
export function pagedList({ url, things, filters = () => ({}), keyOf, draw, whenEmpty, limit = 25 }) {
  const rows = h("ul.rows");
  const show = keyed(rows, keyOf, draw);
  const note = h("div", {}, h("p.empty", {}, "Loading…"));
  let tokens = [null];
  let nextToken = null;
  let asked = 0;
  const turn = (change) => () => {
    change();
    nextToken = null;
    refreshSoon();
  };
  const previous = h("button", { onclick: turn(() => tokens.length > 1 && tokens.pop()) }, "Previous");
  const next = h("button", { onclick: turn(() => nextToken && tokens.push(nextToken)) }, "Next page");
  const pager = h("div.pager", { hidden: true }, previous, next);

  async function refresh() {
    const mine = ++asked;
    const page = await get(url, { ...filters(), limit, page_token: tokens.at(-1) });
    if (mine !== asked) return; // A later search has overtaken this one.
    nextToken = page.next_page_token;
    show(page[things]);
    const state = page[things].length ? "" : JSON.stringify(filters());
    if (note.dataset.state !== state) fill(note, state && whenEmpty());
    note.dataset.state = state;
    previous.setAttribute("aria-disabled", tokens.length === 1);
    next.setAttribute("aria-disabled", !nextToken);
    pager.hidden = tokens.length === 1 && !nextToken;
  }

  return { element: h("div", {}, rows, note, pager), refresh, restart: turn(() => (tokens = [null])) };
}
