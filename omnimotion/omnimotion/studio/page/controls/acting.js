// The section for what holds over a span of time: moods, gazes and the shapes of the hands.

import { adder, card, choice, choices, labelled, named, number, remover, row, rows, vector } from "./fields.js";
import { element } from "../dom.js";
import { draft } from "../draft.js";
import { rounded } from "../goals.js";
import { castNames, thingNames } from "../names.js";
import { player } from "../player.js";
import { screen } from "../screen.js";

const toLookAt = () => [...castNames().toSpliced(draft.member, 1), ...thingNames()];

function newGaze() {
  const { model } = screen.picked;
  const { joints, size } = screen.figure;
  const [x, y, z] = model.position(joints.head ?? joints.pelvis, player.seconds);
  return toLookAt().length
    ? { at: toLookAt()[0] }
    : { position: [x + size, y, z + 2 * size].map((value) => rounded(value)) };
}

const LISTS = {
  moods: {
    label: "Mood",
    fresh: () => ({ mood: "happy" }),
    fields: (path, name) => choice(`${path}.mood`, name, named(choices.moods)),
  },
  look: {
    label: "Gaze",
    fresh: newGaze,
    fields: (path, name) =>
      draft.get(`${path}.position`)
        ? vector(`${path}.position`, name)
        : choice(`${path}.at`, `${name} at`, () => named(toLookAt())),
  },
  hands: {
    label: "Hand shape",
    fresh: () => ({ shape: "fist" }),
    fields: (path, name) => [
      choice(`${path}.shape`, name, named(choices.hand_shapes)),
      choice(`${path}.side`, `${name} side`, named(["both", "left", "right"])),
    ],
  },
};

function cards([list, { label, fields }]) {
  return rows(draft.own(list), (path, place) => {
    const name = `${label} ${place}`;
    const from = labelled("from", number(`${path}.time`, `${name} from`));
    const until = labelled("until", number(`${path}.until`, `${name} until`, { isOptional: true, placeholder: "end" }));
    return card(
      row(element("span", { class: "hint" }, label), from, until, remover(path, name)),
      row(fields(path, name)),
    );
  });
}

function adderOf([list, { label, fresh }]) {
  const add = () => {
    draft.append(draft.own(list), { time: rounded(player.seconds), ...fresh() });
    draft.commit();
  };
  return adder(label, add, { "aria-label": `Add ${label}` });
}

const entries = () => Object.keys(LISTS).map((list) => draft.list(draft.own(list)));

export const acting = {
  title: "Acting",
  isFolded: true,
  isInUse: () => entries().flat().length > 0,
  shape: () => [draft.own(""), entries().map((list) => list.map(({ position }) => !position))],
  build: () => [
    ...Object.entries(LISTS).map(cards),
    element("div", { class: "wrap" }, Object.entries(LISTS).map(adderOf)),
  ],
};
