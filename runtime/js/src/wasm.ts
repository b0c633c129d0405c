// The C library in WebAssembly. runtime/js/native/exports.c is its other side.
import { failure, type Library, type Reply } from "./messages.js";
import { EdgeBertError } from "./types.js";

interface Exports {
  memory: WebAssembly.Memory;
  allocate(size: number): number;
  call(request: number, size: number, fileSize: number, mayCancel: boolean): void;
}

// A module of one function that applies an instruction to copies of a vector.
function hasInstruction(operands: number, ...opcode: number[]): boolean {
  const body = [0, ...Array(operands).fill([0x20, 0]).flat(), 0xfd, ...opcode, 0x0b];
  const head = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0, 1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, 3, 2, 1, 0];
  return WebAssembly.validate(Uint8Array.of(...head, 10, body.length + 2, 1, body.length, ...body));
}

// Bundlers find these files by this exact form.
function moduleUrl(): URL {
  const [RELAXED_DOT_ADD, DOT] = [
    [0x93, 2],
    [0xba, 1],
  ] as const;
  if (typeof WebAssembly === "object") {
    if (hasInstruction(3, ...RELAXED_DOT_ADD)) return new URL("./relaxed.wasm", import.meta.url);
    if (hasInstruction(2, ...DOT)) return new URL("./plain.wasm", import.meta.url);
  }
  throw new EdgeBertError(
    "DEVICE_ERROR",
    "This browser has no WebAssembly SIMD, or has it turned off. Update it, or use another.",
  );
}

type Read = (url: URL) => Promise<BufferSource>;

async function compile(read: Read): Promise<WebAssembly.Module> {
  const url = moduleUrl();
  const bytes = await read(url);
  try {
    return await WebAssembly.compile(bytes);
  } catch (cause) {
    throw new EdgeBertError(
      "DEVICE_ERROR",
      `${url} cannot be run. The server must send that file itself, and a content security policy must allow 'wasm-unsafe-eval'.`,
      { cause },
    );
  }
}

let compiled: Promise<WebAssembly.Module> | undefined;

/** Each model gets an instance, since its memory can be given back only as a whole. */
export async function wasmLibrary(read: Read): Promise<Library> {
  compiled ??= compile(read).catch((error) => {
    compiled = undefined;
    throw error;
  });
  let current: {
    file?: Uint8Array | undefined;
    cancelled?: (() => boolean) | undefined;
    reply?: Reply;
  } = {};
  // Addresses come as signed numbers, and a view is lost whenever the memory grows.
  const at = (address: number, size: number) =>
    new Uint8Array(exported.memory.buffer, address >>> 0, size >>> 0);
  const env = {
    read(offset: number, size: number, to: number): void {
      at(to, size).set(current.file?.subarray(offset, offset + (size >>> 0)) ?? []);
    },
    cancelled: () => current.cancelled?.(),
    reply(status: number, bytes: number, size: number): void {
      current.reply = { status, bytes: at(bytes, size).slice() };
    },
  };
  const instance = await WebAssembly.instantiate(await compiled, { env });
  const exported = instance.exports as unknown as Exports;

  return (request, file, cancelled) => {
    const address = exported.allocate(request.length);
    if (!address) return failure("NO_MEMORY", "Memory ran out. Use fewer or shorter texts.");
    at(address, request.length).set(request);
    current = { file, cancelled };
    try {
      exported.call(address, request.length, file?.length ?? 0, cancelled !== undefined);
      return current.reply as Reply;
    } finally {
      current = {};
    }
  };
}
