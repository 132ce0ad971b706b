// Logs each exposure once.

/**
 * It keeps two generations, so memory is fixed and whoever keeps coming back is never forgotten.
 * A unit that is forgotten is logged again, which is harmless: an analysis reads its first exposure.
 */
export class ExposureFilter {
  #recent = new Set();
  #older = new Set();
  #generation;

  constructor(size) {
    this.#generation = Math.max(1, size / 2);
  }

  has(mark) {
    if (this.#older.has(mark)) this.add(mark);
    return this.#recent.has(mark) || this.#older.has(mark);
  }

  add(mark) {
    this.#recent.add(mark);
    if (this.#recent.size >= this.#generation) [this.#older, this.#recent] = [this.#recent, new Set()];
  }

  /** An exposure that was lost is logged at the unit's next visit. */
  forget(mark) {
    this.#recent.delete(mark);
    this.#older.delete(mark);
  }
}
