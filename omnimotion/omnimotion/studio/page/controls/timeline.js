// The timeline: prompts, sound and goals against time, and the playhead.

import { parseNumber } from "./fields.js";
import { button, byId, drag, element, rebuild } from "../dom.js";
import { draft } from "../draft.js";
import { nameOf } from "../files.js";
import { goals, makeRoomFor, rounded } from "../goals.js";
import { player } from "../player.js";
import { clamp } from "../scene/algebra.js";
import { view } from "../scene/view.js";
import { screen } from "../screen.js";
import { session } from "../session.js";

const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120];
const LEAST_TICK_PIXELS = 56;
const SHORTEST_PROMPT = 0.5;
const MOST_MARKERS = 200;
const MOST_ROWS = 3;
const NUDGE_SECONDS = { ArrowLeft: -0.1, ArrowRight: 0.1 };
const WAVE_SAMPLES_A_PIXEL = 60;
const SPANS = {
  moods: (entry) => entry.mood,
  look: (entry) => `look at ${entry.at ?? "a place"}`,
  hands: (entry) => entry.shape,
};

let length = 1;
let isDragging = false;

const percent = (seconds) => `${(100 * seconds) / length}%`;
const secondsAt = ({ clientX }) =>
  ((clientX - byId("tracks").getBoundingClientRect().left) / byId("tracks").clientWidth) * length;

function place(control, from, to) {
  control.style.left = percent(from);
  if (to !== undefined) control.style.width = percent(Math.max(Math.min(to, length) - from, 0));
  return control;
}

/** A button whose time is changed by a drag or by the arrow keys. `time` reads it, and `retime` writes it. */
function slider(label, values, time, retime) {
  const pointerdown = (start) => {
    start.stopPropagation();
    const offset = time() - secondsAt(start);
    isDragging = true;
    drag(
      start,
      (event) => retime(rounded(Math.max(secondsAt(event) + offset, 0), 20)),
      (hasMoved) => {
        isDragging = false;
        if (hasMoved) draft.commit();
        else player.seek(time());
      },
    );
  };
  const keydown = (event) => {
    if (!(event.key in NUDGE_SECONDS)) return;
    event.preventDefault();
    retime(rounded(Math.max(time() + NUDGE_SECONDS[event.key], 0)));
  };
  return button(label, undefined, {
    ...values,
    pointerdown,
    keydown,
    keyup: (event) => event.key in NUDGE_SECONDS && draft.commit(),
  });
}

/** The draft's own lengths lead while they are all given, so that a block follows the pointer. */
function promptEnds() {
  const prompts = draft.list(draft.own("timeline"));
  let end = 0;
  const own = prompts.map(({ seconds }) => (end += seconds));
  const made = screen.figure.prompts.map((prompt) => prompt.end);
  return own.length === made.length && Number.isFinite(end) && draft.get("request.seconds") === undefined ? own : made;
}

function endPrompt(index, seconds) {
  const lengths = promptEnds().map((end, at, ends) => end - (ends[at - 1] ?? 0));
  lengths[index] = Math.max(lengths[index] + seconds - promptEnds()[index], SHORTEST_PROMPT);
  const list = draft.own("timeline");
  draft.set(
    list,
    draft.list(list).map((prompt, at) => (at in lengths ? { ...prompt, seconds: rounded(lengths[at]) } : prompt)),
  );
  draft.set("request.seconds", undefined);
}

function promptLane() {
  const { take } = screen;
  if (take?.brief.kind !== "clip") {
    const name = take?.clips?.[screen.clipIndex].name ?? take?.title;
    return name
      ? [{ key: name, build: () => element("span", { class: "block" }, name), from: 0, to: screen.seconds }]
      : [];
  }
  const texts = screen.figure.prompts;
  // A cast's prompts have walks and paired actions between them, so their ends are not their own to move.
  const areMovable = draft.get("kind") === "clip" && !draft.hasCast && !take.brief.request.cast;
  const ends = areMovable ? promptEnds() : texts.map(({ end }) => end);
  return ends.flatMap((end, index) => {
    const text = texts[index]?.text ?? "";
    const edge = () =>
      slider(
        "",
        { class: "edge", "aria-label": `End of prompt ${index + 1}` },
        () => promptEnds()[index],
        (time) => endPrompt(index, time),
      );
    const block = {
      key: text,
      build: () => element("span", { class: "block", title: text }, text),
      from: ends[index - 1] ?? 0,
      to: end,
    };
    return areMovable ? [block, { key: index, build: edge, from: end }] : [block];
  });
}

function soundLane() {
  const cues = (role) =>
    draft.list(draft.own(role)).map(({ audio, at = 0 }, index) => {
      const path = draft.own(`${role}.${index}.at`);
      const build = () =>
        slider(
          nameOf(audio),
          { class: `block ${role}` },
          () => draft.get(path) ?? 0,
          (time) => draft.set(path, time),
        );
      return { key: [path, audio], build, from: at, to: at + (screen.figure?.sound_seconds?.[audio] || length) };
    });
  return draft.get("kind") === "clip" ? ["music", "speech"].flatMap(cues) : [];
}

function mover(path) {
  const retime = (time) => {
    const entry = draft.get(path);
    const until = entry.until === undefined ? undefined : rounded(entry.until + time - (entry.time ?? 0));
    makeRoomFor(until ?? time);
    draft.set(path, { ...entry, time, until });
  };
  return [() => draft.get(`${path}.time`) ?? 0, retime];
}

