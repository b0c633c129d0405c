// Results as elements. Texts and labels are only ever set as text, never as markup.

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const HUES = { PER: 45, LOC: 150, ORG: 215, MISC: 280, EMAIL: 340, PHONE: 15 };

function mark(text, label) {
  const made = element("mark", {}, text);
  const sum = [...label].reduce((total, letter) => 31 * total + letter.codePointAt(0), 0);
  made.style.setProperty("--hue", Object.hasOwn(HUES, label) ? HUES[label] : sum % 360);
  return made;
}

function entities(found, text) {
  const parts = [];
  let done = 0;
  for (const { label, score, start, end } of found) {
    const marked = mark(text.slice(start, end), label);
    marked.dataset.label = label;
    marked.title = `${label}, ${percent(score)}`;
    parts.push(text.slice(done, start), marked);
    done = end;
  }
  return [...parts, text.slice(done)];
}

function redacted({ text, mapping }) {
  return text
    .split(/(\[[^[\]]+_\d+\])/)
    .map((part) =>
      Object.hasOwn(mapping, part) ? mark(part, part.replace(/^\[|_\d+\]$/g, "")) : part,
    );
}

function percent(share) {
  if (share > 0.999) return "> 99.9%";
  return share < 0.001 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`;
}

function labels({ scores, value, outOfScope }) {
  const best = Object.entries(scores)
    .sort(([, a], [, b]) => b - a)
    .slice(0, 5);
  const rows = best.map(([label, score]) => {
    const cells =
      value === null
        ? [
            element("progress", { value: score, ariaHidden: "true" }),
            element("span", {}, percent(score)),
          ]
        : [element("span", {}, score.toFixed(3))];
    return element("div", {}, element("span", {}, label), ...cells);
  });
  const doubt = "This text is unlike those that the model learned from.";
  return outOfScope ? [...rows, element("p", { className: "hint" }, doubt)] : rows;
}

function vector(values) {
  const first = Array.from(values.slice(0, 8), (value) => value.toFixed(3));
  return [`${values.length} numbers: ${first.join(", ")}${values.length > 8 ? ", …" : ""}`];
}

export const results = { entities, redacted, labels, vector };

export function loading(name, { loaded, total }) {
  const megabytes = (bytes) => (bytes / 1e6).toFixed(0);
  const bar = element("progress", { ariaLabel: name, ...(total && { max: total, value: loaded }) });
  const done = `${megabytes(loaded)}${total ? ` of ${megabytes(total)}` : ""} MB`;
  return [element("span", {}, `Loading ${name}`), bar, element("span", {}, done)];
}

export function model({ name, info }) {
  const facts = [info.source, `${info.layers} layers`, info.precision].filter(Boolean);
  return element("li", {}, name, element("small", {}, facts.join(" · ")));
}
