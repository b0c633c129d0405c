import * as views from "./views.js";

const MOST_CHARACTERS = 20_000;
const $ = (id) => document.getElementById(id);
const worker = new Worker(new URL("models.js", import.meta.url), { type: "module" });
const opened = {}; // by task
// Placeholders that were copied keep their meaning, or a reply would restore to the wrong names.
let copied = {};
let redaction;

function ask(name, argument, onProgress) {
  const { port1, port2 } = new MessageChannel();
  worker.postMessage({ name, argument }, [port2]);
  return new Promise((resolve, reject) => {
    port1.onmessage = ({ data }) => {
      if (data.progress) return onProgress(data.progress);
      port1.close();
      return data.error ? reject(new Error(data.error)) : resolve(data.value);
    };
  });
}

function complain(message) {
  $("errors").append(views.element("p", {}, message));
}

function show(results, text) {
  for (const [name, view] of Object.entries(views.results)) {
    const { value, error, milliseconds } = (text.trim() && results[name]) || {};
    $(name).replaceChildren(...(value ? view(value, text) : [error ?? ""]));
    $(`${name}-time`).textContent = value ? `${Math.ceil(milliseconds)} ms` : "";
  }
  redaction = text.trim() ? results.redacted?.value : undefined;
  $("copy").disabled = !redaction;
  $("copy").textContent = "Copy";
}

async function restore() {
  $("restored").textContent = await ask("restore", $("reply").value).catch(
    (error) => error.message,
  );
}

// One text is analysed at a time. What is typed meanwhile waits, and only its last version runs.
let isBusy = false;
let isStale = false;

async function analyse() {
  isStale = true;
  if (isBusy) return;
  isBusy = true;
  document.querySelector("main").ariaBusy = "true";
  while (isStale) {
    isStale = false;
    const isTooLong = $("text").value.length > MOST_CHARACTERS;
    const text = isTooLong ? "" : $("text").value;
    const limit = `This page reads up to ${MOST_CHARACTERS.toLocaleString("en")} characters.`;
    $("status").textContent = isTooLong ? limit : text.length > 1000 ? "Reading…" : "";
    const results = await ask("analyse", { text, mapping: copied }).catch((error) =>
      complain(error.message),
    );
    if (!isTooLong) $("status").textContent = "";
    show(results ?? {}, text);
    await restore();
  }
  isBusy = false;
  document.querySelector("main").ariaBusy = "false";
}

async function open(source, name) {
  const row = views.element("li", {}, ...views.loading(name, { loaded: 0, total: null }));
  $("loading").append(row);
  try {
    const info = await ask("open", source, (progress) =>
      row.replaceChildren(...views.loading(name, progress)),
    );
    opened[info.task] = { name, info };
    $("models").replaceChildren(...Object.values(opened).map(views.model));
    $("vector-section").hidden = !opened.embedding;
    if (info.task === "classification" && source instanceof File)
      $("labels-title").textContent = "Labels";
    analyse();
  } catch (error) {
    complain(`${name}: ${error.message}`);
  } finally {
    row.remove();
  }
}

function openFiles(files) {
  $("errors").replaceChildren();
  for (const file of files) open(file, file.name);
}

function keepPlaceholders() {
  copied = redaction?.mapping ?? copied;
  if (isBusy) analyse(); // the text that is running has not heard of them
}

async function copy() {
  keepPlaceholders();
  try {
    await navigator.clipboard.writeText(redaction.text);
    $("copy").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren($("redacted"));
    $("copy").textContent = "Selected: copy it";
  }
}

worker.addEventListener("error", () => {
  $("loading").replaceChildren();
  complain("The page's scripts did not load. In a checkout, run `make demo-web`.");
});
$("text").addEventListener("input", analyse);
$("reply").addEventListener("input", restore);
$("copy").addEventListener("click", copy);
addEventListener("copy", () => {
  if (getSelection().containsNode($("redacted"), true)) keepPlaceholders();
});
$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  openFiles([...target.files]);
  target.value = ""; // so that the same file can be chosen again
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") openFiles([...event.dataTransfer.files]);
  });
}

for (const name of ["ner.ebert", "sentiment.ebert"]) open(name, name);
