// node predict.mjs MODEL: answer each line's JSON string, or list of tokens, with onnxruntime-web.
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";
import protobuf from "protobufjs";

ort.env.wasm.numThreads = 1;
const file = readFileSync(process.argv[2]), session = await ort.InferenceSession.create(file);
// onnxruntime-web does not show a model's metadata, so it is read from the file.
const schema = 'syntax = "proto3"; message Model { map<string, string> metadata = 14; }';
const { metadata } = protobuf.parse(schema).root.lookupType("Model").decode(file);
const { classes, alphabet, values } = JSON.parse(metadata.skrnn);
const letters = alphabet.counts.map((n, i) => alphabet.letters[i].repeat(n)).join("");
const apply = {
  lower: (s) => s.toLowerCase(),
  upper: (s) => s.toUpperCase(),
  normalize: (s, form) => s.normalize(form),
  translate: (s, table) => [...s].map((c) => table[c] ?? c).join(""),
  replace: (s, pattern, replacement) => s.replace(new RegExp(pattern, "g"), replacement),
};
const nested = (data, [n, width]) => n === undefined ? data[0] : !width ? [...data]
  : Array.from({ length: n }, (_, i) => [...data.slice(i * width, (i + 1) * width)]);

async function predict(given) {
  const isList = Array.isArray(given), tensors = {};
  const strings = { text: [isList ? " ".repeat(given.length) : given] };
  for (const { name, of, pattern, steps = [] } of values) {
    let found = strings[of], spans;
    if (pattern) {
      const text = [...found[0]], inLetters = text.map((c) => letters[c.codePointAt(0)]).join("");
      spans = [...inLetters.matchAll(pattern)].map((m) => [m.index, m.index + m[0].length]);
      found = spans.map(([start, end]) => text.slice(start, end).join(""));
    }
    for (const [step, ...rest] of steps) found = found.map((s) => apply[step](s, ...rest));
    strings[name] = found = name === "tokens" && isList ? given : found;
    if (!session.inputNames.includes(name)) continue;
    const rows = spans ?? found.map((s) => [-1, ...[...s].map((c) => c.codePointAt(0))]);
    tensors[name] = new ort.Tensor("int32", rows.flat(), spans && [spans.length, 2]);
  }
  const { spans, value, label, probabilities } = await session.run(tensors);
  if (spans) return { spans: nested(spans.data, spans.dims).map(([i, j, k]) => [i, j, classes[k]]) };
  if (value) return { value: nested(value.data, value.dims) };
  const labels = Array.from(label.data, (i) => classes[i]);
  return { label: nested(labels, label.dims), probabilities: [...probabilities.data] };
}

let rest = "";
const answer = async (line) => line && console.log(JSON.stringify(await predict(JSON.parse(line))));
for await (const chunk of process.stdin.setEncoding("utf8")) {
  const lines = (rest + chunk).split("\n");
  rest = lines.pop();
  for (const line of lines) await answer(line.trim());
}
await answer(rest.trim());
