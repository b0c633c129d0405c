// The native library where the package has one for this system, and otherwise WebAssembly.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { Library } from "../messages.js";
import { wasmLibrary } from "../wasm.js";

/** See runtime/js/native/addon.c. */
interface Addon {
  bridge(): object;
  call(bridge: object, ...given: Parameters<Library>): { status: number; buffer: ArrayBuffer };
}

function loadAddon(): Addon | undefined {
  try {
    return createRequire(import.meta.url)(`./${process.platform}-${process.arch}.node`);
  } catch {
    return undefined;
  }
}

export const addon = loadAddon();

export async function nodeLibrary(): Promise<Library> {
  if (!addon) return wasmLibrary(readFile);
  const bridge = addon.bridge();
  return (request, file, cancelled) => {
    const { status, buffer } = addon.call(bridge, request, file, cancelled);
    return { status, bytes: new Uint8Array(buffer) };
  };
}
