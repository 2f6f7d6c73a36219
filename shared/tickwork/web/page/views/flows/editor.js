// Creating, copying and editing a flow.
import { get, path, send, versionOf } from "../../parts/api.js";
import { h, toast } from "../../parts/dom.js";
import { FieldError } from "../../parts/errors.js";
import { NAME_HINT, field, form, input, markSaved, nameIn, saveOver, submit, suggestions } from "../../parts/forms.js";
import { formView, href } from "../../parts/widgets.js";
import { startRun } from "./actions.js";
import { definitionOf } from "./definition.js";
import { formMode } from "./modes.js";

const BLANK = { steps: [{ name: "run", url: "" }] };

const tellSaved = ({ name, warnings = [] }) =>
  toast(
    `Saved ${name}`,
    warnings.map((text) => h("p.warning", {}, text)),
  );

/** `save(definition, { button, key })` resolves with the address to go to, or with null if nothing was saved. */
function editor({ definition, save, checkName, above, buttons, back }) {
  let mode = formMode(definition, checkName);
  const switcher = h("button.quiet.switcher", { type: "submit" }, mode.switchText);
  const names = ["workflows", "queues"].map(suggestions);

  async function switchMode() {
    const old = mode;
    old.element.inert = true; // What was typed while the server converts would be lost.
    mode = await old.other().finally(() => (old.element.inert = false));
    old.element.replaceWith(mode.element);
    switcher.textContent = mode.switchText;
    mode.element.querySelector("summary, textarea").focus();
    return false;
  }

  function withPointers(error) {
    if (!["INVALID_WORKFLOW", "INVALID_REQUEST", "QUEUE_NOT_FOUND", "FORBIDDEN"].includes(error.code)) throw error;
    const point = (each) => (!each.field || ["name", "yaml"].includes(each.field) ? each : mode.pointed(each));
    throw Object.assign(point(error), { others: error.others.map(point) });
  }

  async function work(press) {
    if (press.button === switcher) return switchMode();
    const address = await save(await mode.read(), press).catch(withPointers);
    if (!address) return false;
    markSaved(element);
    if (element.isConnected) location.hash = address;
  }

  const cancel = back && h("a.button.quiet", { href: back }, "Cancel");
  const element = form("flow", work, above, mode.element, names, h("div.actions", {}, buttons, cancel, switcher));
  element.classList.add("flow-editor");
  return element;
}

export function creator({ definition = BLANK, name = "", back } = {}) {
  const control = input("name", { value: name, placeholder: "daily-report", maxlength: 100 });
  const andRun = h("button", { type: "submit" }, "Create and run");
  // The form makes one run at most, whatever is pressed between a lost reply and the next try.
  let runKey;
  const namesTried = new Set();

  async function save(body, { button, key }) {
    const name = nameIn(control, "flow");
    const saved = await send("PUT", path("workflows", name), body, { headers: { "If-None-Match": "*" } }).catch(
      (error) => {
        if (error.isUnsettled) namesTried.add(name);
        if (error.code !== "PRECONDITION_FAILED") throw error;
        const advice = namesTried.has(name)
          ? "Your earlier press may have made it. Edit it under Flows, or choose another name."
          : "Choose another name.";
        throw new FieldError("name", `There is a flow named "${name}" already. ${advice}`);
      },
    );
    namesTried.add(name);
    if (saved.warnings?.length) tellSaved(saved);
    if (button !== andRun) return href("flows", name);
    return href("runs", (await startRun(name, (runKey ??= key))).execution_id);
  }

  function checkName(written) {
    const typed = control.value.trim();
    if (!typed) control.value = written;
    else if (typed !== written)
      throw new FieldError("yaml", `This says "name: ${written}", but Name is "${typed}". Make them the same.`);
  }

  const above = field("Name", control, NAME_HINT);
  return editor({ definition, save, checkName, above, buttons: [submit("Create flow"), andRun], back });
}

export const newView = () =>
  formView("New flow", "The simplest flow calls one URL. Steps run in order.", creator({ back: href("flows") }));

export async function copyView(name) {
  const definition = definitionOf(await get(path("workflows", name)));
  const copy = creator({ definition, name: `${name.slice(0, 95)}-copy`, back: href("flows", name) });
  return formView(`Copy ${name}`, "Its schedules and runs are not copied.", copy);
}

export async function editView(name) {
  const [url, back] = [path("workflows", name), href("flows", name)];
  const flow = await get(url);

  async function save(body) {
    const saved = await saveOver("PUT", url, body, versionOf(flow));
    if (!saved) return null;
    tellSaved(saved);
    return back;
  }

  function checkName(written) {
    const advice = `Remove "name:". To get a flow named "${written}", save this one and then use Copy.`;
    if (written !== name) throw new FieldError("yaml", `A flow cannot be renamed. ${advice}`);
  }

  const content = editor({ definition: definitionOf(flow), save, checkName, buttons: submit("Save"), back });
  return formView(`Edit ${name}`, "Runs that exist already keep the steps that they began with.", content);
}