function goalLane() {
  const events = Object.entries(screen.take?.clips?.[screen.clipIndex].events ?? {}).map(([name, time]) => {
    return { key: name, build: () => element("span", { class: "event" }, name.replace("_", " ")), from: time };
  });
  const markers = goals()
    .slice(0, MOST_MARKERS)
    .map(({ path, kind, name, label, time }) => {
      const values = { class: `marker ${kind}`, "aria-label": `${name} on the timeline`, title: name };
      return { key: [path, label], build: () => slider(label, values, ...mover(path)), from: time };
    });
  const pairs = (draft.hasCast ? draft.list("request.together") : []).map(({ action, time = 0 }, index) => {
    const build = () => slider(action, { class: "marker start paired" }, ...mover(`request.together.${index}`));
    return { key: [index, action], build, from: time };
  });
  return [...events, ...markers, ...pairs];
}

function actingLane() {
  const spans = ([list, labelOf]) =>
    draft.list(draft.own(list)).map((entry, index) => {
      const path = draft.own(`${list}.${index}`);
      const build = () => slider(labelOf(entry), { class: "block acting" }, ...mover(path));
      return { key: [path, labelOf(entry)], build, from: entry.time ?? 0, to: entry.until ?? length };
    });
  return draft.get("kind") === "clip" ? Object.entries(SPANS).flatMap(spans) : [];
}

/** The take's sound, inside the block of each of its files. With a cast it fills the lane, to show the others' lines. */
function drawWave() {
  const canvas = byId("wave");
  const boxOf = (block) => [block.offsetLeft, block.offsetTop, block.offsetWidth, block.offsetHeight];
  const boxes = (draft.hasCast ? [canvas] : [...byId("sounds").children]).map(boxOf);
  const key = [player.sound, length, canvas.clientWidth, String(boxes)];
  if (canvas.key?.every((value, at) => value === key[at])) return;
  Object.assign(canvas, { key, width: canvas.clientWidth, height: canvas.clientHeight });
  if (!player.sound) return;
  const samples = player.sound.getChannelData(0);
  const samplesAPixel = (length * player.sound.sampleRate) / canvas.width;
  const pen = canvas.getContext("2d");
  pen.fillStyle = getComputedStyle(canvas).color;
  for (const [left, top, width, height] of boxes) {
    for (let x = left; x < left + width; x++) {
      let peak = 0;
      for (let step = 0; step < WAVE_SAMPLES_A_PIXEL; step++) {
        peak = Math.max(peak, Math.abs(samples[Math.floor((x + step / WAVE_SAMPLES_A_PIXEL) * samplesAPixel)] ?? 0));
      }
      const bar = Math.sqrt(peak) * height;
      pen.fillRect(x, top + (height - bar) / 2, 1, bar);
    }
  }
}

/** Entries that would hide each other go in rows of their own, and the lane grows to hold them. */
function stack(id) {
  const boxes = [...byId(id).children].map((control) => [control, control.getBoundingClientRect()]);
  const rowEnds = [];
  for (const [control, { left, right }] of boxes.sort(([, a], [, b]) => a.left - b.left)) {
    const free = rowEnds.findIndex((end) => end <= left + 1);
    const soonestFree = rowEnds.length < MOST_ROWS ? rowEnds.length : rowEnds.indexOf(Math.min(...rowEnds));
    const row = free < 0 ? soonestFree : free;
    rowEnds[row] = right;
    control.style.setProperty("--row", row);
  }
  byId("timeline").style.setProperty(`--${id}-rows`, Math.max(rowEnds.length, 1));
}

function update() {
  if (!isDragging)
    length = Math.max(
      screen.take ? screen.seconds : 5,
      ...goals()
        .slice(-MOST_MARKERS)
        .map(({ time }) => time),
      0.1,
    );
  const step =
    TICK_SECONDS.find((seconds) => (seconds / length) * byId("tracks").clientWidth >= LEAST_TICK_PIXELS) ?? length;
  const tick = (_, at) => place(element("span", {}, `${rounded(at * step)}`), at * step);
  rebuild(byId("ruler"), [length, step], () => Array.from({ length: Math.ceil(length / step - 0.3) }, tick));
  for (const [id, lane] of Object.entries({
    prompts: promptLane,
    sounds: soundLane,
    goals: goalLane,
    acting: actingLane,
  })) {
    const items = session.isDriving ? [] : lane();
    rebuild(
      byId(id),
      items.map(({ key }) => key),
      () => items.map(({ build }) => build()),
    );
    items.forEach(({ from, to }, at) => place(byId(id).children[at], from, to));
  }
  if (!isDragging) ["sounds", "goals", "acting"].forEach(stack);
  byId("ruler").ariaValueMax = screen.seconds.toFixed(2);
  byId("duration").textContent = screen.take ? `of ${screen.seconds.toFixed(2)} s` : "";
  drawWave();
}

function showPlayhead(seconds) {
  byId("playhead").style.left = percent(clamp(seconds, 0, length));
  byId("ruler").ariaValueNow = seconds.toFixed(2);
  byId("frame").textContent = `frame ${Math.round(seconds * screen.fps)}`;
  if (document.activeElement !== byId("time")) byId("time").value = seconds.toFixed(2);
}

export function startTimeline() {
  for (const source of [screen, draft, player]) source.changed.listen(update);
  new ResizeObserver(update).observe(byId("tracks"));
  view.drawn.listen(showPlayhead);
  byId("tracks").addEventListener("pointerdown", (start) => {
    player.seek(secondsAt(start));
    drag(start, (event) => player.seek(secondsAt(event)));
  });
  const time = byId("time");
  time.addEventListener("focus", () => (player.pause(), time.select()));
  time.addEventListener("input", () => Number.isNaN(parseNumber(time.value)) || player.seek(parseNumber(time.value)));
  time.addEventListener("keydown", (event) => event.key === "Enter" && time.blur());
  time.addEventListener("blur", () => view.redraw());
}
