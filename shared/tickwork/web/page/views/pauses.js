// Lifting the pause of a schedule or a queue, which may be a colleague's.
import { get, path, post, session } from "../parts/api.js";
import { confirmed } from "../parts/dialogs.js";
import { absolute, pauseNote } from "../parts/words.js";
import { askAboutWaiting } from "./webhooks/waiting.js";

const WORDS = {
  schedules: { state: "Disabled", verb: "Enable", keep: "Keep it disabled" },
  queues: { state: "Paused", verb: "Resume", keep: "Keep it paused" },
};

/** Such as "Disabled by ana until Mon 4 Jan, 15:00: Audit". */
export function pauseSentence(things, pause) {
  const [by, note] = [pause.actor ? ` by ${pause.actor}` : "", pauseNote(pause.note)];
  const until = pause.until ? ` until ${absolute(pause.until)}` : "";
  return `${WORDS[things].state}${by}${until}${note ? `: ${note}` : "."}`;
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const isAnothers = ({ actor, note, until }) => (actor ? actor !== session.caller.name : Boolean(note || until));

/** Asks first if the pause is someone else's, or is not the one that was `shown`, or if deliveries wait. */
export async function lift(things, name, shown) {
  const { verb, keep } = WORDS[things];
  let accepted = isAnothers(shown) ? null : shown;
  let choice;
  for (;;) {
    // Read again after each question, since the pause may change while the dialog is open.
    const { pause, waiting_deliveries: waiting } = await get(path(things, name));
    if (!pause) return;
    if (isSame(pause, accepted) && (choice || !waiting)) return post(path(things, name, "resume"), choice);
    const sentence = pauseSentence(things, pause);
    choice = waiting ? await askAboutWaiting(name, waiting, sentence) : undefined;
    if (!(waiting ? choice : await confirmed(`${verb} ${name}?`, sentence, verb, keep))) return;
    accepted = pause;
  }
}
