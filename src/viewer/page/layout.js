// What the user can change about the page itself: the panes' sizes and the colours.
import { clamp } from "./dom.js";

const KEY_DISTANCE = 24;
const SMALLEST_PANE = 60;

/** A splitter sizes the pane before it, or with `data-after` the one after it. @param {HTMLElement} splitter */
export function mountSplitter(splitter) {
  const isAfter = "after" in splitter.dataset;
  const pane = /** @type {HTMLElement} */ (isAfter ? splitter.nextElementSibling : splitter.previousElementSibling);
  const isVertical = splitter.ariaOrientation === "vertical";
  const sizeOf = (/** @type {Element} */ box) => box.getBoundingClientRect()[isVertical ? "width" : "height"];

  /** @param {number} distance */
  function move(distance) {
    const most = sizeOf(/** @type {Element} */ (splitter.parentElement)) * 0.8;
    pane.style.flexBasis = `${clamp(sizeOf(pane) + (isAfter ? -distance : distance), SMALLEST_PANE, most)}px`;
  }

  new ResizeObserver(() => {
    const share = sizeOf(pane) / sizeOf(/** @type {Element} */ (splitter.parentElement));
    splitter.ariaValueNow = `${clamp(Math.round(share * 100) || 0, 0, 100)}`;
  }).observe(pane);

  splitter.onpointerdown = (event) => splitter.setPointerCapture(event.pointerId);
  splitter.onpointermove = ({ pointerId, clientX, clientY }) => {
    const { left, top } = splitter.getBoundingClientRect();
    if (splitter.hasPointerCapture(pointerId)) move(isVertical ? clientX - left : clientY - top);
  };
  splitter.onkeydown = (event) => {
    const index = (isVertical ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (index < 0) return;
    event.preventDefault();
    move(index ? KEY_DISTANCE : -KEY_DISTANCE);
  };
}

/** Follows the system's theme, and returns a function that switches to the other. @param {() => void} onChange */
export function mountTheme(onChange) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  system.onchange = onChange;
  return () => {
    const isDark = style.colorScheme ? style.colorScheme === "dark" : system.matches;
    style.colorScheme = isDark ? "light" : "dark";
    onChange();
  };
}
