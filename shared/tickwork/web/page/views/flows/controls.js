// The types of field. `show` turns a value into what its control holds, and `read` turns that back; undefined leaves
// the field out. `words` is how the flow's page says a value, where that differs from `show`.
import { h } from "../../parts/dom.js";
import { FieldError } from "../../parts/errors.js";
import { input, jsonIn, select, textarea } from "../../parts/forms.js";
import { isMapping } from "./definition.js";

// YAML can put a value of any type in any field.
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const linesOf = (text) => text.split("\n").filter((each) => each.trim());
const area =
  ({ rows = 2, ...attributes }) =>
  (text, more) =>
    textarea("", text, { rows: Math.min(Math.max(rows, text.split("\n").length), 20), ...attributes, ...more });

export const line = {
  control: (text, attributes) => input("", { value: text, ...attributes }),
  show: asText,
  read: (text) => text.trim() || undefined,
};

export const count = {
  ...line,
  control: (text, attributes) => line.control(text, { inputmode: "numeric", ...attributes }),
  read: (text) => (/^\s*\d{1,15}\s*$/.test(text) ? Number(text) : line.read(text)),
};

/** One name, or a list of names. `A` and `[A]` mean different things. */
export const names = {
  ...line,
  show: (value) => (Array.isArray(value) ? `[${value.map(asText).join(", ")}]` : asText(value)),
  read: (text) => (/[[,]/.test(text) ? text.split(/[\s,[\]]+/).filter(Boolean) : line.read(text)),
};

export const prose = {
  control: area({ spellcheck: "true", autocapitalize: "sentences" }),
  show: asText,
  read: (text) => (text.trim() ? text : undefined),
};

export const shell = { ...prose, control: area({ rows: 6, class: "code" }), isCode: true };

export const lines = {
  control: area({ class: "code" }),
  show: (value) => [value].flat().map(asText).join("\n"),
  read: (text) => (text.trim() ? linesOf(text).map((each) => each.trim()) : undefined),
};

export const headers = {
  control: area({ class: "code" }),
  isCode: true,
  show: (value) =>
    isMapping(value)
      ? Object.entries(value)
          .map(([name, each]) => `${name}: ${asText(each)}`)
          .join("\n")
      : asText(value),
  read(text, field) {
    const found = new Map();
    for (const each of linesOf(text)) {
      const [, name, value] = each.match(/^([^:]*):(.*)$/s)?.map((part) => part.trim()) ?? [];
      if (!name) throw new FieldError(field, `Write "${each.trim()}" as Name: value.`);
      if (found.has(name)) throw new FieldError(field, `"${name}" is here twice. Join its values with a comma.`);
      found.set(name, value);
    }
    return found.size ? Object.fromEntries(found) : undefined;
  },
};

export const statuses = {
  ...line,
  show: (value) => [value].flat().map(asText).join(", "),
  read: (text) => text.match(/[^\s,[\]]+/g)?.map(count.read),
};

export const json = {
  control: area({ class: "code" }),
  isCode: true,
  show: (value) => JSON.stringify(value),
  read: (text, field) => jsonIn({ name: field, value: text }),
};

// A value that one bare line cannot hold is shown in quotes, so that editing its neighbour does not change it.
const quotedIfNeeded = (text) => (/^["'\s]|\s$|[\r\n]/.test(text) ? JSON.stringify(text) : text);

function unquoted(text, field) {
  if (/^".*"$/s.test(text)) return jsonIn({ name: field, value: text });
  return /^'.*'$/s.test(text) ? text.slice(1, -1) : text;
}

export const variables = {
  ...headers,
  show: (value) =>
    isMapping(value)
      ? Object.entries(value)
          .map(([name, each]) => `${name}=${quotedIfNeeded(asText(each))}`)
          .join("\n")
      : asText(value),
  read(text, field) {
    const found = new Map();
    for (const each of linesOf(text)) {
      const [, name, value] = each.match(/^(?:\s*export\s)?([^=]*)=(.*)$/s)?.map((part) => part.trim()) ?? [];
      if (!name) throw new FieldError(field, `Write "${each.trim()}" as NAME=value.`);
      if (found.has(name)) throw new FieldError(field, `"${name}" is here twice. Keep one.`);
      found.set(name, unquoted(value, field));
    }
    return found.size ? Object.fromEntries(found) : undefined;
  },
};

export const choice = (options) => ({
  ...line,
  control: (text) => select("", options.some(([value]) => value === text) ? options : [...options, [text, text]], text),
  words: (value) => new Map(options).get(value) ?? asText(value),
  showsUsual: true,
});

/** A flag whose default depends on other fields. `options` has words for "", "true" and "false". */
export const optionalFlag = (options) => ({
  ...choice(options),
  read: (text) => (text ? text === "true" : undefined),
  words: (value) => new Map(options).get(asText(value)),
});

export const flag = {
  control: (checked) => h("input", { type: "checkbox", checked }),
  show: (value) => isMapping(value) || /^(true|yes|on)$/i.test(asText(value)),
  read: (checked) => checked,
  words: (value) => (value ? "Yes" : "No"),
  showsUsual: true,
};
