// The panel of controls: which sections each kind of take has, and those that are not a clip's alone.

import { acting } from "./acting.js";
import * as clip from "./clip.js";
import {
  choice,
  choices,
  fileSlot,
  hint,
  labelled,
  named,
  number,
  row,
  seed,
  text,
  tieToDraft,
  toggle,
} from "./fields.js";
import { promptBox } from "./prompts.js";
import { cast, scene, together } from "./staging.js";
import { button, byId, element, rebuild } from "../dom.js";
import { draft } from "../draft.js";
import { driving } from "../driving.js";
import { player } from "../player.js";
import { screen } from "../screen.js";
import { generate } from "../session.js";

const character = {
  title: "Character and style",
  shape: () => [draft.own(""), draft.get(draft.own("output.rig")), draft.get(draft.own("reference"))],
  build() {
    const slots = [
      fileSlot(draft.own("output.rig"), "rig", "Character"),
      fileSlot(draft.own("reference"), "reference", "Style reference"),
    ];
    return element("div", { class: "slots" }, slots);
  },
};

const cycle = {
  title: "Cycle",
  build: () => [
    promptBox("request.timeline.0.text", "Gait", "a person runs", generate),
    row(
      labelled("Speed, m/s", number("cycle.speed", "Speed, m/s", { isOptional: true })),
      labelled("Direction, °", number("cycle.direction", "Direction, °", { isOptional: true, step: 45 })),
    ),
    hint("One stride, as a loop that begins on the left foot. A direction of 90 strafes left, and 180 goes backward."),
  ],
};

const moveSet = {
  title: "Move set",
  shape: () => draft.get("move_set.definition"),
  build: () => [
    row(labelled("Style", text("move_set.style", "Style", "tired, heavy, proud…"))),
    row(labelled("Weapon", choice("move_set.weapon", "Weapon", named(choices.weapons)))),
    fileSlot("move_set.definition", "definition", "Your own set (TOML)"),
    hint("Idles, walks, runs, jumps and attacks that fit together, as the clips of one file."),
  ],
};

const clips = {
  title: "Clips",
  isShown: () => Boolean(screen.take?.clips),
  shape: () => [screen.take?.number, screen.clipIndex],
  build() {
    const play = (index) => {
      screen.playClip(index);
      player.restart();
    };
    const entry = ({ name, seconds }, index) => {
      const parts = [element("span", {}, name), element("span", { class: "hint" }, `${seconds.toFixed(1)} s`)];
      return button(parts, () => play(index), {
        class: "quiet clip",
        "aria-pressed": String(index === screen.clipIndex),
      });
    };
    return (screen.take?.clips ?? []).map(entry);
  },
};

const drive = {
  title: "Drive",
  build: () => [
    promptBox("drive.text", "Manner", "crouched, limping, waving…", () => driving.takeManner()),
    hint(
      "W, A, S and D or the arrows move. Shift runs, and Q keeps the facing, to strafe. Esc stops, and keeps the drive as a take.",
    ),
  ],
};

const options = {
  title: "Options",
  shape: () => [draft.get("kind"), draft.hasCast],
  build() {
    const kind = draft.get("kind");
    const fps = number("request.output.fps", "Frame rate", { isOptional: true, placeholder: "30", step: 1 });
    const toggles = [kind === "clip" && clip.clipOptions(), toggle("request.output.in_place", "In place")].flat();
    const seedField = labelled("Seed", seed("request.seed", "Seed"));
    return kind === "drive"
      ? row(seedField)
      : [!draft.hasCast && element("div", { class: "wrap" }, toggles), row(seedField, labelled("Frame rate", fps))];
  },
};

const KINDS = {
  clip: [cast, clip.prompts, character, clip.sound, clip.goalList, scene, together, acting, options, clip.others],
  cycle: [cycle, character, options],
  set: [moveSet, character, options, clips],
  drive: [drive, character, options],
};

function frameOf(section) {
  const body = element("div", { class: "body" });
  section.frame ??= element(
    "details",
    { open: section.isFolded ? undefined : "" },
    element("summary", {}, section.title),
    body,
  );
  return section.frame;
}

function update() {
  const sections = KINDS[draft.get("kind")].filter((section) => section.isShown?.() ?? true);
  const frames = sections.map(frameOf);
  [...byId("sections").children].filter((frame) => !frames.includes(frame)).forEach((frame) => frame.remove());
  sections.forEach((section, at) => {
    if (!section.frame.isConnected) byId("sections").insertBefore(section.frame, byId("sections").children[at] ?? null);
    rebuild(section.frame.lastChild, [section.shape?.()], section.build);
    const isInUse = section.isInUse?.();
    if (isInUse && !section.wasInUse) section.frame.open = true;
    section.wasInUse = isInUse;
    section.update?.(section.frame.lastChild);
  });
}

export function startPanel() {
  byId("comparing").append(toggle("compare", "Four variations"));
  draft.changed.listen(update);
  screen.changed.listen(() => draft.changed.send()); // Some lists offer what the take on screen has.
  update();
  tieToDraft();
}
