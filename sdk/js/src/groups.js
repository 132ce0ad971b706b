// Experiments that randomise groups of units: clusters, regions and blocks of time.

import { asText } from "./conditions.js";
import { typed } from "./entry.js";
import { Experiment } from "./experiment.js";
import { GROUPS_HASH_VERSION, isSound, unitText } from "./hashing.js";
import { LONGEST_ATTRIBUTE } from "./segments.js";

/** The group as it is hashed, looked up and logged. Null if an exposure could not carry it. */
function groupText(value) {
  const text = unitText(asText(value));
  return text !== null && isSound(text, LONGEST_ATTRIBUTE) ? text : null;
}

/** It never reads or writes a stored variant, which would part a unit from its group. */
export class GroupExperiment extends Experiment {
  static hashVersion = GROUPS_HASH_VERSION;

  #by;
  #block;
  #offset;
  #washout;
  #listed = null; // each group's variant, or null where its units are drawn one by one
  #pairs = new Map();

  constructor(key, entry, hidden) {
    super(key, entry, hidden);
    const { by, assigned, mixed = [], paired, block = 0, offset = 0, washout = 0 } = typed(entry.groups, "mapping");
    [this.#block, this.#offset, this.#washout] = [block, offset, washout].map((each) => 1000 * typed(each, "integer"));
    if (block < 0) throw new Error("a block has no length");
    this.#by = by === undefined && block ? null : typed(by, "text");
    if (assigned === undefined) return;
    this.#listed = new Map(typed(mixed, "list").map((name) => [typed(name, "text"), null]));
    for (const [variant, names] of Object.entries(typed(assigned, "mapping"))) {
      this.known(variant);
      for (const [place, name] of typed(names, "list").entries()) {
        this.#listed.set(name, variant);
        if (paired) this.#pairs.set(name, String(place));
      }
    }
  }

  serve(unit, visit) {
    const group = this.#by === null ? null : groupText(visit.attributes[this.#by]);
    if (this.#by !== null && group === null) return this.fallback("no_group");
    if (this.#listed && !this.#listed.has(group)) return this.fallback("unlisted");
    // The layer and the traffic let in a whole cluster, a whole pair, or a unit of a switchback.
    const entrant = this.#block ? unit : (this.#pairs.get(group) ?? group);
    const refusal = this.heldBack(visit) ?? this.turnedAway(entrant, unit, visit.sticky);
    if (refusal) return this.fallback(refusal);

    const time = visit.clock();
    const block = this.#block ? Math.floor((time - this.#offset) / this.#block) : null;
    const variant = this.#listed?.get(group) ?? this.variantOf(this.#hashed(unit, group, block));
    const answer = this.enrolment(variant, "assigned");
    if (block !== null) answer.until = (block + 1) * this.#block + this.#offset;
    if (answer.enrolled) {
      const named = group === null ? {} : { [this.#by]: group };
      // An exposure in the washout is not analysed, so it must not stand for a later one.
      const part = block === null ? null : 2 * block + ((time - this.#offset) % this.#block >= this.#washout);
      visit.expose?.(this, answer, unit, visit.attributes, { named, part, time });
    }
    return answer;
  }

  #hashed(unit, group, block) {
    if (block !== null) return group === null ? String(block) : `${block}:${group}`;
    return this.#listed ? unit : group;
  }
}
