// Every command once, for its key, its button and its line in the help.
import { byId, copy, element, fill, toast } from "./dom.js";
import { seekMatch } from "./header.js";
import { goToMatch } from "./outline.js";
import { isThrow } from "./replay.js";
import { isHitOf, seek } from "./seek.js";
/** @import { Moment } from "./replay.js" */
/** @import { Session } from "./session.js" */

/**
 * @typedef {object} Command Either `target` says where it goes, or `run` does it.
 * @property {string} name
 * @property {string[]} keys
 * @property {string} [button] The id of its button.
 * @property {() => Moment | undefined} [target]
 * @property {() => void} [run]
 * @typedef {{goToChange: (direction: 1 | -1) => void, switchOutline: () => void, switchTheme: () => void}} Actions
 */

const SCROLLING_KEYS = ["ArrowLeft", "ArrowRight", "Home", "End"];

/** @param {Session} session @param {Actions} actions @returns {Command[]} */
function listCommands(session, { goToChange, switchOutline, switchTheme }) {
  const { replay } = session;
  const from = (/** @type {(moment: Moment) => Moment | undefined} */ move) => () =>
    session.moment && move(session.moment);
  const adjacent = (/** @type {1 | -1} */ direction) => () => seek(replay, session.moment, direction, () => true);
  const onLine = (/** @type {1 | -1} */ direction) =>
    from((step) => seek(replay, step, direction, isHitOf(replay, step.site)));
  const move = (/** @type {"over" | "backOver" | "out" | "backOut"} */ how) =>
    from((step) => replay.neighbour(step, how));
  const throws = replay.moments.filter(isThrow);
  // Once the list has the focus anew, its arrows are its own even if it was clicked before.
  const focus = (/** @type {string} */ id) => () => {
    byId(id).blur();
    byId(id).focus();
  };
  const frame = (/** @type {1 | -1} */ direction) => () =>
    session.moment && session.go(session.moment, session.frame + direction);
  const focusSearch = () => /** @type {HTMLInputElement} */ (byId("search")).select();
  return [
    { name: "Next step", keys: ["ArrowRight", "j"], button: "next", target: adjacent(1) },
    { name: "Previous step", keys: ["ArrowLeft", "k"], button: "previous", target: adjacent(-1) },
    { name: "First step", keys: ["Home"], button: "first", target: () => replay.moments[0] },
    { name: "Last step", keys: ["End"], button: "last", target: () => replay.moments.at(-1) },
    { name: "Step over", keys: ["o"], button: "over", target: move("over") },
    { name: "Step back over", keys: ["O"], button: "back-over", target: move("backOver") },
    { name: "Step out", keys: ["u"], button: "out", target: move("out") },
    { name: "Step back out", keys: ["U"], target: move("backOut") },
    {
      name: "Next throw or failure",
      keys: ["f"],
      button: "throw",
      target: () => throws.find(({ position }) => position > (session.moment?.position ?? -1)) ?? throws[0],
    },
    { name: "Next hit of this line", keys: ["]"], target: onLine(1) },
    { name: "Previous hit of this line", keys: ["["], target: onLine(-1) },
    { name: "Next change of this value", keys: ["c"], run: () => goToChange(1) },
    { name: "Previous change of this value", keys: ["C"], run: () => goToChange(-1) },
    { name: "Outer frame", keys: ["."], run: frame(1) },
    { name: "Inner frame", keys: [","], run: frame(-1) },
    { name: "Next match", keys: ["n"], target: () => seekMatch(session, 1) },
    { name: "Previous match", keys: ["N"], target: () => seekMatch(session, -1) },
    { name: "Search by value", keys: ["/"], run: focusSearch },
    { name: "Go to the variables", keys: ["v"], run: focus("variables") },
    { name: "Go to the source", keys: ["s"], run: focus("source") },
    { name: "Go to the origin", keys: ["w"], run: focus("origin") },
    { name: "Switch steps and calls", keys: ["T"], run: switchOutline },
    { name: "Copy a link to this step", keys: ["l"], button: "link", run: () => copy(session.link(), "link") },
    { name: "Switch light and dark", keys: ["t"], button: "theme", run: switchTheme },
    {
      name: "Show the keys",
      keys: ["?"],
      button: "show-help",
      run: () => /** @type {HTMLDialogElement} */ (byId("help")).showModal(),
    },
  ];
}

/** @param {string} key */
function keyLabel(key) {
  return { ArrowRight: "→", ArrowLeft: "←" }[key] ?? key.replace(/^[A-Z]$/, "Shift $&");
}

/** @param {Session} session @param {Actions} actions */
export function mountCommands(session, actions) {
  const commands = listCommands(session, actions);

  /** @param {Command} command */
  function perform({ name, target, run }) {
    if (run) return run();
    const moment = target?.();
    if (moment) goToMatch(session, moment);
    else toast(`${name}: there is none`);
  }

  for (const command of commands) {
    if (!command.button) continue;
    const title = `${command.name} (${keyLabel(command.keys[0])})`;
    const button = Object.assign(byId(command.button), {
      title,
      ariaLabel: command.name,
      onclick: () => perform(command),
    });
    if (command.target)
      session.onChange(() => {
        const isDisabled = `${[undefined, session.moment].includes(command.target?.())}`;
        if (button.ariaDisabled !== isDisabled) button.ariaDisabled = isDisabled;
      });
  }
  fill(
    byId("keys"),
    commands.map(({ name, keys }) => {
      return element(
        "div",
        "bar",
        element("span", "grow", name),
        ...keys.map((key) => element("kbd", "", keyLabel(key))),
      );
    }),
  );
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input, dialog");
    const isScrolling =
      event.target instanceof Element && event.target.matches(".scrolls") && SCROLLING_KEYS.includes(event.key);
    const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
    const command = commands.find(({ keys }) => keys.includes(event.key));
    if (!command || isTyping || isScrolling || isShortcut || event.defaultPrevented) return;
    event.preventDefault();
    perform(command);
  });
}
