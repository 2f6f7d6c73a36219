// The Holidays field: codes as text, and a menu that finds a code by its country's name.
import { get, path } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { field, input, select } from "../../parts/forms.js";

const HINT = "Codes with commas between, such as US, DE-BY or NYSE. JP:bank adds a category.";

export function holidaysField(codes = []) {
  const typed = input("holidays", { value: codes.join(", "), placeholder: "None" });
  const menu = select("country", [["", "Choose…"]], "");
  get(path("holidays")).then(
    ({ holidays }) => menu.append(...holidays.map(({ code, name }) => h("option", { value: code }, name))),
    () => menu.append(h("option", { disabled: true }, "The countries could not be read")),
  );

  // A country that is chosen counts even if nobody presses "Add".
  const read = () => [...new Set([...typed.value.split(","), menu.value].map((each) => each.trim()).filter(Boolean))];

  function add() {
    typed.value = read().join(", ");
    menu.value = "";
  }

  const element = h(
    "div.fields.more",
    {},
    h("div.picker", {}, field("Country or market", menu), h("button", { type: "button", onclick: add }, "Add")),
    field("Holidays", typed, HINT),
  );
  return { element, read };
}
