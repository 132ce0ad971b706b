// The order in which a feature flag decides. A flag enrols nobody.

import { targetingOf } from "./conditions.js";
import { Entry, assignment, bucketCount, copied, typed } from "./entry.js";
import { BUCKETS, bucketer } from "./hashing.js";

export class Flag extends Entry {
  #default;
  #bucketOf;
  #rules;

  constructor(key, entry) {
    super(key, entry);
    this.#default = typed(entry.default, "value");
    if (this.state === "enabled") {
      this.#bucketOf = bucketer(entry.salt);
      this.#rules = entry.rules.map((rule) => ({
        targets: targetingOf(rule.targeting),
        share: bucketCount(rule.share),
        variant: typed(rule.variant, "text"),
        value: typed(rule.value, "value"),
      }));
    } else if (!["disabled", "server_only"].includes(this.state)) {
      throw new Error(`the state '${this.state}' is unknown`);
    }
  }

  #answer(variant, reason, value) {
    return assignment(this.key, variant, reason, { value: copied(value) });
  }

  fallback(reason) {
    return this.#answer("off", reason, this.#default);
  }

  forced(value) {
    return this.#answer(JSON.stringify(value) === JSON.stringify(this.#default) ? "off" : "on", "override", value);
  }

  evaluate(visit) {
    if (!this.#rules) return this.fallback(this.state);
    const unit = this.unitOf(visit);
    let reason = "not_targeted";
    for (const { targets, share, variant, value } of this.#rules) {
      if (!targets(visit)) continue;
      if (share === BUCKETS || (unit !== null && this.#bucketOf(unit) < share)) {
        const held = variant !== "off" && this.heldBack(visit);
        return held ? this.fallback(held) : this.#answer(variant, "rule", value);
      }
      reason = unit === null ? "no_unit" : "traffic";
    }
    return this.fallback(reason);
  }
}
