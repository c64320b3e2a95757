// Everything that a button or a key can do. A button names its command in `data-command`.

import { pickNeighbour } from "./controls/take_list.js";
import { byId, element } from "./dom.js";
import { draft } from "./draft.js";
import { driving } from "./driving.js";
import { choose, save } from "./files.js";
import { player } from "./player.js";
import { view } from "./scene/view.js";
import { screen } from "./screen.js";
import {
  anotherTake,
  cancel,
  generate,
  hasUnmadeChanges,
  redo,
  remove,
  revert,
  session,
  startAfresh,
  undo,
} from "./session.js";

const isDriveKind = () => draft.get("kind") === "drive";
const stepBy = (seconds) => player.seek(player.seconds + seconds);

function make() {
  if (session.isDriving) return driving.stop();
  return isDriveKind() ? driving.start() : generate();
}

async function afresh() {
  await startAfresh();
  view.follow("body");
  document.querySelector("[role=combobox]")?.focus();
}

function escape() {
  if (session.isDriving) return driving.stop();
  if (view.isPlacingPath) return view.placePath(false);
  return session.state.work.length ? cancel() : document.activeElement.blur();
}

/** `keys` work outside text boxes, and those of a command that is for `anywhere` work inside them too. */
const COMMANDS = {
  generate: { label: "Generate", keys: ["Ctrl+Enter"], anywhere: true, run: make },
  another: { label: "Another take", keys: ["N"], run: anotherTake, isAllowed: () => !isDriveKind() },
  escape: { label: "Cancel, or stop", keys: ["Escape"], anywhere: true, run: escape },
  cancel: { run: cancel },
  revert: { run: revert },
  undo: {
    label: "Undo",
    keys: ["Ctrl+Z"],
    run: undo,
    isAllowed: () => !session.isDriving && (session.state?.can_undo || hasUnmadeChanges()),
  },
  redo: {
    label: "Redo",
    keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
    run: redo,
    isAllowed: () => !session.isDriving && session.state?.can_redo,
  },
  save: { label: "Save", keys: ["Ctrl+S"], anywhere: true, run: save, isAllowed: () => screen.take },
  afresh: { label: "Empty the controls", keys: ["Shift+N"], run: afresh, isAllowed: () => !session.isDriving },
  open: { label: "Open a request or any file", keys: ["Ctrl+O"], anywhere: true, run: () => choose() },
  earlier: { label: "Earlier take", keys: ["["], run: () => pickNeighbour(-1) },
  later: { label: "Later take", keys: ["]"], run: () => pickNeighbour(1) },
  remove: {
    label: "Delete the take",
    keys: ["Shift+Delete"],
    run: () => remove(screen.take.number),
    isAllowed: () => screen.take,
  },
  play: {
    label: "Play or pause",
    keys: ["Space"],
    run: () => player.toggle(),
    isAllowed: () => screen.take,
    isOn: () => player.isPlaying,
  },
  back: { label: "A frame back", keys: ["ArrowLeft"], run: () => stepBy(-1 / screen.fps) },
  on: { label: "A frame on", keys: ["ArrowRight"], run: () => stepBy(1 / screen.fps) },
  secondBack: { label: "A second back", keys: ["Shift+ArrowLeft"], run: () => stepBy(-1) },
  secondOn: { label: "A second on", keys: ["Shift+ArrowRight"], run: () => stepBy(1) },
  start: { label: "To the start", keys: ["Home"], run: () => player.seek(0) },
  end: { label: "To the end", keys: ["End"], run: () => player.seek(screen.seconds) },
  repeat: {
    label: "Repeat",
    keys: ["L"],
    run: () => player.change({ repeats: !player.repeats }),
    isOn: () => player.repeats,
  },
  follow: {
    label: "Follow the body",
    keys: ["F"],
    run: () => view.follow(view.follows === "body" ? null : "body"),
    isOn: () => view.follows === "body",
  },
  face: {
    label: "Follow the face",
    keys: ["C"],
    run: () => view.follow(view.follows === "face" ? "body" : "face"),
    isOn: () => view.follows === "face",
  },
  all: { label: "Frame the whole take", keys: ["A"], run: () => view.frameAll() },
  front: { label: "From the front", keys: ["1"], run: () => view.lookFrom("front") },
  side: { label: "From the side", keys: ["3"], run: () => view.lookFrom("side") },
  top: { label: "From above", keys: ["7"], run: () => view.lookFrom("top") },
  path: {
    label: "Place a path",
    keys: ["P"],
    run: () => view.placePath(!view.isPlacingPath),
    isAllowed: () => draft.get("kind") === "clip",
    isOn: () => view.isPlacingPath,
  },
  help: { label: "These keys", keys: ["?"], run: () => byId("help").showModal() },
};

const isAllowed = (command) => Boolean(screen.picked && (!command.isAllowed || command.isAllowed()));

/** As in "Ctrl+Shift+Z". Command stands for Ctrl, and Shift is part of a sign such as "?". */
function chordOf(event) {
  const isSign = /^[^\p{L} ]$/u.test(event.key);
  const key = event.key === " " ? "Space" : event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const isCtrl = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  return [isCtrl && "Ctrl", event.altKey && !isSign && "Alt", event.shiftKey && !isSign && "Shift", key]
    .filter(Boolean)
    .join("+");
}

function onKey(event) {
  if (event.defaultPrevented || byId("help").open || !event.key) return;
  const isTyping = event.target.matches("input[type=text], select");
  if (!isTyping && driving.uses(event.code) && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    return driving.held.add(event.code);
  }
  const chord = chordOf(event);
  const command = Object.values(COMMANDS).find(({ keys }) => keys?.includes(chord));
  // A box with nothing typed that is not yet made has no undo of its own to offer.
  const isForTakes =
    [COMMANDS.undo, COMMANDS.redo].includes(command) && screen.take && !hasUnmadeChanges() && !event.target.problem;
  const pressesControl =
    chord === "Space" && event.target.matches("button, input, summary") && event.target !== clicked;
  if (!command || (isTyping && !command.anywhere && !isForTakes) || pressesControl) return;
  event.preventDefault();
  if (isAllowed(command)) command.run();
}

/** Space plays, rather than pressing again the control that the pointer last pressed. */
let clicked = null;

export function updateButtons() {
  for (const control of document.querySelectorAll("[data-command]")) {
    const command = COMMANDS[control.dataset.command];
    control.disabled = !isAllowed(command);
    if (command.isOn) control.ariaPressed = String(command.isOn());
  }
}

export function startCommands() {
  addEventListener("keydown", onKey);
  addEventListener("keyup", (event) => event.key === " " && event.target === clicked && event.preventDefault());
  addEventListener(
    "click",
    (event) =>
      event.detail && (clicked = event.target.closest("button, summary, [type=checkbox]") ?? event.target.control),
    true,
  );
  addEventListener("keydown", (event) => event.key === "Tab" && (clicked = null), true);
  for (const control of document.querySelectorAll("[data-command]")) {
    const { label, keys, run } = COMMANDS[control.dataset.command];
    control.addEventListener("click", () => run());
    if (keys) control.title = `${label} (${keys[0]})`;
  }
  const listed = Object.values(COMMANDS).filter(({ keys }) => keys);
  const entry = ({ label, keys }) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, element("kbd", {}, keys[0].replace("Arrow", ""))));
  byId("keys").append(...listed.map(entry));
  byId("close-help").addEventListener("click", () => byId("help").close());
}
