// Checks the page's tokenizer, which needs no browser.
import assert from "node:assert/strict";
import { highlighter } from "../../src/viewer/page/highlight.js";

const styled = (lines, index, wanted) =>
  highlighter(lines)(index)
    .filter(([style]) => style === wanted)
    .map(([, text]) => text);

assert.deepEqual(styled(["const half = a / b / c, slash = /[/]/g;"], 0, "string"), ["/[/]/g"]);
assert.deepEqual(styled(["/* if", "else */ return map.delete(a) // new"], 1, "keyword"), ["return"]);
assert.deepEqual(styled(["`if", "${f({ key: a })} for` + b"], 1, "name"), ["a", "b"]);
assert.deepEqual(styled(["<p>don't</p>", "return"], 1, "keyword"), ["return"]);

const PIECES = [
  "`",
  "${",
  "{",
  "}",
  "/*",
  "*/",
  "//",
  "/",
  "\\",
  "'",
  '"',
  "[",
  "]",
  "$",
  "a",
  "1",
  " ",
  ".",
  "😀",
  "\u2028",
];
let seed = 1;
const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
const randomLine = () => Array.from({ length: below(12) }, () => PIECES[below(PIECES.length)]).join("");
const lines = Array.from({ length: 5000 }, randomLine);
const tokensOf = highlighter(lines);
for (let round = 0; round < 5000; round++) {
  const index = below(lines.length);
  assert.equal(
    tokensOf(index)
      .map(([, text]) => text)
      .join(""),
    lines[index],
  );
}
