// The errors that the page shows: the API's, and its own.
import { ERRORS } from "./reasons.js";
import { asSentence, withLocalTimes } from "./words.js";

/** After these, a change may or may not have been made. */
const UNSETTLED = ["UNREACHABLE", "TIMEOUT", "GATEWAY", "UNAVAILABLE", "INTERNAL"];

export class ApiError extends Error {
  /** `fault` is the `error` of an answer, and `body` the whole answer if there was one. */
  constructor(fault, isChange = false, body = {}) {
    const isUnsettled = UNSETTLED.includes(fault.code) && isChange;
    const { reason = fault.code.toLowerCase(), params = {}, field } = fault;
    // The API's message starts with "<field>: ", and the page shows it at that field.
    const message = ERRORS[reason]?.(params, fault) ?? asSentence(fault.message.slice(field ? field.length + 2 : 0));
    super(isUnsettled ? `${message} This may not have gone through, and it is safe to try again.` : message);
    Object.assign(this, { code: fault.code, reason, params, field, isUnsettled, body });
    this.others = (fault.others ?? []).map((other) => new ApiError(other));
  }
}

/** For a request's `catch`. Throws its error again, with the times in its message shown in `zone`. */
export const rethrowIn = (zone) => (error) => {
  for (const each of [error, ...(error.others ?? [])]) each.message = withLocalTimes(each.message, zone);
  throw error;
};

/** A fault that the page finds by itself. Thrown in a form's work, it shows at the control named `field`. */
export class FieldError extends Error {
  constructor(field, message) {
    super(message);
    this.field = field;
  }
}
