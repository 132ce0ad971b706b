// What experiments and flags have in common. They evaluate a visit: `{user, attributes, sticky, expose, clock}`.

import { USER, attributeOf } from "./conditions.js";
import { BUCKETS, HASH_VERSION, unitText } from "./hashing.js";

const UNKNOWABLE = ["bad_config", "server_only", "no_sticky_store"];
const KINDS = {
  text: (value) => typeof value === "string",
  boolean: (value) => typeof value === "boolean",
  integer: Number.isInteger,
  list: Array.isArray,
  mapping: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  "number of buckets": (value) => Number.isInteger(value) && value >= 0 && value <= BUCKETS,
  value: (value) => value !== undefined,
};

export function typed(value, kind) {
  if (!KINDS[kind](value)) throw new Error(`${JSON.stringify(value)} is no ${kind}`);
  return value;
}

export const bucketCount = (value) => typed(value, "number of buckets");

export const copied = (value) => (typeof value === "object" ? JSON.parse(JSON.stringify(value)) : value);

export function assignment(key, variant, reason, more) {
  return { key, variant, reason, enrolled: false, version: 0, warmUp: false, value: variant, params: {}, ...more };
}

/** An answer that no rule gave: text stands for a variant, and anything else for a flag's value. */
export const standIn = (key, value, reason) => assignment(key, KINDS.text(value) ? value : null, reason, { value });

/** One experiment or flag, ready to answer. A constructor throws if it cannot read its part of the configuration. */
export class Entry {
  static hashVersion = HASH_VERSION;

  holdouts = [];

  constructor(key, { hash, state, unit = USER, holdouts = [] }) {
    if (hash !== new.target.hashVersion) throw new Error(`its hash version is ${hash}, which needs a newer SDK`);
    this.key = key;
    this.state = state;
    this.unitAttribute = typed(unit, "text");
    this.holdoutKeys = typed(holdouts, "list").map((each) => typed(each, "text"));
  }

  unitOf(visit) {
    return unitText(attributeOf(this.unitAttribute, visit));
  }

  /** The reason, if the unit is kept out. Both arms of a holdout are exposed here, where their experiences part. */
  heldBack(visit) {
    for (const holdout of this.holdouts) {
      const { reason, variant, enrolled } = holdout.evaluate(visit);
      if (UNKNOWABLE.includes(reason)) return reason;
      if (variant === holdout.control && (enrolled || reason === "override")) return "holdout";
    }
    return null;
  }
}

/** Stands in for an entry that cannot be read, with as much of its default as can be. */
export class Unreadable {
  holdoutKeys = [];

  constructor(key, entry) {
    const { control = null, default: value = control } = Object(entry);
    this.key = key;
    this.answer = assignment(key, KINDS.text(control) ? control : null, "bad_config", { value });
  }

  evaluate() {
    return this.fallback();
  }

  fallback() {
    return copied(this.answer);
  }

  forced(value) {
    return standIn(this.key, value, "override");
  }
}
