// Colours JavaScript and TypeScript. It guesses where only a parser could know, and never changes the text.
/** @import { Token } from "./values.js" */

const KEYWORDS = new Set(
  `abstract as async await break case catch class const continue debugger declare default delete do else enum export
  extends false finally for from function if implements import in instanceof interface keyof let new null of private
  protected public readonly return satisfies static super switch this throw true try type typeof undefined var void
  while yield`.split(/\s+/),
);

/** Minified lines are cut here. */
const MAX_LINE_LENGTH = 2000;

const CODE = new RegExp(
  [
    /(?<comment>\/\/.*)/,
    /(?<opener>\/\*|`)/,
    /(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')/,
    /(?<regexp>(?=\/)(?<=(?:^|[=(,:[!&|?;]|=>|return)\s*)\/(?:\\.|\[(?:\\.|[^\]\\])*\]|[^/\\[])+\/[a-z]*)/,
    /(?<number>\d[\w.]*)/,
    /(?<name>#?[\p{ID_Start}_$][\p{ID_Continue}$]*)/u,
    /\s+|./,
  ]
    .map(({ source }) => source)
    .join("|"),
  "suy",
);
const COMMENT_REST = /.*?\*\/|.+/sy;
const TEMPLATE_REST = /(?:\\.?|\$(?!\{)|[^\\`$])*(?<end>`|\$\{)?/sy;

/** @param {string} name @param {string} line @param {number} start */
function styleOfName(name, line, start) {
  const isMember = line[start - 1] === "." && line[start - 2] !== ".";
  const following = line[start + name.length];
  if (!isMember && following === ":" && name !== "default" && /(?:^|[{,])\s*$/.test(line.slice(0, start))) return "key";
  if (!isMember && KEYWORDS.has(name)) return "keyword";
  if (following === "(") return isMember ? "call member" : "call";
  if (isMember) return "member";
  return /^[A-Z]/.test(name) ? "type" : "name";
}

/** @param {string} line @param {string[]} open The comments, templates and braces that are open, which it updates. */
function tokenizeLine(line, open) {
  /** @type {Token[]} */
  const tokens = [];
  for (let start = 0; start < line.length; ) {
    const inside = open.at(-1);
    const pattern = inside === "/*" ? COMMENT_REST : inside === "`" ? TEMPLATE_REST : CODE;
    pattern.lastIndex = start;
    const { 0: text, groups = {} } = /** @type {RegExpExecArray} */ (pattern.exec(line));
    let style = "";
    if (inside === "/*") {
      style = "comment";
      if (text.endsWith("*/")) open.pop();
    } else if (inside === "`") {
      style = "string";
      if (groups.end === "`") open.pop();
      else if (groups.end) open.push("${");
    } else if (groups.opener) {
      style = text === "`" ? "string" : "comment";
      open.push(text);
    } else if (groups.name) style = styleOfName(text, line, start);
    else if (groups.string || groups.regexp) style = "string";
    else if (groups.comment) style = "comment";
    else if (groups.number) style = "number";
    else if (inside && text === "{") open.push(text);
    else if (text === "}" && open.pop() === "${") style = "string";
    tokens.push([style, text]);
    start += text.length;
  }
  return tokens;
}

/** How many lines are read above a line to learn whether it is in a comment or template. */
const LOOK_BACK = 1000;

/** Gives the tokens of any line, at a cost that does not grow with the file. @param {string[]} lines */
export function highlighter(lines) {
  /** @type {Map<number, Token[]>} */
  const known = new Map();
  /** @type {string[]} */
  let open = [];
  let next = 0;
  return (/** @type {number} */ index) => {
    if (index < 0 || index >= lines.length) return [];
    if (!known.has(index) && (index < next || index - next > LOOK_BACK)) {
      // An unindented keyword is nearly always outside any comment or template.
      next = Math.max(0, index - LOOK_BACK);
      while (next > 0 && next < index && !/^(export|function|class|const|import) /.test(lines[next])) next++;
      open = [];
    }
    for (; !known.has(index); next++) {
      const tokens = tokenizeLine(lines[next].slice(0, MAX_LINE_LENGTH), open);
      if (lines[next].length > MAX_LINE_LENGTH) {
        tokens.push(["absent", `… (${lines[next].length} characters)`]);
        open = [];
      }
      known.set(next, tokens);
    }
    return known.get(index) ?? [];
  };
}
