// Picks the attributes that go on an exposure: plain values that name no person.

import { asNumber } from "./conditions.js";
import { isSound } from "./hashing.js";

const MOST_ATTRIBUTES = 50;
const LONGEST_NAME = 100;
export const LONGEST_ATTRIBUTE = 256;
const PERSONAL_ENDING =
  /(^|_)(id|ids|uid|uuid|guid|userid|key|token|password|secret|email|mail|phone|ip|address|username|login)$/;
const PERSONAL_NAME =
  /^(user|account|customer|member|unit|org|tenant|name|(user|first|last|full|display)_?name|phone_number)$/;
const ADDRESS = /[^@]@[^@]/;

/** `user_id`, `accountId` and `email` are; `country`, `device` and `paid` are not. */
export function isPersonal(attribute) {
  const name = attribute
    .replace(/([a-z0-9])(?=[A-Z])/g, "$1_")
    .replace(/[^A-Za-z0-9]+/g, "_")
    .toLowerCase();
  return PERSONAL_ENDING.test(name) || PERSONAL_NAME.test(name);
}

/** `named` holds the attributes that the experiment asks for, and `hidden` the project's private ones. */
export function segmentsOf(attributes, named, hidden) {
  const kept = Object.entries(attributes).filter(([name, value]) => {
    const isPlain =
      typeof value === "string"
        ? isSound(value, LONGEST_ATTRIBUTE)
        : typeof value === "boolean" || asNumber(value) !== null;
    if (!isPlain || !name || !isSound(name, LONGEST_NAME)) return false;
    return named.has(name) || !(hidden.has(name) || isPersonal(name) || ADDRESS.test(value));
  });
  if (kept.length > MOST_ATTRIBUTES) kept.sort(([one], [other]) => named.has(other) - named.has(one));
  return Object.fromEntries(kept.slice(0, MOST_ATTRIBUTES));
}
