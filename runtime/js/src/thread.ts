// The worker's script, in a browser.
import { fetchBytes } from "./download.js";
import { serve } from "./serve.js";
import { wasmLibrary } from "./wasm.js";

const MILLISECONDS_BETWEEN_LOOKS = 100;

function canRead(url: string): boolean {
  try {
    const request = new XMLHttpRequest();
    request.open("GET", url, false);
    request.send();
    return request.status === 200;
  } catch {
    return false;
  }
}

// A busy worker gets no messages, and shared memory needs special headers. So the flag is a blob's
// URL, which the page revokes. If a security policy forbids reading blobs, the call runs to its end.
function watch(token: unknown): (() => boolean) | undefined {
  if (typeof token !== "string") return undefined;
  let next = performance.now() + MILLISECONDS_BETWEEN_LOOKS;
  return () => {
    if (performance.now() < next) return false;
    next = performance.now() + MILLISECONDS_BETWEEN_LOOKS;
    if (canRead(token)) return false;
    next = Infinity;
    const control = URL.createObjectURL(new Blob());
    const wasRevoked = canRead(control);
    URL.revokeObjectURL(control);
    return wasRevoked;
  };
}

const answer = serve(wasmLibrary(fetchBytes), watch, (reply, transfer) =>
  postMessage(reply, { transfer }),
);
addEventListener("message", (event) => answer(event.data));
