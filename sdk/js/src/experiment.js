// The order in which an experiment decides.

import { USER, targetingOf } from "./conditions.js";
import { Entry, assignment, bucketCount, copied, typed } from "./entry.js";
import { BUCKETS, bucketer } from "./hashing.js";
import { segmentsOf } from "./segments.js";

const IDLE = ["draft", "stopped", "server_only"];

const ascends = (numbers) => numbers.every((number, i) => i === 0 || numbers[i - 1] <= number);

/** Lets in the units whose bucket, under its own salt, lies in one of its ranges. */
function gateOf({ salt, ranges }) {
  const bucketOf = bucketer(salt);
  if (!ascends(ranges.flatMap(([first, end]) => [bucketCount(first), bucketCount(end)]))) {
    throw new Error("the ranges are out of order");
  }
  const admits = (unit) => {
    const bucket = bucketOf(unit);
    return ranges.some(([first, end]) => first <= bucket && bucket < end);
  };
  return { salt, admits };
}

export class Experiment extends Entry {
  neighbours = []; // the others that run in its layer
  #variants;
  #overrides;
  #targets;
  #winner;
  #split;

  constructor(key, entry, hidden) {
    super(key, entry);
    const { variants, overrides = {}, targeting = [], segments = [] } = entry;
    this.version = typed(entry.version, "integer");
    this.#variants = new Map(
      variants.map(({ name, params = {}, aborted }) => [
        typed(name, "text"),
        { params: typed(params, "mapping"), aborted },
      ]),
    );
    this.control = this.known(entry.control);
    this.#overrides = new Map(
      Object.entries(typed(overrides, "mapping")).map(([unit, name]) => [unit, this.known(name)]),
    );
    this.#targets = targetingOf(targeting);
    const named = new Set(typed(segments, "list"));
    this.segments = (attributes) => segmentsOf(attributes, named, hidden);
    if (this.state === "running") this.#readSplit(entry);
    else if (this.state === "shipped") this.#winner = this.known(entry.winner);
    else if (!IDLE.includes(this.state)) throw new Error(`the state '${this.state}' is unknown`);
  }

  known(name) {
    if (!this.#variants.has(name)) throw new Error(`there is no variant '${name}'`);
    return name;
  }

  #readSplit({ salt, variants, layer, traffic, requests = BUCKETS, sticky = false, warm_up = false }) {
    const ends = variants.map(({ end }) => bucketCount(end));
    if (!ascends(ends) || ends.at(-1) !== BUCKETS || ends.length !== this.#variants.size) {
      throw new Error("the variants do not divide the buckets");
    }
    this.run = `${this.key}:${this.version}:${salt}`;
    this.layer = layer === undefined ? null : gateOf(layer);
    this.#split = {
      variants,
      bucketOf: bucketer(salt),
      traffic: traffic === undefined ? null : gateOf(traffic),
      requests: bucketCount(requests),
      needsStore: typed(sticky, "boolean"),
      warmUp: typed(warm_up, "boolean"),
    };
  }

  #answer(variant, reason, more) {
    const { params } = this.#variants.get(variant) ?? this.#variants.get(this.control);
    return assignment(this.key, variant, reason, { version: this.version, params: copied(params), ...more });
  }

  fallback(reason) {
    return this.#answer(this.control, reason);
  }

  /** A browser is not told every variant of an experiment that does not run. Those get the control's parameters. */
  forced(variant) {
    return this.#answer(this.#split ? this.known(String(variant)) : String(variant), "override");
  }

  evaluate(visit) {
    const unit = this.unitOf(visit);
    if (this.#overrides.has(unit)) return this.forced(this.#overrides.get(unit));
    if (IDLE.includes(this.state)) return this.fallback(this.state);
    if (unit === null && this.#split) return this.fallback("no_unit");
    if (!this.#targets(visit)) return this.fallback("not_targeted");
    if (this.#split) return this.serve(unit, visit);
    const held = this.heldBack(visit);
    return held ? this.fallback(held) : this.#answer(this.#winner, "shipped");
  }

  serve(unit, visit) {
    const { needsStore, requests } = this.#split;
    const { sticky } = visit;
    if (needsStore && !sticky) return this.fallback("no_sticky_store");
    const stored = sticky?.get(unit, this.run);
    const isKept = this.#variants.has(stored);
    const refusal = isKept ? null : (this.heldBack(visit) ?? this.turnedAway(unit, unit, sticky));
    if (refusal) return this.fallback(refusal);
    const variant = isKept ? stored : this.variantOf(unit);
    const answer = this.enrolment(variant, isKept ? "sticky" : "assigned");
    if (!answer.enrolled) return answer;
    if (!isKept) sticky?.set(unit, this.run, variant);
    if (requests < BUCKETS && Math.random() * BUCKETS >= requests) return this.fallback("requests");
    visit.expose?.(this, answer, unit, visit.attributes);
    return answer;
  }

  enrolment(variant, reason) {
    if (this.#variants.get(variant).aborted) return this.fallback("aborted");
    return this.#answer(variant, reason, { enrolled: true, warmUp: this.#split.warmUp });
  }

  variantOf(unit) {
    const bucket = this.#split.bucketOf(unit);
    return this.#split.variants.find(({ end }) => bucket < end).name;
  }

  /** `entrant` is the unit, or the group with which it enters. */
  turnedAway(entrant, unit, sticky) {
    if (this.layer && !(this.layer.admits(entrant) && this.#isFree(unit, sticky))) return "layer";
    return this.#split.traffic && !this.#split.traffic.admits(entrant) ? "traffic" : null;
  }

  /** After sign-in, a visitor's new id may fall in this part of the layer while the store keeps it in another. */
  #isFree(unit, sticky) {
    return !this.neighbours.some((other) => sticky?.get(unit, other.run));
  }

  /** Gives an account the variant that it had before sign-in, unless it has a place already. */
  carry(anonymous, account, sticky) {
    const variant = this.unitAttribute === USER && sticky.get(anonymous, this.run);
    if (variant && !sticky.get(account, this.run) && this.#isFree(account, sticky))
      sticky.set(account, this.run, variant);
  }
}
