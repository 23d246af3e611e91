// A list of any length that keeps only its visible rows in the document, and works by keyboard.
import { clamp, element } from "./dom.js";

export const ROW_HEIGHT = 22;
const SIDEWAYS_STEP = 80;
/** Browsers refuse taller elements, so a longer list scrolls faster than its bar. */
const MAX_HEIGHT = 8_000_000;

/**
 * @typedef {object} ListOptions
 * @property {(index: number) => HTMLElement} draw
 * @property {(index: number) => string | undefined} [versionOf] A row is drawn again only when this differs or is absent.
 * @property {(index: number) => void} [select] The cursor was moved there.
 * @property {(index: number, event: Event) => void} [activate] By a click or Enter.
 * @property {{nodeAt: (index: number) => {level: number, isOpen?: boolean}, toggle: (index: number, opens: boolean) => void}} [tree]
 * @property {boolean} [scrollsSideways]
 */

export class List {
  count = 0;
  cursor = -1;
  #rows = element("div", { className: "rows", role: "none" });
  #extent = element("div", { className: "extent", role: "none" });
  /** @type {WeakMap<Element, string | undefined>} */
  #versions = new WeakMap();
  #first = 0;
  #height = 0;
  #top = 0;
  #margin = 0;
  /** Whoever picks a row with the mouse wants ← and → to go on stepping. */
  #wasClicked = false;

  /** @param {HTMLElement} box @param {ListOptions} options */
  constructor(box, options) {
    this.box = box;
    this.options = options;
    box.append(this.#extent, this.#rows);
    this.#height = box.clientHeight;
    box.addEventListener("scroll", () => {
      box.classList.toggle("scrolled-sideways", box.scrollLeft > 0);
      if (Math.abs(box.scrollTop - this.#top / this.#scale()) < 1) return;
      this.#top = box.scrollTop * this.#scale();
      this.#draw(true);
    });
    new ResizeObserver(() => {
      this.#height = box.clientHeight;
      this.show(this.count, this.cursor, this.#margin, true);
    }).observe(box);
    box.addEventListener("click", (event) => {
      const offset = [...this.#rows.children].findIndex((row) => event.composedPath().includes(row));
      const isSelectingText = !getSelection()?.isCollapsed && box.contains(getSelection()?.anchorNode ?? null);
      if (offset < 0 || isSelectingText) return;
      const index = this.#first + offset;
      this.moveTo(index);
      options.activate?.(index, event);
    });
    box.addEventListener("pointerdown", () => (this.#wasClicked = true));
    box.addEventListener("blur", () => (this.#wasClicked = false));
    box.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /**
   * Redraws, and scrolls to the cursor if `margin` says how many rows to keep around it.
   * @param {number} count
   * @param {number} cursor
   * @param {boolean} areRowsSame The rows that are drawn already can stay.
   */
  show(count, cursor, margin = /** @type {number | false} */ (0), areRowsSame = false) {
    this.count = count;
    this.cursor = cursor;
    this.#margin = margin || 0;
    const room = Math.min(this.#margin * ROW_HEIGHT, this.#height / 3);
    const [above, below] = [cursor * ROW_HEIGHT - room, (cursor + 1) * ROW_HEIGHT + room - this.#height];
    if (margin !== false && cursor >= 0) {
      const near = clamp(this.#top, below, above);
      this.#top = Math.abs(near - this.#top) > this.#height / 3 ? (above + below) / 2 : near;
    }
    this.#top = clamp(this.#top, 0, count * ROW_HEIGHT - this.#height);
    this.#extent.style.height = `${Math.min(count * ROW_HEIGHT, MAX_HEIGHT)}px`;
    this.#draw(areRowsSame);
    // Scrolling lays the page out, so it waits until every pane has been drawn.
    queueMicrotask(() => (this.box.scrollTop = this.#top / this.#scale()));
  }

  /** @param {number} index */
  moveTo(index) {
    if (!this.count) return;
    this.show(this.count, clamp(index, 0, this.count - 1), 0, true);
    this.options.select?.(this.cursor);
  }

  #scale() {
    return Math.max(1, (this.count * ROW_HEIGHT - this.#height) / (MAX_HEIGHT - this.#height));
  }

  /** @param {boolean} areRowsSame */
  #draw(areRowsSame) {
    const [drawn, firstDrawn] = [[...this.#rows.children], this.#first];
    this.#first = Math.max(0, Math.floor(this.#top / ROW_HEIGHT) - 2);
    const end = Math.min(this.count, Math.ceil((this.#top + this.#height) / ROW_HEIGHT) + 2);
    const rows = Array.from({ length: end - this.#first }, (_, offset) => {
      const index = this.#first + offset;
      const [old, version] = [drawn[index - firstDrawn], this.options.versionOf?.(index)];
      const isSame = old && (areRowsSame || (version !== undefined && version === this.#versions.get(old)));
      const row = isSame ? old : this.#newRow(index);
      this.#versions.set(row, version);
      if (row.ariaSelected !== `${index === this.cursor}`) row.ariaSelected = `${index === this.cursor}`;
      return row;
    });
    // A row that stays where it is needs no new layout.
    for (const old of drawn) if (!rows.includes(old)) old.remove();
    rows.forEach((row, offset) => row.parentNode ?? this.#rows.insertBefore(row, this.#rows.children[offset] ?? null));
    this.#rows.style.top = `${this.#top / this.#scale() + this.#first * ROW_HEIGHT - this.#top}px`;
    const active = rows[this.cursor - this.#first];
    if (active) this.box.setAttribute("aria-activedescendant", active.id);
    else this.box.removeAttribute("aria-activedescendant");
  }

  /** @param {number} index */
  #newRow(index) {
    const row = this.options.draw(index);
    row.classList.add("row");
    return Object.assign(row, {
      role: this.box.role === "tree" ? "treeitem" : "option",
      id: `${this.box.id}-${index}`,
    });
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const page = Math.floor(this.#height / ROW_HEIGHT);
    const distance = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page }[event.key];
    if (distance) this.#wasClicked = false;
    if (distance) this.moveTo(this.cursor + distance);
    else if (event.key === "Enter" && this.cursor >= 0) this.options.activate?.(this.cursor, event);
    else if (this.#wasClicked || event.altKey || !(this.#moveInTree(event.key) || this.#scroll(event.key))) return;
    event.preventDefault();
  }

  /** Returns whether it took the key. @param {string} key */
  #moveInTree(key) {
    const [{ tree }, opens] = [this.options, key === "ArrowRight"];
    if (!tree || this.cursor < 0 || !(opens || key === "ArrowLeft")) return false;
    const { level, isOpen } = tree.nodeAt(this.cursor);
    let parent = this.cursor;
    while (parent >= 0 && tree.nodeAt(parent).level >= level) parent--;
    if (isOpen === !opens) tree.toggle(this.cursor, opens);
    else if (opens && isOpen) this.moveTo(this.cursor + 1);
    else if (!opens && parent >= 0) this.moveTo(parent);
    return true;
  }

  /** Returns whether it took the key. @param {string} key */
  #scroll(key) {
    const { scrollWidth } = this.box;
    const distance = { ArrowLeft: -SIDEWAYS_STEP, ArrowRight: SIDEWAYS_STEP, Home: -scrollWidth, End: scrollWidth }[
      key
    ];
    if (!distance || !this.options.scrollsSideways) return false;
    this.box.scrollLeft += distance;
    return true;
  }
}
