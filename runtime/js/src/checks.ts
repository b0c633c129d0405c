// Untyped code can pass anything, and the text "undefined" would get an answer like any other.

function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

export function asText(value: unknown): string {
  if (typeof value === "string") return value;
  const hint = Array.isArray(value) ? " For a list, use the batch form." : "";
  throw new TypeError(`A text must be a string, not ${kindOf(value)}.${hint}`);
}

export function asPair(value: unknown): string | null {
  return value == null ? null : asText(value);
}

/** A copy, since the caller may change the array before a worker answers. */
export function asTexts<T>(values: unknown, check: (value: unknown) => T): T[] {
  if (Array.isArray(values)) return Array.from(values, (value) => check(value));
  throw new TypeError(`Texts must be an array of strings, not ${kindOf(values)}.`);
}

/** A copy. Without this, `redact(text, "PER")` or `tag(text, 0.9)` could pass as having none. */
export function asOptions<T extends object>(value: T | undefined): Partial<T> {
  if (value == null || kindOf(value) === "Object") return { ...value };
  throw new TypeError(`Options must be an object, not ${kindOf(value)}.`);
}

export function asMapping(value: unknown): Record<string, unknown> {
  if (kindOf(value) === "Object") return value as Record<string, unknown>;
  throw new TypeError(`A mapping must be a redactor's plain object, not ${kindOf(value)}.`);
}
