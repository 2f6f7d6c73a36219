// The dialogs that change a webhook's secret or filter.
import { post, send } from "../../parts/api.js";
import { cancelButton } from "../../parts/dialogs.js";
import { h, toast } from "../../parts/dom.js";
import { FieldError } from "../../parts/errors.js";
import { field, form, input, jsonIn, select, submit, textarea } from "../../parts/forms.js";

const OVERLAPS = [
  ["", "Stops working at once"],
  ["1h", "Works for another hour"],
  ["24h", "Works for another day"],
  ["7d", "Works for another week"],
];

const buttons = (close, verb) => h("div.actions", {}, cancelButton(close), submit(verb));

const overlapField = () =>
  field("The present secret", select("overlap_for", OVERLAPS, ""), "Senders that still use it after that are refused.");

const rotationIn = (fields) => ({ rotate: true, overlap_for: fields.overlap_for.value || undefined });

const filterField = (only) =>
  field(
    "Filter",
    textarea("only", only && JSON.stringify(only, null, 2), { rows: 3 }),
    'JSON such as {"body": {"type": ["invoice.paid", "invoice.voided"]}}, where a list means any of its values. ' +
      "Other deliveries are acknowledged and start nothing. If empty, every delivery runs.",
  );

export function issuedSecretForm(url, hook, close) {
  const control = input("secret", { type: "password", autocomplete: "new-password" });
  async function save({ fields }) {
    const secret = control.value.trim();
    if (!secret) throw new FieldError("secret", "Paste the secret that the sender shows.");
    await post(url, { secret, ...(hook ? rotationIn(fields) : { only: jsonIn(fields.only) }) });
    close();
    toast("The webhook now takes the sender's secret");
  }
  const secretField = field("Secret", control, "It is not shown again.");
  return form("issued secret", save, secretField, hook ? overlapField() : filterField(), buttons(close, "Save"));
}

/** Closes with the answer, which has the new secret. */
export function rotationForm(url, close) {
  const rotate = async ({ fields }) => close(await post(url, rotationIn(fields)));
  return form("rotation", rotate, overlapField(), buttons(close, "Rotate"));
}

export function filterForm(url, hook, close) {
  async function save({ fields }) {
    await send("PATCH", url, { only: jsonIn(fields.only) ?? null });
    close();
  }
  return form("filter", save, filterField(hook.only), buttons(close, "Save"));
}
