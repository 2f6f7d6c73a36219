// What an edit changed, field by field.
import { h } from "../../parts/dom.js";
import { isMapping } from "../flows/definition.js";

const MARKS = { span: "  ", del: "− ", ins: "+ " };
/** How many unchanged lines show on each side of a change. */
const CONTEXT = 2;

const isChange = ({ tag }) => tag !== "span";
export const differ = (one, other) => JSON.stringify(one) !== JSON.stringify(other);
const own = (mapping, key) => (Object.hasOwn(mapping, key) ? mapping[key] : undefined);

function changes(before, after, path = []) {
  if (!differ(before, after)) return [];
  if (!isMapping(before) || !isMapping(after)) return [{ path, before, after }];
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => changes(own(before, key), own(after, key), [...path, key]));
}

/** Steps go by name, so that adding one does not show as a change to each that follows. */
function withNamedSteps({ steps, ...rest }) {
  if (!steps) return rest;
  const named = steps.map((step) => [`step ${step.name}`, step]);
  return { ...rest, steps: steps.map(({ name }) => name).join(", "), ...Object.fromEntries(named) };
}

function linesOf(value, other) {
  if (value === undefined) return [];
  if (Array.isArray(value) && Array.isArray(other)) return value.map((item) => JSON.stringify(item));
  // Quotes tell "1" from 1, and show that a text is empty.
  const isPlain = value && typeof value === "string" && ["string", "undefined"].includes(typeof other);
  return (isPlain ? value : JSON.stringify(value, null, 2)).split("\n");
}

/** Each line with its tag: "span" if both sides have it, otherwise "del" or "ins". */
function aligned(old, fresh) {
  const lines = [];
  let [from, to] = [0, 0];
  const distance = (list, line, start) => (list.includes(line, start) ? list.indexOf(line, start) - start : Infinity);
  while (from < old.length || to < fresh.length) {
    const [added, removed] = [distance(fresh, old[from], to), distance(old, fresh[to], from)];
    if (added === 0) {
      lines.push({ tag: "span", text: old[from++] });
      to += 1;
    } else if (from === old.length || added < removed) lines.push({ tag: "ins", text: fresh[to++] });
    else lines.push({ tag: "del", text: old[from++] });
  }
  return lines;
}

function changeRow({ path, before, after }) {
  const lines = aligned(linesOf(before, after), linesOf(after, before));
  const isNearChange = (at) => lines.slice(Math.max(at - CONTEXT, 0), at + CONTEXT + 1).some(isChange);
  const blocks = [];
  lines.forEach(({ tag, text }, at) => {
    if (!isNearChange(at) && !(at > 0 && isNearChange(at - 1))) return;
    if (blocks.at(-1)?.tag !== tag) blocks.push({ tag, texts: [] });
    blocks.at(-1).texts.push(MARKS[tag] + (isNearChange(at) ? text : "…"));
  });
  const shown = blocks.map(({ tag, texts }) => h(tag, {}, texts.join("\n")));
  return h("div", {}, h("dt", {}, path.join(" › ")), h("dd", {}, shown));
}

export const diff = (before, after) =>
  h("dl.diff", {}, changes(withNamedSteps(before), withNamedSteps(after)).map(changeRow));
