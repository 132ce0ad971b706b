// Which bucket a unit falls in. Every SDK must agree with this file.

import { sha256 } from "./sha256.js";

export const HASH_VERSION = 1;
export const GROUPS_HASH_VERSION = 2; // the same hash, over groups. An SDK that knows only units must not evaluate it
export const BUCKETS = 10_000;
const LONGEST_UNIT = 1_000;

export const LONE_SURROGATE = /\p{Surrogate}/u;

/** Whether the text is valid Unicode of at most so many code points. */
export function isSound(text, longest) {
  const fits = text.length <= longest || (text.length <= 2 * longest && [...text].length <= longest);
  return fits && !LONE_SURROGATE.test(text);
}

/** The unit as it is hashed and logged, or null if it is no id. A number past 2^53 has lost digits, so it is none. */
export function unitText(unit) {
  if (typeof unit === "bigint" || Number.isSafeInteger(unit)) return String(unit);
  return typeof unit === "string" && unit && !unit.includes("\0") && isSound(unit, LONGEST_UNIT) ? unit : null;
}

/** For one salt: the first four bytes of SHA-256 over `salt:unit`, modulo 10,000. */
export function bucketer(salt) {
  if (typeof salt !== "string" || salt.includes(":") || LONE_SURROGATE.test(salt)) {
    throw new Error("a salt must be text without ':'");
  }
  return (unit) => (sha256(`${salt}:${unit}`)[0] >>> 0) % BUCKETS;
}

const asHex = (parts) => Array.from(parts, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");

/** A short name for these values, so that a browser's storage need not spell out ids or keys. */
export const digestOf = (...values) => asHex(sha256(JSON.stringify(values)).subarray(0, 2));

export const randomName = () => asHex(crypto.getRandomValues(new Uint32Array(3)));
