// A flow's definition as plain data, with whatever fields it has, known to the page or not.

export const isMapping = (value) => Boolean(value) && Object.getPrototypeOf(value) === Object.prototype;

/** What the flow's owner wrote, without what the server adds to it. */
export function definitionOf({ name, created_at, updated_at, etag, old_defaults, warnings, ...definition }) {
  return Object.fromEntries(Object.entries(definition).filter(([, value]) => value !== null));
}

/** `key` is a path, such as "retry.attempts". */
export const valueAt = (values, key) => key.split(".").reduce((outer, part) => outer?.[part], values) ?? undefined;

/** A copy with `value` at `key`. Undefined removes the field, and a mapping that this leaves empty. */
export function withValue(values, key, value) {
  const [first, ...rest] = key.split(".");
  const copy = isMapping(values) ? { ...values } : {};
  const inner = rest.length ? withValue(copy[first], rest.join("."), value) : value;
  if (inner === undefined || (rest.length && !Object.keys(inner).length)) delete copy[first];
  else copy[first] = inner;
  return copy;
}

/** The part of `values` that none of `fields` shows. */
export const beyond = (fields, values) => fields.reduce((rest, { key }) => withValue(rest, key, undefined), values);

/** A flow of one step may have that step's fields at the top, beside `flowFields`. This moves them into `steps`. */
export function withSteps(definition, flowFields) {
  if ("steps" in definition) return definition;
  const isOfStep = ({ key }) => key === "notify" && "review" in definition; // A lone review's `notify` is its own.
  const step = beyond(
    flowFields.filter((each) => !isOfStep(each)),
    definition,
  );
  const top = Object.fromEntries(Object.entries(definition).filter(([key]) => !Object.hasOwn(step, key)));
  return { ...top, steps: Object.keys(step).length ? [{ ...step, name: "run" }] : [] };
}
