// Restoring an earlier version. The dialog describes the server's dry run, and the restore depends on what it showed.
import { path, post } from "../../parts/api.js";
import { dialog } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { json } from "../../parts/widgets.js";
import { withLocalTimes } from "../../parts/words.js";
import { diff, differ } from "./diff.js";
import { KINDS, named } from "./kinds.js";

const MISSING = { workflow_not_found: "flow", calendar_not_found: "calendar", queue_not_found: "queue" };

async function rollBack(entry, query, headers) {
  try {
    return await post(path("history", entry.entry_id, "rollback") + query, {}, { headers });
  } catch (error) {
    const missing = MISSING[error.reason];
    if (missing) {
      error.message =
        `${entry.name} cannot be restored, because the ${missing} "${error.params.name}" does not exist. ` +
        `Restore or create that ${missing} first.`;
    }
    throw error;
  }
}

async function planOf(entry) {
  try {
    return await rollBack(entry, "?dry_run=true");
  } catch (error) {
    if (error.reason !== "name_reused") throw error;
    return { ...(await rollBack(entry, "?dry_run=true", { "If-Match": "*" })), isReused: true };
  }
}

const comesBackDisabled = (plan) => plan.created && plan.paused;

function consequences(plan) {
  const { thing, whenCreated, whenReplaced } = KINDS[plan.kind];
  if (comesBackDisabled(plan)) {
    const lost = plan.regains_memory ? "with its memory but without its webhook" : "without its own memory or webhook";
    return [`The schedule comes back disabled, ${lost}.`];
  }
  if (plan.created) return [`The ${thing} comes back.`, whenCreated];
  return [
    plan.isReused
      ? `A ${thing} with this name exists again, and the deleted version would overwrite it.`
      : `The whole ${thing} goes back to that version, so later edits are undone too.`,
    plan.kind === "schedule" && (plan.paused ? "It is disabled, and stays so." : "It is enabled, and stays so."),
    whenReplaced,
  ];
}

const warning = (text) => h("p.warning", {}, withLocalTimes(text));

const isAgreed = (plan) =>
  dialog(`${plan.isReused ? "Overwrite" : "Restore"} ${plan.name}?`, (close) => [
    h("p", {}, consequences(plan).filter(Boolean).join(" ")),
    h("div.restored", { tabindex: 0 }, plan.before ? diff(plan.before, plan.after) : json(plan.after)),
    // The API's first warning about a deleted schedule repeats the sentence above.
    plan.warnings.slice(comesBackDisabled(plan) ? 1 : 0).map(warning),
    h(
      "div.actions",
      {},
      h("button", { onclick: () => close(false), autofocus: true }, "Not now"),
      h("button.danger", { onclick: () => close(true) }, plan.isReused ? "Overwrite" : "Restore"),
    ),
  ]);

export async function restore(entry) {
  const plan = await planOf(entry);
  if (!differ(plan.before, plan.after)) return toast(named(entry), " has this version already");
  if (!(await isAgreed(plan))) return;
  // A damaged record has no ETag.
  const condition = plan.created ? { "If-None-Match": "*" } : { "If-Match": plan.before_etag ?? "*" };
  const done = await rollBack(entry, "", condition).catch((error) => {
    if (error.code === "PRECONDITION_FAILED") {
      error.message = `Nothing was restored, because someone has just changed ${entry.name}. Try again to see how.`;
    }
    throw error;
  });
  toast("Restored ", named(entry));
  const unseen = done.warnings.filter((text) => !plan.warnings.includes(text));
  if (!unseen.length) return;
  dialog(`Restored ${entry.name}`, (close) => [
    unseen.map(warning),
    h("div.actions", {}, h("button", { onclick: () => close(), autofocus: true }, "Close")),
  ]);
}
