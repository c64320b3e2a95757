// The sections for a scene: its things, its cast, and what the characters do together.

import {
  adder,
  card,
  choice,
  choices,
  fileSlot,
  hint,
  labelled,
  named,
  number,
  remover,
  row,
  rows,
  text,
  vector,
} from "./fields.js";
import { button, element, iconButton } from "../dom.js";
import { draft } from "../draft.js";
import { makeRoomFor, rounded } from "../goals.js";
import { CAST, THINGS, TOGETHER, castNames, removeThing, rename, thingNames, unused } from "../names.js";
import { player } from "../player.js";
import { view } from "../scene/view.js";

const OF_THE_STAGE = ["seed", "seconds", "scene", "name"];
const OF_ONE_ALONE = ["loop", "rest", "turn", "direction", "edit"];
const NAMES = ["ann", "bo", "cy", "di", "ed", "flo"];
const PLAIN_PROMPTS = { to: "walks", on: "sits down", with: "picks it up", onto: "puts it down" };
const MEETING_SECONDS = 4; // Partners get so long to come to each other, and as long again for the action.
const NEW_THINGS = {
  Obstacle: { name: "box", kind: "obstacle", position: [0, 0, 2], size: [0.9, 0.75, 0.7] },
  Seat: { name: "chair", kind: "seat", position: [-1.5, 0, 3], size: [0.45, 0.45, 0.45], heading: 180 },
  Steps: { name: "steps", kind: "steps", position: [2, 0, 3.5], size: [1.2, 0.68, 1.2] },
  Prop: { name: "mug", kind: "prop", position: [-0.8, 0, 1], size: [0.08, 0.1, 0.08] },
};

function nameField(path, label) {
  const input = text(`${path}.name`, label, "name");
  const finish = input.finish;
  let before;
  input.addEventListener("beforeinput", () => (before ??= input.value));
  input.finish = () => {
    if (input.value) {
      rename(before, input.value);
      before = undefined;
    }
    finish();
  };
  return input;
}

function addThing(thing) {
  const alike = draft.list(THINGS).filter(({ kind }) => kind === thing.kind).length;
  const table = thing.kind === "prop" && draft.list(THINGS).find(({ kind, size }) => kind === "obstacle" && size);
  const [x, y, z] = table ? [table.position[0], table.position[1] + table.size[1], table.position[2]] : thing.position;
  const position = [rounded(x - alike * 1.5 * thing.size[0]), y, z];
  draft.append(THINGS, { ...structuredClone(thing), name: unused([thing.name]), position });
  view.frameAll();
  draft.commit();
}

function thingCard(path, place) {
  const name = `Thing ${place}`;
  const numbers = (label, field) =>
    draft.get(`${path}.${field}`) &&
    row(element("span", { class: "hint lead" }, label), vector(`${path}.${field}`, `${name} ${field}`));
  return card(
    row(
      nameField(path, `${name} name`),
      choice(`${path}.kind`, `${name} kind`, named(choices.kinds)),
      number(`${path}.heading`, `${name} heading`, { step: 15, placeholder: "0°" }),
      iconButton("close", `Remove thing ${place}`, () => removeThing(path)),
    ),
    numbers("Place", "position"),
    numbers("Size", "size"),
  );
}

export const scene = {
  title: "Scene",
  isFolded: true,
  isInUse: () => Boolean(draft.values.request?.scene),
  shape: () => [draft.list(THINGS).map(({ size }) => !size), draft.get("request.scene.file")],
  build() {
    const adders = Object.entries(NEW_THINGS).map(([label, thing]) =>
      adder(label, () => addThing(thing), { "aria-label": `Add ${label}` }),
    );
    return [
      rows(THINGS, thingCard),
      hint("Choose a thing under a prompt, and the body finds its way there. Other prompts do not avoid things."),
      element("div", { class: "wrap" }, adders),
      fileSlot("request.scene.file", "scene", "Scene file"),
    ];
  },
};

