// SHA-256 (FIPS 180-4). Web Crypto is asynchronous, and an assignment cannot wait.

const PRIMES = [];
for (let n = 2; PRIMES.length < 64; n++) if (PRIMES.every((prime) => n % prime)) PRIMES.push(n);

// The first 32 bits of a root's fraction. None is near enough to a boundary for an engine's rounding to matter.
const fractionBits = (root) => (root % 1) * 2 ** 32;
const INITIAL = Int32Array.from(PRIMES.slice(0, 8), (prime) => fractionBits(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(PRIMES, (prime) => fractionBits(Math.cbrt(prime)));

const encoder = new TextEncoder();
const words = new Int32Array(64);
const state = new Int32Array(8);
let message = new Uint8Array(256);

const turned = (word, bits) => (word >>> bits) | (word << (32 - bits));

/** The digest of the text's UTF-8, as eight signed words. The next call overwrites them. */
export function sha256(text) {
  if (message.length < 3 * text.length + 72) message = new Uint8Array(3 * text.length + 72);
  const length = encoder.encodeInto(text, message).written;
  const end = (length + 72) & ~63;
  message.fill(0, length, end)[length] = 0x80;
  for (let at = end - 1, bits = 8 * length; bits; bits >>>= 8) message[at--] = bits;
  state.set(INITIAL);
  for (let start = 0; start < end; start += 64) absorb(start);
  return state;
}

function absorb(start) {
  for (let i = 0, at = start; i < 16; i++, at += 4) {
    words[i] = (message[at] << 24) | (message[at + 1] << 16) | (message[at + 2] << 8) | message[at + 3];
  }
  for (let i = 16; i < 64; i++) {
    const early = words[i - 15],
      late = words[i - 2];
    const mixed =
      (turned(early, 7) ^ turned(early, 18) ^ (early >>> 3)) + (turned(late, 17) ^ turned(late, 19) ^ (late >>> 10));
    words[i] = words[i - 16] + words[i - 7] + mixed;
  }
  let [a, b, c, d, e, f, g, h] = state;
  for (let i = 0; i < 64; i++) {
    const first = h + (turned(e, 6) ^ turned(e, 11) ^ turned(e, 25)) + ((e & f) ^ (~e & g)) + ROUNDS[i] + words[i];
    const second = (turned(a, 2) ^ turned(a, 13) ^ turned(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    h = g;
    g = f;
    f = e;
    e = (d + first) | 0;
    d = c;
    c = b;
    b = a;
    a = (first + second) | 0;
  }
  [a, b, c, d, e, f, g, h].forEach((word, i) => (state[i] += word));
}
