import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { download } from "../download.js";
import { EdgeBertError, type LoadOptions, type Source } from "../types.js";
import { addon } from "./library.js";

function pathOf(source: Source): string | undefined {
  if (typeof source !== "string" && !(source instanceof URL)) return undefined;
  if (/^file:/i.test(String(source))) return fileURLToPath(source);
  const isUrl = source instanceof URL || /^(https?|blob|data):/i.test(source);
  return isUrl ? undefined : resolve(source);
}

/** A path for the native library to read, which takes half the memory, or else the bytes. */
export async function locate(source: Source, options: LoadOptions): Promise<string | Uint8Array> {
  const path = pathOf(source);
  if (path === undefined) return download(source, options);
  // Only Electron's own `fs` can read inside its archives.
  const isDirect = addon && !/\.asar[\\/]/.test(path);
  const [file, size] = await (isDirect
    ? stat(path).then((found) => [path, found.size] as const)
    : readFile(path).then((bytes) => [bytes, bytes.length] as const)
  ).catch((cause) => {
    const wayOut = "Give a file made by `edgebert convert SOURCE -o FILE`.";
    throw new EdgeBertError("FILE_ERROR", `${path} cannot be opened (${cause.code}). ${wayOut}`, {
      cause,
    });
  });
  options.onProgress?.({ loaded: size, total: size });
  return file;
}
