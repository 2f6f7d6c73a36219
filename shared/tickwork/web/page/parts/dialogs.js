// Dialogs, and the question that guards unsaved text. The shell closes every dialog when the view changes.
import { h, identityOf } from "./dom.js";

/** The browser gives the focus back to a dialog's opener, unless a refresh has replaced or removed that meanwhile. */
function refocus(identity) {
  if (document.activeElement !== document.body) return;
  const main = document.getElementById("main");
  main.focus({ preventScroll: true });
  [...main.querySelectorAll("button")].find((each) => identityOf(each) === identity)?.focus({ preventScroll: true });
}

export function closeDialogs(shouldClose = () => true) {
  for (const each of document.querySelectorAll("dialog")) if (shouldClose(each)) each.close();
}

/** Shows `content(close)`, and resolves with what is passed to `close`. Escape gives undefined. */
export function dialog(title, content) {
  const opener = identityOf(document.activeElement);
  return new Promise((resolve) => {
    const close = (result) => {
      resolve(result);
      element.close();
    };
    const onclose = () => {
      element.remove();
      refocus(opener);
      resolve();
    };
    // Not the cancel event, which a browser stops letting a page refuse at the second Escape.
    const onkeydown = async (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      if (await mayDiscard(element)) close();
    };
    const element = h("dialog", { onclose, onkeydown, "aria-label": title }, h("h2", {}, title), content(close));
    document.body.append(element);
    element.showModal();
  });
}

export const confirmed = (question, consequence, verb, otherwise = "Keep it") =>
  dialog(question, (close) => [
    h("p", {}, consequence),
    h(
      "div.actions",
      {},
      h("button", { onclick: () => close(false), autofocus: true }, otherwise),
      h("button.danger", { onclick: () => close(true) }, verb),
    ),
  ]);

export const unsavedIn = (scope) =>
  [...document.querySelectorAll("[data-unsaved]")].filter((form) => scope.contains(form));

/** Asks first if a form within `scope` has unsaved text. */
export async function mayDiscard(scope) {
  if (!unsavedIn(scope).length) return true;
  if (!(await confirmed("Discard what you typed?", "It has not been saved.", "Discard", "Keep editing"))) return false;
  for (const form of unsavedIn(scope)) form.removeAttribute("data-unsaved");
  return true;
}

/** For any form or dialog. It asks before it drops unsaved text. */
export function cancelButton(close, text = "Cancel") {
  const onclick = async ({ target }) => (await mayDiscard(target.closest("form, dialog"))) && close();
  return h("button", { type: "button", onclick }, text);
}
