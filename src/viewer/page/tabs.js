// A row of tabs.
import { element, fill } from "./dom.js";
/** @import { Child } from "./dom.js" */

/**
 * Returns a function that opens a tab by its index.
 * @param {HTMLElement} bar @param {Child[][]} labels @param {(index: number, tab: HTMLElement) => void} onOpen
 */
export function mountTabs(bar, labels, onOpen) {
  const tabs = labels.map((label, index) => {
    return element("button", { role: "tab", id: `${bar.id}-${index}`, onclick: () => open(index) }, ...label);
  });

  /** @param {number} index */
  function open(index) {
    for (const tab of tabs) tab.ariaSelected = `${tab === tabs[index]}`;
    onOpen(index, tabs[index]);
  }

  fill(bar, tabs);
  return open;
}
