// For the installed package. EDGEBERT_CASES is the folder that tests/packages/reference.py wrote.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { EdgeBertError, load } from "edgebert";
import { load as loadInWorker } from "edgebert/worker";
import { checkCases } from "./cases.js";

const at = (name) => join(process.env.EDGEBERT_CASES, name);
const TAGGER = at("tagger.ebert");
const TEXT = "Mail Ada at ada@example.org.";
const expected = (await load(TAGGER)).redact(TEXT);

test("a worker gives the reference answers", async () => {
  const cases = JSON.parse(readFileSync(at("cases.json"), "utf8"));
  await checkCases(
    cases.filter(({ tolerance }) => tolerance < 1e-3),
    (name) => loadInWorker(at(name)),
  );
});

for (const [where, open] of Object.entries({ here: load, "in a worker": loadInWorker })) {
  test(`every kind of source opens ${where}, and is not needed afterwards`, async () => {
    const bytes = readFileSync(TAGGER);
    const shifted = Uint8Array.of(0, ...bytes).subarray(1);
    const url = pathToFileURL(TAGGER);
    const { buffer } = Uint8Array.from(bytes);
    for (const source of [url, url.href, new Blob([bytes]), new Response(bytes), buffer, shifted]) {
      const reports = [];
      const model = await open(source, { threads: 1, onProgress: (one) => reports.push(one) });
      if (source === shifted) assert.equal(shifted.fill(0).length, bytes.length);
      assert.equal(await model.redact(TEXT), expected);
      assert.deepEqual(reports.at(-1), { loaded: bytes.length, total: bytes.length });
      model.close();
    }
    await assert.rejects(open(undefined), /Give load a URL/);
    await assert.rejects(open(TAGGER, { threads: 1.5 }), /threads must be a whole number/);
    await assert.rejects(open(TAGGER, { threshold: 0.5 }), /no option threshold/);
    await assert.rejects(open(TAGGER, { signal: AbortSignal.abort() }), { name: "AbortError" });
  });

  test(`mistakes are refused ${where}, and the model goes on`, async () => {
    const model = await open(TAGGER);
    const mistakes = [
      [() => model.redact(), /must be a string, not Undefined/],
      [() => model.redact([TEXT]), /use the batch form/],
      [() => model.tagBatch(TEXT), /must be an array/],
      [() => model.tagBatch(Array(2)), /not Undefined/],
      [() => model.redact(TEXT, { label: ["PER"] }), /no option label/],
      [() => model.redact(TEXT, { labels: "PER" }), /labels must be a list of strings/],
      [() => model.redact(TEXT, { threshold: "0.5" }), /threshold must be a number/],
      [() => model.redact(TEXT, { threshold: Number.NaN }), /threshold must be a probability/],
      [() => model.redact(TEXT, ["PER"]), /Options must be an object/],
      [() => model.tag(TEXT, 0.5), /Options must be an object/],
      [() => model.tag(TEXT, { labels: ["PER"] }), /labels does not apply/],
      [() => model.redactor({ mapping: new Map() }), /plain object, not Map/],
      [() => model.classify(TEXT), EdgeBertError],
    ];
    for (const [call, message] of mistakes) await assert.rejects(async () => call(), message);
    assert.equal(await model.redact(TEXT, { labels: undefined, threshold: null }), expected);
    model.close();
  });

  test(`what is closed ${where} says so`, async () => {
    const model = await open(TAGGER);
    const [first, second] = [await model.redactor(), await model.redactor()];
    first.close();
    first.close();
    await assert.rejects(async () => first.redact(TEXT), /The redactor is closed/);
    assert.match(await second.redact(TEXT), /\[EMAIL_1\]/);
    model[Symbol.dispose]();
    await assert.rejects(async () => second.mapping, { code: "CLOSED" });
    await assert.rejects(async () => model.tag(TEXT), /The model is closed/);
    second.close();
    model.close();
  });
}

test("a lone surrogate moves no offset", async () => {
  const [found] = (await load(TAGGER)).redactions(["\ud83d ada@example.org"], {
    labels: ["EMAIL"],
  });
  assert.deepEqual(
    found.map(({ text, start }) => [text, start]),
    [["ada@example.org", 2]],
  );
});

test("a download reports its progress, and its failures name no secret", async (t) => {
  const bytes = readFileSync(TAGGER);
  const server = createServer(({ url }, response) => {
    if (url === "/plain") return response.end(bytes);
    if (url === "/gzip") return response.setHeader("content-encoding", "gzip").end(gzipSync(bytes));
    if (url.startsWith("/absent")) return response.writeHead(404).end();
    response.writeHead(200, { "content-length": bytes.length }).write(bytes.subarray(0, 99));
    if (url === "/cut") response.socket.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const site = `http://127.0.0.1:${server.address().port}`;
  for (const [path, total] of [
    ["plain", bytes.length],
    ["gzip", null],
  ]) {
    const reports = [];
    const model = await load(`${site}/${path}`, { onProgress: (one) => reports.push(one) });
    assert.deepEqual([reports[0], model.redact(TEXT)], [{ loaded: 0, total }, expected]);
  }
  await assert.rejects(load(`${site}/absent?token=1`), /absent cannot be fetched: .* 404/);
  await assert.rejects(load(`${site}/cut`), { code: "FILE_ERROR" });
  const stopping = new AbortController();
  const onProgress = ({ loaded }) => loaded && setTimeout(() => stopping.abort());
  await assert.rejects(load(`${site}/stalls`, { signal: stopping.signal, onProgress }), {
    name: "AbortError",
  });
});

test("an abort ends a running call, and a waiting one never starts", async () => {
  const model = await loadInWorker(TAGGER);
  const redactor = await model.redactor();
  const stopping = new AbortController();
  const { signal } = stopping;
  const calls = [TEXT.repeat(100_000), TEXT].map((text) => redactor.redact(text, { signal }));
  setImmediate(() => stopping.abort());
  await Promise.all(calls.map((call) => assert.rejects(call, { name: "AbortError" })));
  assert.deepEqual(await redactor.mapping, {}); // either would have left placeholders
  const here = await load(TAGGER);
  assert.throws(() => here.tag(TEXT, { signal }), /edgebert\/worker/);
  model.close();
});

test("no worker keeps the process alive: not an idle one, nor one that was closed at work", () => {
  const script = `
    import { load } from "edgebert/worker";
    const [idle, busy] = [await load(process.argv[1]), await load(process.argv[1])];
    const call = busy.embedBatch(Array(1000).fill("a b c d e f g h ".repeat(400)));
    setImmediate(() => busy.close());
    console.log(await call.catch((error) => error.code), (await idle.embed("a")).truncated);`;
  const flags = process.execArgv.filter((flag) => flag === "--no-addons");
  const printed = execFileSync(process.execPath, [
    ...flags,
    "--input-type=module",
    "-e",
    script,
    at("int8-7.ebert"),
  ]);
  assert.equal(String(printed).trim(), "CLOSED false");
});

test("dropped redactors and models are collected without harm to the others", async () => {
  const model = await load(TAGGER);
  const kept = model.redactor();
  const safe = kept.redact(TEXT);
  for (let round = 0; round < 5; round++) {
    for (const owner of [model, await load(TAGGER, { threads: 2 })]) owner.redactor().redact(TEXT);
    globalThis.gc();
    await new Promise((resolve) => setTimeout(resolve));
  }
  assert.equal(kept.restore(safe), TEXT);
});
