// The first view: what needs attention now.
import { get, path } from "../../parts/api.js";
import { h } from "../../parts/dom.js";
import { live, paced } from "../../parts/refreshing.js";
import { empty, heading, listCard } from "../../parts/widgets.js";
import { ago } from "../../parts/words.js";
import { runsHref } from "../runs/filters.js";
import { SECTIONS } from "./sections.js";

// It outlives the view, since one that fails to open is made anew at every try.
const read = paced(() => get(path("attention")));

function calm({ more, more_of }) {
  const further = more && h("a", { href: runsHref({ unresolved: true }) }, "Look for older failures");
  return more || more_of.length
    ? empty("Nothing found that needs attention", "There is too much to check all of it here. ", further)
    : empty("Nothing needs attention", "No failure or missed time is left, nothing is stuck, and no review waits.");
}

function draw(attention) {
  const cards = SECTIONS.map((section) => section(attention)).filter(Boolean);
  return h(
    "div.attention",
    {},
    heading("Attention", ["What needs a person, as checked ", ago(attention.now), "."]),
    cards.length ? cards : listCard(null, calm(attention)),
  );
}

export function attentionView() {
  const [element, show] = live(draw);
  let asked = 0;

  async function refresh(occasion) {
    const mine = ++asked;
    const attention = await read(occasion);
    if (mine === asked) show(attention); // A late answer would bring back failures that have been retried.
  }

  return { element, refresh };
}
