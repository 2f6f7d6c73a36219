// Creating a key. Only a hash of its token is stored, so a reply that is lost takes the token with it.
import { filled, path, post } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { FieldError } from "../../parts/errors.js";
import { NAME_HINT, field, form, input, nameIn, select, submit, timeIn, timeInput } from "../../parts/forms.js";
import { showOnce } from "../../parts/secrets.js";
import { pre } from "../../parts/widgets.js";
import { viewerZone } from "../../parts/words.js";

const ROLES = [
  ["read", "read: look only"],
  ["operate", "operate: also run, pause, retry, cancel and review"],
  ["write", "write: also save, delete and restore"],
  ["admin", "admin: everything, and keys"],
];
const GRANTS =
  "What else it may name in what it saves: secret:NAME, workflow:NAME, queue:NAME, calendar:NAME, oidc:ORIGIN, oauth:ORIGIN or scripts.";
const LOST = "its token cannot be shown again. If it is in the list, revoke it, and then create it again.";
export const SCRIPTS = "The grant scripts is as good as admin: a script can reach the store and every secret.";

const wordsIn = (control) => (control.disabled ? [] : control.value.split(/[\s,]+/).filter(Boolean));

// The API's name for a flow is "workflow".
const grantsIn = (control) => wordsIn(control).map((each) => each.replace(/^flow:/i, "workflow:"));

function prefixesIn(control) {
  const prefixes = wordsIn(control);
  // A stray comma would otherwise make a key that reaches everything.
  if (!prefixes.length && !control.disabled && control.value.trim())
    throw new FieldError("prefixes", "Write a prefix, or leave this empty to reach everything.");
  return prefixes;
}

export function keyForm() {
  const [name, role] = [input("name", { placeholder: "payments-ci", maxlength: 100 }), select("role", ROLES, "read")];
  const [prefixes, grants] = [input("prefixes"), input("grants")];
  const expires = timeInput("expires_at");
  const warning = h("p.warning", { role: "status" });
  const inDoubt = new Set();

  function follow() {
    prefixes.disabled = grants.disabled = role.value === "admin";
    warning.textContent = wordsIn(grants).some((each) => /^scripts:?$/i.test(each)) ? SCRIPTS : "";
  }

  async function create() {
    const wanted = {
      name: nameIn(name, "key"),
      role: role.value,
      ...filled({ prefixes: prefixesIn(prefixes), grants: grantsIn(grants), expires_at: timeIn(expires) }),
    };
    const made = await post(path("keys"), wanted).catch((error) => {
      if (error.isUnsettled) {
        inDoubt.add(wanted.name);
        throw new Error(`No clear answer came. The key "${wanted.name}" may have been made, but ${LOST}`);
      }
      if (error.code !== "CONFLICT" || error.field !== "name" || !inDoubt.has(wanted.name)) throw error;
      throw new FieldError("name", `This key exists. Your earlier press may have made it, but ${LOST}`);
    });
    inDoubt.delete(wanted.name);
    element.reset();
    follow();
    showOnce(`The token of ${made.name}`, "token", pre(made.token));
  }

  const element = form(
    "key",
    create,
    h(
      "div.fields.more",
      {},
      field("Name", name, `${NAME_HINT} The history shows it.`),
      field("Role", role),
      field("Prefixes", prefixes, "It reaches only names that start with one, such as pay-, tax-. If empty, all."),
      field("Grants", grants, GRANTS),
      field("Expires", expires, `In your zone, ${viewerZone}. If empty, never.`),
    ),
    warning,
    h("div.actions", {}, submit("Create key")),
  );
  element.addEventListener("input", follow);
  return element;
}
