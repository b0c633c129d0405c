// What a worker does with each call.
import { type Bytes, failure, type Library, type Reply } from "./messages.js";
import { EdgeBertError } from "./types.js";

export interface Order {
  request: Bytes;
  file?: Uint8Array | undefined;
  /** Of the flag that is raised if the call is aborted. */
  token?: unknown;
}

/** `watch` gives the function that tells whether a call was aborted. */
export function serve(
  library: Promise<Library>,
  watch: (token: unknown) => (() => boolean) | undefined,
  send: (reply: Reply, transfer: ArrayBuffer[]) => void,
): (order: Order) => Promise<void> {
  library.catch(() => {}); // the first call reports it
  return async ({ request, file, token }) => {
    let reply: Reply;
    try {
      reply = (await library)(request, file, watch(token));
    } catch (error) {
      const isOurs = error instanceof EdgeBertError;
      reply = isOurs ? failure(error.code, error.message) : failure("DEVICE_ERROR", String(error));
    }
    send(reply, [reply.bytes.buffer]);
  };
}
