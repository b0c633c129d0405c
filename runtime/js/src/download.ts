import { EdgeBertError, type LoadOptions, type Source } from "./types.js";

const MOST_RESERVED = 2 ** 30; // on a server's word, before the bytes have come

export async function fetchBytes(url: URL): Promise<ArrayBuffer> {
  return explained((await respond(url)).arrayBuffer(), url.href);
}

async function respond(url: string | URL, signal?: AbortSignal): Promise<Response> {
  return checked(await explained(fetch(url, { signal: signal ?? null }), String(url), signal));
}

function checked(response: Response): Response {
  if (response.ok) return response;
  const cause = `the server answered ${response.status}`;
  throw new EdgeBertError("FILE_ERROR", `${nameOf(response.url)} cannot be fetched: ${cause}.`);
}

// A URL's query and its user may be secrets.
function nameOf(url: string): string {
  return (
    url
      .replace(/[?#].*/s, "")
      .replace(/\/\/[^/]*@/, "//")
      .slice(0, 300) || "The model"
  );
}

async function explained<T>(step: Promise<T>, url: string, signal?: AbortSignal): Promise<T> {
  try {
    return await step;
  } catch (cause) {
    signal?.throwIfAborted();
    const wayOut = "Check the address and the connection. Another site must allow it, by CORS.";
    throw new EdgeBertError("FILE_ERROR", `${nameOf(url)} cannot be fetched. ${wayOut}`, { cause });
  }
}

async function readBody(
  response: Response,
  { signal, onProgress }: LoadOptions,
): Promise<Uint8Array> {
  // The length of a compressed response is not the file's.
  const length = response.headers.has("content-encoding")
    ? 0
    : Number(response.headers.get("content-length"));
  const reader = response.body?.getReader();
  const stop = () => reader?.cancel().catch(() => {});
  let bytes = new Uint8Array(Math.min(length || 0, MOST_RESERVED));
  let loaded = 0;
  signal?.addEventListener("abort", stop);
  try {
    while (reader) {
      onProgress?.({ loaded, total: length && loaded <= length ? length : null });
      const { value } = await explained(reader.read(), response.url, signal);
      signal?.throwIfAborted();
      if (!value) break;
      if (loaded + value.length > bytes.length) {
        const larger = new Uint8Array(2 * loaded + value.length);
        larger.set(bytes);
        bytes = larger;
      }
      bytes.set(value, loaded);
      loaded += value.length;
    }
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
  return bytes.subarray(0, loaded);
}

export function isBytes(source: Source): source is ArrayBuffer | ArrayBufferView {
  return (
    ArrayBuffer.isView(source) || Object.prototype.toString.call(source) === "[object ArrayBuffer]"
  );
}

async function responseFor(source: unknown, signal?: AbortSignal): Promise<Response> {
  if (typeof source === "string" || source instanceof URL) return respond(source, signal);
  if (source instanceof Response) return checked(source);
  if (!(source instanceof Blob))
    throw new TypeError("Give load a URL, a path in Node, or the file's bytes.");
  return new Response(source, { headers: { "content-length": String(source.size) } });
}

export async function download(source: Source, options: LoadOptions): Promise<Uint8Array> {
  options.signal?.throwIfAborted();
  let bytes: Uint8Array;
  if (!isBytes(source)) {
    bytes = await readBody(await responseFor(source, options.signal), options);
  } else if (ArrayBuffer.isView(source)) {
    bytes = new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  } else {
    bytes = new Uint8Array(source);
  }
  options.onProgress?.({ loaded: bytes.length, total: bytes.length });
  return bytes;
}
