// The one way to refresh: only what changed is redrawn, and focus, scroll, open folds and typed text stay.
import { steadily } from "./acting.js";
import { sinceLastChange } from "./api.js";
import { h, identityOf } from "./dom.js";

const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";
const IN_USE = "[data-kept], [data-held], [data-unsaved]";
const COSTLY_REFRESH_MS = 30_000;
/** After a change of the user's own, a costly read waits only this share of the time since: a retry may fail again. */
const WATCH_SHARE = 1 / 4;

const LEFT_THE_LIST = "This is no longer in the list. It may have been changed or deleted.";
const CLOSED = "This is no longer open here: someone may have answered it. What you typed was not sent.";

const isInUse = (node) => node.matches(IN_USE) || node.querySelector(IN_USE);
const editorIn = (node) => node.querySelector(":scope > [data-kept]");

/** Moves the focus to an element that is no control, where Enter can do no harm. */
function rest(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Leaves the text of a form that can no longer be sent in sight, until the user discards it. */
function retire(form) {
  const discard = () => drop(form);
  form.toggleAttribute("data-gone", true);
  const button = h("button", { type: "button", onclick: discard }, "Discard");
  form.prepend(h("p.gone", { role: "status" }, h("span", {}, CLOSED), button));
}

function markGone(item) {
  if (item.hasAttribute("data-gone")) return;
  item.toggleAttribute("data-gone", true);
  editorIn(item).before(h("p.gone", { role: "status" }, LEFT_THE_LIST));
}

function drop(node) {
  if (node.contains(document.activeElement)) rest(node.parentElement);
  node.remove();
}

/**
 * Returns a function that shows a list of items in `container`. Items go on refreshing around the user's work:
 * - A form that is in both drawings of an item carries over whole. One that has gone leaves its unsaved text.
 * - An open editor is a direct child of its item, marked `data-kept`. The item's element then stays and gets the other
 *   children of each new drawing, so a handler must find its item from its own control, with `closest`.
 * - An item with an editor or unsaved text keeps its place after it has left the list.
 * - An item that is marked `data-held` is not redrawn. Use that only while a request's outcome is unknown.
 */
export function keyed(container, keyOf, draw) {
  let drawn = new Map();

  function show(items) {
    const next = new Map();
    for (const item of items) {
      const [key, text] = [keyOf(item), JSON.stringify(item)];
      const old = drawn.get(key);
      const isCurrent = old?.text === text && !old.node.hasAttribute("data-gone");
      if (isCurrent || old?.node.hasAttribute("data-held")) next.set(key, old);
      else {
        const node = draw(item);
        node.dataset.key = key;
        next.set(key, { text, node: old ? redraw(old.node, node) : node });
      }
    }
    const nodes = [...next.values()].map(({ node }) => node);
    for (const [key, old] of [...drawn].filter(([each]) => !next.has(each))) {
      if (isInUse(old.node)) {
        if (editorIn(old.node)) markGone(old.node);
        next.set(key, old);
        nodes.splice([...container.children].indexOf(old.node), 0, old.node);
      } else drop(old.node);
    }
    const focused = document.activeElement;
    nodes.forEach(
      (node, place) =>
        container.children[place] === node || container.insertBefore(node, container.children[place] ?? null),
    );
    if (focused !== document.activeElement) focused?.focus({ preventScroll: true }); // Moving an element blurs it.
    drawn = next;
  }

  return (items) => steadily(() => show(items));
}

/** By identity, and among those that share one, by their order. */
function byIdentity(node, selector) {
  const found = new Map();
  for (const each of node.querySelectorAll(selector)) {
    let name = identityOf(each, node);
    while (found.has(name)) name += "'";
    found.set(name, each);
  }
  return found;
}

function pairs(old, fresh, selector) {
  const counterparts = byIdentity(fresh, selector);
  return [...byIdentity(old, selector)]
    .map(([name, each]) => [each, counterparts.get(name)])
    .filter(([, each]) => each);
}

/** The editor is never moved, since that would close an open menu and lose its scroll. */
function redrawAround(editor, fresh) {
  const item = editor.parentElement;
  for (const name of item.getAttributeNames()) if (name !== "tabindex") item.removeAttribute(name);
  for (const { name, value } of fresh.attributes) item.setAttribute(name, value);
  for (const child of [...item.childNodes]) if (child !== editor) child.remove();
  editor.before(...fresh.childNodes);
  return item;
}

function replace(old, fresh) {
  for (const [each, to] of pairs(old, fresh, "form[data-key]")) {
    each.removeAttribute("data-gone");
    each.querySelector(".gone")?.remove();
    to.replaceWith(each);
  }
  // The forms that are still in the old drawing have no place in the new one.
  for (const form of old.querySelectorAll("form[data-unsaved]")) {
    if (!form.hasAttribute("data-gone")) retire(form);
    fresh.append(form);
  }
  old.replaceWith(fresh);
  return fresh;
}

/** Returns the element that shows the item from now on. */
function redraw(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const [, refocus] = pairs(old, fresh, FOCUSABLE).find(([each]) => each === focused) ?? [];
  const scrolled = pairs(old, fresh, "pre").map(([each, to]) => [to, each.scrollLeft, each.scrollTop]);
  for (const [each, to] of pairs(old, fresh, "summary")) to.parentElement.open = each.parentElement.open;
  const item = editorIn(old) ? redrawAround(editorIn(old), fresh) : replace(old, fresh);
  for (const [each, left, top] of scrolled) each.scrollTo(left, top);
  if (!focused) return item;
  const target = focused.isConnected ? focused : refocus;
  target ? target.focus({ preventScroll: true }) : rest(item);
  return item;
}

/**
 * For a costly `read`. A routine refresh that comes soon after the last one gets that one's outcome again, an error
 * included, so that old data does not pass for live.
 */
export function paced(read, isCostly = () => true) {
  let [outcome, readAt] = [null, -Infinity];
  return ({ isRoutine } = {}) => {
    const wait = Math.min(sinceLastChange() * WATCH_SHARE, COSTLY_REFRESH_MS);
    if (isRoutine && isCostly() && performance.now() - readAt < wait) return outcome;
    readAt = performance.now();
    return (outcome = read());
  };
}

/** `keyed` for one value. Returns the container, and the function that shows a value in it. */
export function live(draw) {
  const container = h("div");
  const show = keyed(container, () => "", draw);
  return [container, (value) => show([value])];
}
