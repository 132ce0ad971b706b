// Targeting. Each operator is defined so that every language gives the same answer.

export const USER = "user_id"; // the attribute that stands for the id that the caller passed

const NUMBER = /^-?[0-9]+(\.[0-9]+)?$/;
const VERSION = /^v?([0-9]{1,15}(?:\.[0-9]{1,15})*)(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?$/;

/** Null for empty text and for fractions, which languages spell differently. */
export function asText(value) {
  const hasText = ["string", "boolean", "bigint"].includes(typeof value) || Number.isSafeInteger(value);
  return (hasText && String(value)) || null;
}

export function asNumber(value) {
  const number = typeof value === "bigint" || (typeof value === "string" && NUMBER.test(value)) ? Number(value) : value;
  return Number.isFinite(number) ? number : null;
}

/** A key that sorts as semantic versions do, with any number of parts: 2.1 is 2.1.0, and follows 2.1-beta. */
function asVersion(value) {
  const match = VERSION.exec(asText(value) ?? "");
  if (!match) return null;
  const numbers = match[1].split(".").map(Number);
  while (numbers.at(-1) === 0) numbers.pop();
  const labels = match[2]?.split(".") ?? [];
  return [
    numbers,
    !labels.length,
    labels.map((label) => (/^[0-9]{1,15}$/.test(label) ? [0, Number(label)] : [1, label])),
  ];
}

/** Below, at or above zero. Lists compare item by item, and then by length. */
function compared(one, other) {
  if (!Array.isArray(one)) return one < other ? -1 : Number(one > other);
  for (let i = 0; i < Math.min(one.length, other.length); i++) {
    const order = compared(one[i], other[i]);
    if (order) return order;
  }
  return one.length - other.length;
}

const onTexts = (matcher, wanted) => (operand) => {
  if (!Array.isArray(operand) || operand.some((each) => typeof each !== "string")) {
    throw new Error("this operator takes a list of texts");
  }
  const matches = matcher(operand);
  return (value) => {
    const texts = (Array.isArray(value) || value instanceof Set ? [...value] : [value]).map(asText).filter(Boolean);
    return texts.length > 0 && texts.some(matches) === wanted;
  };
};

const onOrder = (read, holds) => (operand) => {
  const bound = read(operand);
  if (bound === null) throw new Error(`${JSON.stringify(operand)} cannot be compared`);
  return (value) => {
    const found = read(value);
    return found !== null && holds(compared(found, bound));
  };
};

function oneOf(texts) {
  const known = new Set(texts);
  return (text) => known.has(text);
}

const byMethod = (method) => (parts) => (text) => parts.some((part) => text[method](part));

const ORDERS = {
  above: (order) => order > 0,
  at_least: (order) => order >= 0,
  below: (order) => order < 0,
  at_most: (order) => order <= 0,
};
const OPERATORS = new Map([
  ["in", onTexts(oneOf, true)],
  ["not_in", onTexts(oneOf, false)],
  ["starts_with", onTexts(byMethod("startsWith"), true)],
  ["ends_with", onTexts(byMethod("endsWith"), true)],
  ["contains", onTexts(byMethod("includes"), true)],
  ["not_contains", onTexts(byMethod("includes"), false)],
]);
for (const [name, holds] of Object.entries(ORDERS)) {
  OPERATORS.set(name, onOrder(asNumber, holds)).set(`version_${name}`, onOrder(asVersion, holds));
}

export const attributeOf = (name, { user, attributes }) => (name === USER ? user : attributes[name]);

/** Conditions that must all hold. An attribute that is missing, or of the wrong kind, meets none. */
export function targetingOf(conditions) {
  const tests = conditions.map(({ attribute, operator, value }) => {
    if (!OPERATORS.has(operator)) throw new Error(`the operator '${operator}' is unknown`);
    if (attribute === undefined) throw new Error("a condition has no attribute");
    const test = OPERATORS.get(operator)(value);
    return (visit) => test(attributeOf(attribute, visit));
  });
  return (visit) => tests.every((test) => test(visit));
}
