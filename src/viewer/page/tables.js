// The page's data, as `table.rs` packed it. A row is parsed when it is first needed.
import { partitionPoint } from "./dom.js";

/** @param {Element} block */
function inflate(block) {
  const { readable, writable } = new DecompressionStream("deflate");
  const writer = writable.getWriter();
  void writer.write(Uint8Array.fromBase64(block.textContent ?? "")).then(() => writer.close());
  return new Response(readable).bytes();
}

/** @template Row */
export class Table {
  /** @type {{end: number, bytes: Uint8Array, lines?: string[], rows: Row[]}[]} */
  #blocks = [];
  size = 0;

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  async load() {
    const elements = /** @type {HTMLElement[]} */ ([...document.getElementsByClassName(`table-${this.name}`)]);
    const block = async (/** @type {HTMLElement} */ one) => {
      return { end: Number(one.dataset.end), bytes: await inflate(one), rows: [] };
    };
    this.#blocks = await Promise.all(elements.map(block));
    this.size = this.#blocks.at(-1)?.end ?? 0;
  }

  /** @param {number} number @returns {Row} */
  row(number) {
    const index = partitionPoint(this.#blocks.length, (at) => this.#blocks[at].end <= number);
    const [block, offset] = [this.#blocks[index], number - (this.#blocks[index - 1]?.end ?? 0)];
    block.lines ??= new TextDecoder().decode(block.bytes).split("\n");
    return (block.rows[offset] ??= JSON.parse(block.lines[offset]));
  }
}

/** @param {Record<string, Table<unknown>>} tables */
export async function loadAll(tables) {
  await Promise.all(Object.values(tables).map((table) => table.load()));
}
