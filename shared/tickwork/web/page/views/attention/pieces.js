// Small parts that the cards of the first view share.
import { h } from "../../parts/dom.js";

export const these = (count) => (count === 1 ? "this one" : `these ${count.toLocaleString("en")}`);
export const rows = (items) => h("ul.rows", {}, items);
export const footnote = (...content) => h("p.muted.footnote", {}, content);
export const anchor = (address, text) => h("a", { href: address }, text);
