/// <reference lib="esnext.disposable" preserve="true" />
import { type Abortable, type Channel, closedError, type Result } from "./channel.js";
import { asOptions, asText } from "./checks.js";
import { Method, type Reader, type Request } from "./messages.js";

// A redactor that is dropped unclosed would keep its names for as long as its model is open.
const dropped = new FinalizationRegistry<() => void>((free) => free());

function freeing(channel: Channel<boolean>, redactor: bigint): () => void {
  return () => {
    if (!channel.isOpen) return;
    const done = channel.run(() => ({ method: Method.closeRedactor, redactor, read: () => {} }));
    done?.catch(() => {}); // the model was closed first, which freed it too
  };
}

/** One conversation. The same name gets the same placeholder in every text. */
export class RedactorOn<InWorker extends boolean> {
  readonly #channel: Channel<InWorker>;
  #handle: bigint | undefined;

  /** @internal */
  constructor(channel: Channel<InWorker>, handle: bigint) {
    this.#channel = channel;
    this.#handle = handle;
    dropped.register(this, freeing(channel, handle), this);
  }

  redact(text: string, options?: object & Abortable<InWorker>): Result<InWorker, string> {
    return this.#run(
      () => ({ method: Method.hide, texts: [asText(text)], options: asOptions(options) }),
      (reader) => reader.text(),
    );
  }

  /** Puts back what the placeholders in a reply hide, even if their case or brackets changed. */
  restore(text: string): Result<InWorker, string> {
    return this.#run(
      () => ({ method: Method.restore, texts: [asText(text)] }),
      (reader) => reader.text(),
    );
  }

  /** Each placeholder's value, ready for JSON. Keep it as secret as the texts. */
  get mapping(): Result<InWorker, Record<string, string>> {
    return this.#run(
      () => ({ method: Method.mapping }),
      (reader) => Object.fromEntries(reader.list(() => [reader.text(), reader.text()])),
    );
  }

  close(): void {
    if (this.#handle === undefined) return;
    dropped.unregister(this);
    freeing(this.#channel, this.#handle)();
    this.#handle = undefined;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #run<T>(make: () => Request, read: (reader: Reader) => T): Result<InWorker, T> {
    return this.#channel.run(() => {
      const request = make();
      if (this.#handle === undefined) throw closedError("redactor");
      return { ...request, redactor: this.#handle, read };
    });
  }
}
