// Builds elements. Strings only ever become text nodes, so nothing in a replay can become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A class, or any properties.
 * @param {Child[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  fill(made, children);
  return Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
}

/** @param {string} className @param {Child[]} children */
export function span(className, ...children) {
  return element("span", className, ...children);
}

/** @param {string} text @param {() => void} onclick */
export function linkButton(text, onclick) {
  return element("button", { className: "link", onclick }, text);
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

const UNSEEN = /[\p{Cc}\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]|(?<!\P{ASCII})(?:\u200c|\u200d)/gu;

/** Spells out the characters that are invisible or would reorder the text around them. @param {string} text */
export function printable(text) {
  return text.replace(UNSEEN, (character) =>
    "\t\r\n".includes(character)
      ? JSON.stringify(character).slice(1, -1)
      : `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

/** Code that may span lines, on one. @param {string} code */
export function oneLine(code) {
  return printable(code.replace(/\s*\n\s*/g, " "));
}

/** Like {@link printable}, but keeps line breaks and tabs. @param {string} text */
export function printableBlock(text) {
  return text.replaceAll("\r\n", "\n").replace(/[^\t\n]+/g, printable);
}

const NUMBER_FORMAT = new Intl.NumberFormat("en");

/** @param {number} count */
export function digits(count) {
  return NUMBER_FORMAT.format(count);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun, plural = `${noun}s`) {
  return `${digits(count)} ${count === 1 ? noun : plural}`;
}

/** @param {{file: string, line: number}} spot */
export function shortSpot({ file, line }) {
  return printable(`${file.slice(file.lastIndexOf("/") + 1)}:${line}`);
}

/** @param {number} number @param {number} low @param {number} high */
export function clamp(number, low, high) {
  return Math.max(low, Math.min(number, high));
}

/** The first index for which `isBefore` no longer holds. @param {number} count @param {(index: number) => boolean} isBefore */
export function partitionPoint(count, isBefore) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

let toastTimer = 0;

/** Tells the user, and a screen reader, what an action came to. @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 2500);
}

/** @param {string} text @param {string} what */
export async function copy(text, what) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied the ${what}`);
  } catch {
    toast(`The browser does not let this page copy the ${what}`);
  }
}
