// The sections of the panel that only a clip has. Each has a `shape`, and is built anew when that changes.

import { adder, card, choice, fileChip, labelled, number, remover, row, rows, toggle, vector } from "./fields.js";
import { promptBox } from "./prompts.js";
import { thingChoices } from "./staging.js";
import { button, element, icon, iconButton } from "../dom.js";
import { draft } from "../draft.js";
import { choose } from "../files.js";
import { LIMBS, addPathPoint, addTarget, pathNumber } from "../goals.js";
import { thingNames } from "../names.js";
import { generate } from "../session.js";

const WITH_CONTROLS =
  "seed seconds timeline output music speech reference path targets loop moods look hands scene name".split(" ");

function insertPrompts(index, texts) {
  const list = draft.own("timeline");
  const prompts = draft.list(list).length ? draft.list(list) : [{}];
  draft.set(list, prompts.toSpliced(index, 0, ...texts.map((text) => ({ text }))));
  document.querySelector(`[data-path="${list}.${index + texts.length - 1}.text"]`)?.focus();
}

function promptRow(index, count) {
  const path = draft.own(`timeline.${index}`);
  const name = `Prompt ${index + 1}`;
  const box = promptBox(`${path}.text`, name, index ? "and then…" : "a person walks in a circle", generate);
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.shiftKey && insertPrompts(index + 1, [""]));
  box.addEventListener("paste", (event) => {
    const [first, ...others] = event.clipboardData
      .getData("text")
      .split(/\s*[\r\n]\s*/)
      .filter(Boolean);
    if (!others.length) return;
    event.preventDefault();
    draft.set(`${path}.text`, first);
    insertPrompts(index + 1, others);
  });
  const seconds = count > 1 && number(`${path}.seconds`, `${name} seconds`, { isOptional: true, step: 0.5 });
  const line = row(box, seconds, count > 1 && remover(path, name));
  return thingNames().length ? card(line, thingChoices(path, name)) : line;
}

export const prompts = {
  title: "Prompts",
  shape: () => [
    draft.own(""),
    draft.list(draft.own("timeline")).length > 1 && draft.list(draft.own("timeline")).length,
    [thingNames().length > 0, thingNames("prop").length > 0, draft.get("request.scene.file")],
  ],
  build() {
    const count = Math.max(draft.list(draft.own("timeline")).length, 1);
    const length = number("request.seconds", "Length in seconds", { isOptional: true, step: 0.5 });
    return [
      Array.from({ length: count }, (_, index) => promptRow(index, count)),
      row(
        adder("Then", () => insertPrompts(count, [""]), { "aria-label": "Then: add a prompt" }),
        labelled("Length in seconds", length),
      ),
    ];
  },
};

function cues(role, label) {
  const list = draft.own(role);
  const chips = rows(list, (path, place) => {
    const at = labelled("at", number(`${path}.at`, `${label} ${place} at`));
    return fileChip(draft.get(`${path}.audio`), () => draft.remove(path), at);
  });
  const isFull = role === "music" && chips.length;
  return element(
    "div",
    { "data-role": role },
    chips,
    !isFull && button([icon(role), label], () => choose(role), { class: "slot" }),
  );
}

export const sound = {
  title: "Sound",
  shape: () =>
    ["music", "speech"].map((role) => [draft.own(role), draft.list(draft.own(role)).map(({ audio }) => audio)]),
  build: () => element("div", { class: "slots" }, cues("music", "Music"), cues("speech", "Speech")),
};

function pointRow(path, place) {
  const walked = pathNumber(place - 1);
  const name = `Path point ${walked}`;
  const fields = ["time", "x", "z"].map((field) => labelled(field, number(`${path}.${field}`, `${name} ${field}`)));
  return row(element("span", { class: "badge point" }, `${walked}`), fields, remover(path, name));
}

function targetCard(path, place) {
  const name = `Target ${place}`;
  const time = labelled("time", number(`${path}.time`, `${name} time`));
  const until = labelled("until", number(`${path}.until`, `${name} until`, { isOptional: true, placeholder: "–" }));
  return card(
    row(
      element("span", { class: "badge target" }, `${place}`),
      choice(`${path}.joint`, `${name} joint`, LIMBS),
      remover(path, name),
    ),
    draft.get(`${path}.position`) && row(vector(`${path}.position`, name)),
    row(time, until),
  );
}

export const goalList = {
  title: "Goals",
  shape: () => [
    draft.own(""),
    draft.list(draft.own("path")).length,
    draft.list(draft.own("targets")).map(({ position }) => !position),
  ],
  build() {
    const limbs = Object.entries(LIMBS)
      .slice(0, 4)
      .map(([joint, label]) => adder(label, () => addTarget(joint), { "aria-label": `Add ${label} target` }));
    return [
      rows(draft.own("path"), pointRow),
      rows(draft.own("targets"), targetCard),
      element(
        "div",
        { class: "wrap" },
        adder("Path point", () => addPathPoint(), { "aria-label": "Add Path point" }),
        limbs,
      ),
    ];
  },
  /** A point's number changes with its time. Its row stays, since its fields may be in use. */
  update(body) {
    body.querySelectorAll(".badge.point").forEach((badge, index) => {
      badge.textContent = pathNumber(index);
      for (const control of badge.parentElement.querySelectorAll("[aria-label]")) {
        control.setAttribute("aria-label", control.getAttribute("aria-label").replace(/\d+/, badge.textContent));
      }
    });
  },
};

export const clipOptions = () => [
  toggle("request.loop", "Seamless loop"),
  toggle("request.rest", "Start and end at rest", "idle"),
];

function withoutControls() {
  const request = (draft.hasCast ? draft.values.request.cast[draft.member] : draft.values.request) ?? {};
  const hasControl = (name) =>
    WITH_CONTROLS.includes(name) || (draft.hasCast ? name === "start" : request[name] === "idle");
  return Object.keys(request).filter((name) => !hasControl(name));
}

/** An opened request keeps the fields that the page has no control for. */
export const others = {
  title: "Also in this request",
  isShown: () => withoutControls().length > 0,
  shape: () => [draft.own(""), withoutControls()],
  build: () => withoutControls().map((name) => fileChip(name, () => draft.commit(draft.own(name), undefined))),
};
