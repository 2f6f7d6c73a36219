// Pausing, resuming and deleting a queue. Each request is safe to repeat.
import { action, operation } from "../../parts/acting.js";
import { get, path, post, send } from "../../parts/api.js";
import { canOperate } from "../../parts/caller.js";
import { cancelButton, confirmed, dialog } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { field, form, input, submit, timeIn, timeInput } from "../../parts/forms.js";
import { href } from "../../parts/widgets.js";
import { viewerZone } from "../../parts/words.js";
import { lift, pauseSentence } from "../pauses.js";

function pauseForm(name, close) {
  async function pause({ fields: { note, until } }) {
    const [url, wanted] = [path("queues", name, "pause"), { note: note.value.trim() || undefined, until: timeIn(until) }];
    try {
      await post(url, wanted);
    } catch (error) {
      if (error.reason !== "already_paused") throw error;
      const { pause: theirs } = await get(path("queues", name));
      const question = `${name} is paused already. Replace that pause?`;
      if (theirs && !(await confirmed(question, pauseSentence("queues", theirs), "Replace"))) return;
      await post(url, { ...wanted, replace: Boolean(theirs) });
    }
    close();
  }
  return form(
    `pause ${name}`,
    pause,
    h("p", {}, "Attempts under way finish. Other runs wait, and spend no attempts."),
    field("Note", input("note", { spellcheck: "true" }), "Optional. It tells others why."),
    field("Until", timeInput("until"), `In your zone, ${viewerZone}. If empty, until someone resumes it.`),
    h("div.actions", {}, cancelButton(close), submit("Pause")),
  );
}

export function pauseOrResume({ name, pause }) {
  if (pause) return operation("Resume", () => lift("queues", name, pause));
  const onclick = () => dialog(`Pause ${name}`, (close) => pauseForm(name, close));
  return canOperate() && h("button", { onclick }, "Pause");
}

export function deleteButton(name) {
  async function remove() {
    const address = location.hash;
    if (!(await confirmed(`Delete the queue ${name}?`, "Its settings can be restored under History.", "Delete")))
      return;
    await send("DELETE", path("queues", name)).catch((error) => {
      if (error.code !== "QUEUE_NOT_FOUND") throw error; // It is gone, as after a delete whose reply was lost.
    });
    toast(`Deleted ${name}`);
    if (location.hash === address) location.replace(href("queues"));
  }
  return action("Delete", remove, { class: "quiet" });
}
