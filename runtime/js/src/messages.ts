// Requests to the C library, and its replies. runtime/native/bridge/bridge.h has their format.
import { EdgeBertError, type ErrorCode } from "./types.js";

export const Method = {
  open: 0,
  classify: 1,
  rerank: 2,
  embed: 3,
  tag: 4,
  redactions: 5,
  redact: 6,
  openRedactor: 7,
  hide: 8,
  restore: 9,
  mapping: 10,
  closeRedactor: 11,
  close: 12,
} as const;

export type Bytes = Uint8Array<ArrayBuffer>;
type Text = string | null;

export interface Request {
  method: (typeof Method)[keyof typeof Method];
  redactor?: bigint;
  texts?: readonly Text[];
  seconds?: readonly Text[];
  options?: object | undefined;
}

export interface Reply {
  status: number;
  bytes: Bytes;
}

/** One model's C library, native or in WebAssembly. `file` is what an `open` reads. */
export type Library = (request: Bytes, file?: Uint8Array, cancelled?: () => boolean) => Reply;

const CODES: readonly ErrorCode[] = ["FILE_ERROR", "INPUT_ERROR", "DEVICE_ERROR", "NO_MEMORY"];
const NO_TEXT = 0xffffffff;
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true }); // which keeps a leading U+FEFF

export function failure(code: ErrorCode, message: string): Reply {
  return { status: CODES.indexOf(code) + 1, bytes: encoder.encode(message) };
}

class Writer {
  #bytes = new Uint8Array(1024);
  #view = new DataView(this.#bytes.buffer);
  #size = 0;

  get bytes(): Bytes {
    return this.#bytes.subarray(0, this.#size);
  }

  /** Gives where the next `size` bytes start. */
  #take(size: number): number {
    if (this.#size + size > this.#bytes.length) {
      const larger = new Uint8Array(Math.max(this.#size + size, 2 * this.#size));
      larger.set(this.#bytes);
      this.#bytes = larger;
      this.#view = new DataView(larger.buffer);
    }
    this.#size += size;
    return this.#size - size;
  }

  count(value: number): void {
    const at = this.#take(4);
    this.#view.setUint32(at, value, true);
  }

  handle(value: bigint): void {
    const at = this.#take(8);
    this.#view.setBigUint64(at, value, true);
  }

  // A lone surrogate becomes U+FFFD, which is one UTF-16 unit too, so offsets hold.
  text(value: Text): void {
    const bytes = encoder.encode(value ?? "");
    this.count(value === null ? NO_TEXT : bytes.length);
    if (value === null) return;
    const at = this.#take(bytes.length + 1);
    this.#bytes.set(bytes, at);
  }

  texts(values: readonly Text[]): void {
    this.count(values.length);
    for (const value of values) this.text(value);
  }

  // The library knows each option's type, and refuses another.
  option(name: string, value: unknown): void {
    this.text(name);
    if (typeof value === "number") {
      this.count(0);
      const at = this.#take(8);
      this.#view.setFloat64(at, value, true);
    } else if (typeof value === "boolean") {
      this.count(1);
      this.count(Number(value));
    } else if (typeof value === "string") {
      this.count(2);
      this.text(value);
    } else if (Array.isArray(value) && value.every((item) => typeof item === "string")) {
      this.count(3);
      this.texts(value);
    } else {
      this.count(NO_TEXT);
    }
  }
}

export function encode({
  method,
  redactor = 0n,
  texts = [],
  seconds = [],
  options = {},
}: Request): Bytes {
  const writer = new Writer();
  const given = Object.entries(options).filter(([, value]) => value != null);
  writer.count(method);
  writer.handle(redactor);
  writer.texts(texts);
  writer.texts(seconds);
  writer.count(given.length);
  for (const [name, value] of given) writer.option(name, value);
  return writer.bytes;
}

export class Reader {
  readonly #bytes: Bytes;
  readonly #view: DataView;
  #at = 0;

  /** It throws the failure that a reply holds. */
  constructor({ status, bytes }: Reply) {
    if (status) throw new EdgeBertError(CODES[status - 1] ?? "CLOSED", decoder.decode(bytes));
    this.#bytes = bytes;
    this.#view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  #take(size: number): number {
    this.#at += size;
    return this.#at - size;
  }

  count(): number {
    return this.#view.getUint32(this.#take(4), true);
  }

  flag(): boolean {
    return this.count() !== 0;
  }

  real(): number {
    return this.#view.getFloat64(this.#take(8), true);
  }

  handle(): bigint {
    return this.#view.getBigUint64(this.#take(8), true);
  }

  text(): string {
    return decoder.decode(this.#bytes.subarray(this.#take(this.count()), this.#at));
  }

  floats(): Float32Array {
    return new Float32Array(this.#bytes.slice(this.#take(4 * this.count()), this.#at).buffer);
  }

  list<T>(item: () => T): T[] {
    return Array.from({ length: this.count() }, item);
  }
}