/** Under a prompt: where it goes, what it is on, and what it holds. */
export function thingChoices(path, name) {
  const field = (preposition, ...kinds) => {
    const options = () => ({ "": "–", ...named(thingNames(...kinds)) });
    const select = choice(`${path}.${preposition}`, `${name} ${preposition}`, options);
    // A prompt with no words is left out of the request, and the choice would go with it.
    const fillIn = () => {
      if (!select.value || draft.get(`${path}.text`)?.trim()) return;
      const isOnSteps = preposition === "on" && thingNames("steps").includes(select.value);
      const text = isOnSteps ? "climbs" : PLAIN_PROMPTS[preposition];
      draft.set(path, { ...draft.get(path), [preposition]: select.value, text });
    };
    select.addEventListener("input", fillIn);
    return labelled(preposition, select);
  };
  // A file's node may be taken for a seat or a prop just because a prompt uses it as one.
  const orAny = draft.get("request.scene.file") ? ["obstacle"] : [];
  const holding = thingNames("prop", ...orAny).length > 0;
  return [
    row(field("to"), field("on", "seat", "steps", ...orAny)),
    holding && row(field("with", "prop", ...orAny), field("onto", "obstacle", "seat")),
  ].filter(Boolean);
}

const only = (request, isKept) => Object.fromEntries(Object.entries(request).filter(([name]) => isKept(name)));

function addCharacter() {
  if (!draft.list(CAST).length) {
    const { output = {}, ...request } = draft.values.request ?? {};
    const own = only(request, (name) => ![...OF_THE_STAGE, ...OF_ONE_ALONE].includes(name));
    const first = { ...own, name: unused(NAMES), output: { rig: output.rig } };
    draft.set("request", {
      ...only(request, (name) => OF_THE_STAGE.includes(name)),
      output: { fps: output.fps },
      cast: [first],
    });
  }
  draft.append(CAST, { name: unused(NAMES) });
  draft.member = draft.list(CAST).length - 1;
  draft.commit();
}

/** The last one who is left is an ordinary clip again. */
function removeCharacter() {
  rename(castNames()[draft.member]);
  const [{ name, ...first }, ...others] = draft.list(CAST).toSpliced(draft.member, 1);
  if (others.length) return draft.remove(`${CAST}.${draft.member}`);
  const request = draft.get("request");
  const output = { fps: request.output?.fps, rig: first.output?.rig };
  draft.commit("request", {
    ...first,
    ...only(request, (field) => OF_THE_STAGE.includes(field) && request[field]),
    output,
  });
}

export const cast = {
  title: "Cast",
  isShown: () => draft.list(CAST).length > 0,
  shape: () => [draft.list(CAST).length, draft.member],
  build() {
    const tabs = castNames().map((_, index) =>
      button("", () => (draft.member = index), { "aria-pressed": String(index === draft.member) }),
    );
    const remove = tabs.length > 1 && iconButton("close", "Remove this character", removeCharacter);
    const heading = number(draft.own("start.heading"), "Heading at the start", { isOptional: true, step: 15 });
    return [
      element("div", { class: "group members" }, tabs),
      row(labelled("Name", nameField(`${CAST}.${draft.member}`, "Name")), labelled("Heading", heading), remove),
    ];
  },
  update(body) {
    body.querySelectorAll(".members button").forEach((tab, index) => {
      const name = castNames()[index] || "unnamed";
      if (tab.textContent !== name) tab.textContent = name;
    });
  },
};

function addPairedAction() {
  const latest = Math.max(-MEETING_SECONDS, ...draft.list(TOGETHER).map(({ time = 0 }) => time));
  const time = rounded(Math.max(player.seconds, latest + 2 * MEETING_SECONDS), 10);
  makeRoomFor(time + MEETING_SECONDS);
  draft.append(TOGETHER, { action: choices.paired_actions[0], who: castNames().slice(0, 2), time });
  draft.commit();
}

function pairCard(path, place) {
  const name = `Paired action ${place}`;
  const who = [0, 1].map((role) =>
    choice(`${path}.who.${role}`, `${name}, partner ${role + 1}`, () => named(castNames())),
  );
  const props = () => ({ "": "–", ...named(thingNames("prop")) });
  return card(
    row(
      choice(`${path}.action`, name, named(choices.paired_actions)),
      labelled("time", number(`${path}.time`, `${name} time`)),
      remover(path, name),
    ),
    row(who, thingNames("prop").length > 0 && labelled("with", choice(`${path}.with`, `${name} with`, props))),
  );
}

export const together = {
  title: "Together",
  isFolded: true,
  isInUse: () => draft.list(CAST).length > 0,
  shape: () => [draft.list(CAST).length > 1, draft.list(TOGETHER).length, thingNames("prop").length > 0],
  build: () => [
    rows(TOGETHER, pairCard),
    element(
      "div",
      { class: "wrap" },
      adder("Another character", addCharacter),
      draft.list(CAST).length > 1 && adder("Paired action", addPairedAction, { "aria-label": "Add Paired action" }),
    ),
  ],
};
