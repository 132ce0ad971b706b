// Events as the collector takes them.

import { LONE_SURROGATE, randomName } from "./hashing.js";

const MOST_EVENT_BYTES = 32 * 1024;
const MOST_DEPTH = 32; // the collector refuses a whole body that is nested too deeply
export const MOST_BATCH_EVENTS = 2_000;

const LONE_SURROGATES = new RegExp(LONE_SURROGATE, "gu");
const utf8 = new TextEncoder();

/** Gives a function that starts an event, with an id that no other client makes. */
export function eventMaker(clock) {
  const prefix = randomName();
  let made = 0;
  return (type, unit, fields) => ({ type, id: `${prefix}-${made++}`, time: clock() / 1000, unit, ...fields });
}

/** The event as text, which later changes to the caller's objects cannot reach. Throws if it could not be stored. */
export function sealed(event, mark = null) {
  const depths = new Map();
  const text = JSON.stringify(event, function (name, value) {
    if (LONE_SURROGATE.test(name)) throw new Error("a property's name holds a lone surrogate");
    if (typeof value === "object" && value !== null) {
      depths.set(value, (depths.get(this) ?? 0) + 1);
      if (depths.get(value) > MOST_DEPTH) throw new Error(`it is nested more than ${MOST_DEPTH} levels deep`);
    }
    if (typeof value === "bigint") return String(value);
    // Cutting text to a length can halve a character, which is no cause to lose the event.
    return typeof value === "string" ? value.replace(LONE_SURROGATES, "\ufffd") : value;
  });
  const bytes = /^[ -~]*$/.test(text) ? text.length : utf8.encode(text).length;
  if (bytes > MOST_EVENT_BYTES) throw new Error(`it takes ${bytes} bytes, and the limit is ${MOST_EVENT_BYTES}`);
  return { text, bytes: bytes + 1, type: event.type, unit: event.unit, mark, isLeaving: false }; // 1 for its comma
}

/** The first of the sealed events, as many as fit in one request of this size. */
export function fitting(items, room) {
  const batch = [];
  for (const item of items) {
    if (item.isLeaving) continue;
    if ((room -= item.bytes) < 0 || batch.length === MOST_BATCH_EVENTS) break;
    batch.push(item);
  }
  return batch;
}

export const asList = (items) => `[${items.map((item) => item.text).join(",")}]`;
