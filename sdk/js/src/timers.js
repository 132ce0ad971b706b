const LONGEST_TIMER = 2 ** 31 - 1; // a longer one would fire at once

/** A timer that does not keep Node alive. */
export function later(callback, delay) {
  const timer = setTimeout(callback, Math.min(delay, LONGEST_TIMER));
  timer.unref?.();
  return timer;
}

/** Promises that wait for a condition. While one waits, Node stays alive. */
export class Waiters {
  #checks = new Set();

  get size() {
    return this.#checks.size;
  }

  /** Whether the condition held in time. It is tested now, and at each `wake`. */
  until(condition, timeout) {
    return new Promise((resolve) => {
      const end = (held) => {
        clearTimeout(timer);
        this.#checks.delete(check);
        resolve(held);
      };
      const check = () => condition() && end(true);
      const timer = setTimeout(() => end(false), typeof timeout === "number" ? Math.min(timeout, LONGEST_TIMER) : 0);
      this.#checks.add(check);
      check();
    });
  }

  wake() {
    for (const check of this.#checks) check();
  }
}
