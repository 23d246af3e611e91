// Recorded values, put together from the pieces that `replay/graph/shapes.rs` formatted.
import { span } from "./dom.js";
import { Table } from "./tables.js";

/**
 * @typedef {number} Value The number of its node. Equal values have one number.
 * @typedef {[style: string, text: string]} Token
 * @typedef {Token | number} Part A number is the index of a child.
 * @typedef {{words: string, number?: string, size?: [name: string, size: number]}} Terms
 * @typedef {object} Shape
 * @property {Token} [head] The start of the preview.
 * @property {number} body The row of its body.
 * @property {boolean} [isString]
 * @property {boolean} [isObject]
 * @property {string} [omission]
 * @property {boolean} [isDull]
 * @property {Terms} [terms] A placeholder has none.
 * @typedef {{preview: Part[], content?: Part[], members?: [label: string, step: string, name: string][]}} Body
 * @typedef {{label: string, step: string, name: string, value: Value}} Member `step` is what it adds to a path.
 */

export class Values {
  tables = {
    /** A shape, and then the children. @type {Table<number[]>} */
    nodes: new Table("nodes"),
    /** @type {Table<Shape>} */
    shapes: new Table("shapes"),
    /** @type {Table<Body>} */
    bodies: new Table("bodies"),
  };

  /** @param {Value} value */
  shape(value) {
    return this.tables.shapes.row(this.tables.nodes.row(value)[0]);
  }

  /** @param {Value} value */
  getBody(value) {
    return this.tables.bodies.row(this.shape(value).body);
  }

  /** @param {Value} value @returns {Member[]} */
  members(value) {
    const node = this.tables.nodes.row(value);
    const { members = [] } = this.getBody(value);
    return members.map(([label, step, name], index) => ({ label, step, name, value: node[index + 1] }));
  }

  /**
   * Lazy, so that a preview costs no more than its width.
   * @param {Value} value @param {boolean} isWhole @returns {Generator<Token>}
   */
  *#tokens(value, isWhole) {
    const [node, { preview, content }] = [this.tables.nodes.row(value), this.getBody(value)];
    const [{ head }, wholeParts] = [this.shape(value), isWhole && content];
    if (head && !wholeParts) yield head;
    for (const part of wholeParts || preview) {
      if (typeof part === "number") yield* this.#tokens(node[part + 1], isWhole);
      else yield part;
    }
  }

  /** @param {Value} value @param {number} width */
  #clipped(value, width, isWhole = false) {
    /** @type {Token[]} */
    const tokens = [];
    for (const [style, text] of this.#tokens(value, isWhole)) {
      tokens.push([style, text.length > width ? `${text.slice(0, width).toWellFormed()}…` : text]);
      if ((width -= text.length) < 0) break;
    }
    return tokens;
  }

  /** @param {Value} value @param {number} width */
  previewText(value, width, isWhole = false) {
    return this.#clipped(value, width, isWhole).reduce((all, [, text]) => all + text, "");
  }

  /** The same in colour. @param {Value} value @param {number} width */
  preview(value, width) {
    return span("value", ...this.#clipped(value, width).map(([style, text]) => (style ? span(style, text) : text)));
  }

  /** What is copied. @param {Value} value */
  text(value, width = Infinity) {
    const { isString, terms } = this.shape(value);
    return isString ? (terms?.words ?? "") : this.previewText(value, width, true);
  }
}

/** Whether a path is that of a value, or of something inside it. @param {string} path @param {string} outer */
export function isWithin(path, outer) {
  return path.startsWith(outer) && (path.length === outer.length || ".[".includes(path[outer.length]));
}
