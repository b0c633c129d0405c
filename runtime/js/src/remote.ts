// A library in a worker, as the page sees it. It sends one call at a time, so an aborted one that
// is still waiting never starts.
import { type Abortable, type Call, type Channel, closedError } from "./channel.js";
import { isBytes } from "./download.js";
import { encode, Reader, type Reply } from "./messages.js";
import { type ModelOn, open } from "./model.js";
import type { Order } from "./serve.js";
import { EdgeBertError, type LoadOptions, type Source } from "./types.js";

/** Something that a busy worker can see change. `raise` also frees it. */
export interface Flag {
  token: unknown;
  raise(): void;
}

export interface Thread {
  post(order: Order, transfer: ArrayBuffer[]): void;
  newFlag(): Flag;
  terminate(): void;
}

/** Gives a thread whose replies, and whose end, go to those two. */
export type Start = (onReply: (reply: Reply) => void, onCrash: (cause: unknown) => void) => Thread;

class RemoteChannel implements Channel<true> {
  readonly #thread: Thread;
  #queue: Promise<unknown> = Promise.resolve();
  #running: { resolve(reply: Reply): void; reject(error: unknown): void } | undefined;
  #end: EdgeBertError | undefined;

  constructor(start: Start) {
    const message =
      "The worker did not start, or has crashed. The server must send its script, and a content security policy must allow it.";
    this.#thread = start(
      (reply) => this.#running?.resolve(reply),
      (cause) => this.#stop(new EdgeBertError("DEVICE_ERROR", message, { cause })),
    );
  }

  get isOpen(): boolean {
    return !this.#end;
  }

  run<T>(make: () => Call<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const call = make();
      const { signal, ...options } = (call.options ?? {}) as Abortable<true>;
      signal?.throwIfAborted();
      const order = { request: encode({ ...call, options }), file: call.file };
      const abort = () => reject(signal?.reason);
      signal?.addEventListener("abort", abort);
      this.#queue = this.#queue
        .then(() => this.#send(order, signal))
        .then((reply) => resolve(call.read(new Reader(reply))))
        .catch(reject)
        .finally(() => signal?.removeEventListener("abort", abort));
    });
  }

  close(): void {
    this.#stop(closedError("model"));
  }

  async #send(order: Order, signal?: AbortSignal): Promise<Reply> {
    signal?.throwIfAborted();
    if (this.#end) throw this.#end;
    const flag = signal && this.#thread.newFlag();
    const raise = () => flag?.raise();
    signal?.addEventListener("abort", raise);
    try {
      return await new Promise((resolve, reject) => {
        this.#running = { resolve, reject };
        const moved = order.file ? [order.file.buffer as ArrayBuffer] : [];
        this.#thread.post({ ...order, token: flag?.token }, [order.request.buffer, ...moved]);
      });
    } finally {
      this.#running = undefined;
      signal?.removeEventListener("abort", raise);
      raise();
    }
  }

  #stop(reason: EdgeBertError): void {
    this.#end ??= reason;
    this.#running?.reject(this.#end);
    this.#thread.terminate();
  }
}

/** The worker starts while `read` gets the file. */
export async function loadInWorker(
  start: Start,
  read: (source: Source, options: LoadOptions) => Promise<string | Uint8Array>,
  source: Source,
  options: LoadOptions,
): Promise<ModelOn<true>> {
  const { onProgress, ...rest } = options;
  const channel = new RemoteChannel(start);
  try {
    const file = await read(source, options);
    // The worker takes the bytes away, so the caller's own are copied.
    return await open(
      channel,
      typeof file !== "string" && isBytes(source) ? file.slice() : file,
      rest,
    );
  } catch (error) {
    channel.close();
    throw error;
  }
}
