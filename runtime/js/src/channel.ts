// How a model reaches its library: on this thread, or through a worker.
import { encode, type Library, Method, Reader, type Request } from "./messages.js";
import { EdgeBertError } from "./types.js";

/** A worker's answer comes later. */
export type Result<InWorker extends boolean, T> = InWorker extends true ? Promise<T> : T;

/** Only a call in a worker can be aborted, since nothing else runs during any other. */
export type Abortable<InWorker extends boolean> = InWorker extends true
  ? { signal?: AbortSignal | undefined }
  : unknown;

export interface Call<T> extends Request {
  file?: Uint8Array | undefined;
  read(reader: Reader): T;
}

export interface Channel<InWorker extends boolean> {
  readonly isOpen: boolean;
  /** `make` is a function so that a worker's channel can turn its errors into a rejection. */
  run<T>(make: () => Call<T>): Result<InWorker, T>;
  close(): void;
}

export function closedError(what: string): EdgeBertError {
  return new EdgeBertError("CLOSED", `The ${what} is closed. Open another.`);
}

export class LocalChannel implements Channel<false> {
  #library: Library | undefined;

  constructor(library: Library) {
    this.#library = library;
  }

  get isOpen(): boolean {
    return this.#library !== undefined;
  }

  run<T>(make: () => Call<T>): T {
    const call = make();
    if ((call.options as Abortable<true> | undefined)?.signal) {
      throw new TypeError('This call cannot be aborted. Import load from "edgebert/worker".');
    }
    const request = encode(call);
    if (!this.#library) throw closedError("model");
    return call.read(new Reader(this.#library(request, call.file)));
  }

  close(): void {
    this.#library?.(encode({ method: Method.close }));
    this.#library = undefined;
  }
}
