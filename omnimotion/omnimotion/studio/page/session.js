// Keep the controls, the screen and the studio's takes in step.

import { Failure, call } from "./api.js";
import { signal } from "./dom.js";
import { draft, newSeed, textOf } from "./draft.js";
import * as messages from "./messages.js";
import { player } from "./player.js";
import { loadStanding, screen } from "./screen.js";

const RETRY_MILLISECONDS = 500;
const STORED_DRAFT = "draft";

export const session = { changed: signal(), state: null, isDriving: false, pending: null, waits: 0 };
let showing = { key: null, done: null };
let lastSent = null;

/** The controls say something that the take on screen does not. */
export const hasUnmadeChanges = () => Boolean(screen.take) && textOf(draft.values) !== textOf(screen.values);

/** The page counts as busy, for screen readers, until some work ends. */
export async function whileBusy(work) {
  session.waits++;
  session.changed.send();
  try {
    return await work();
  } finally {
    session.waits--;
    session.changed.send();
  }
}

export function revert() {
  messages.clear();
  draft.replace(screen.values);
}

/** Nothing that was typed or dropped is lost without a way back. */
function offerBack(text, values) {
  messages.say(text, { "Bring my changes back": () => draft.replace(values) });
}

export function hasSomethingToMake() {
  const { kind, request, drive } = draft.values;
  if (kind === "clip")
    return ["timeline", "music", "speech", "path", "targets", "reference", "cast", "keep", "edit"].some(
      (name) => name in request,
    );
  return kind === "cycle" ? "timeline" in request : kind === "drive" && Boolean(drive?.recording);
}

/** Put on screen what the state says. The controls follow, unless they are what it was made from: they may be ahead. */
export function show() {
  const { run, shown, picked } = session.state;
  const rig = draft.get("request.output.rig");
  const key = session.isDriving ? null : JSON.stringify(shown.length ? [run, shown, picked] : [run, rig]);
  if (key === showing.key) return showing.done;
  const load = async () => {
    const before = screen.take?.number;
    const standing = () => loadStanding({ request: { seed: "0", output: { rig } } });
    const isShown = await (shown.length ? screen.showTakes(run, shown, picked) : screen.show([standing()]));
    if (isShown && screen.take && screen.take.number !== before && textOf(screen.values) !== lastSent)
      draft.replace(screen.values);
  };
  showing = { key, done: key && whileBusy(load) };
  showing.done?.catch(() => (showing.key = null));
  return showing.done;
}

export async function accept(state) {
  if (state.run !== session.state?.run || state.version > session.state.version) session.state = state;
  messages.showWork(session.state.work);
  session.changed.send();
  await show();
}

async function make(restarts) {
  const unreadable = document.querySelector(".unreadable");
  if (unreadable) throw new Failure({ text: unreadable.problem, field: unreadable.dataset.path });
  if (!draft.get("request.seed")) draft.set("request.seed", newSeed());
  if (["set", "drive"].includes(draft.get("kind"))) draft.set("compare", false);
  const values = draft.values;
  if (session.pending?.text === textOf(values)) {
    session.pending.restarts ||= restarts;
    return;
  }
  const asked = { text: textOf(values), restarts };
  session.pending = asked;
  lastSent = asked.text;
  messages.clear();
  session.changed.send();
  try {
    await accept(await call("make", { brief: draft.brief, compare: Boolean(values.compare) }));
    if (asked.restarts) player.restart();
  } catch (failure) {
    if (failure.kind !== "cancelled" || !screen.take) throw failure;
    const wanted = draft.values;
    revert();
    offerBack(`Cancelled. The controls show take ${screen.take.number} again.`, wanted);
  } finally {
    if (session.pending === asked) session.pending = null;
    session.changed.send();
  }
}

export const generate = () => make(true);

export function anotherTake() {
  draft.set("request.seed", newSeed());
  return generate();
}

/** Ask for another of the kept takes, and have the controls describe it. */
function move(name, values) {
  if (session.isDriving) return;
  lastSent = null;
  messages.clear();
  const unmade = hasUnmadeChanges() && !values.alone && draft.values;
  return whileBusy(async () => {
    await accept(await call(name, values));
    if (screen.take) draft.replace(screen.values);
    if (unmade) offerBack("The changes that were not made are put aside.", unmade);
  });
}

export const pick = (number, alone = false) => move("pick", { number, alone });
export const redo = () => move("step", { steps: 1 });
export const cancel = async () => accept(await call("cancel"));

/** Empty controls for the next shot, with the same character. */
export function startAfresh() {
  const output = { rig: draft.get(draft.own("output.rig")), fps: draft.get("request.output.fps") };
  const fresh = { kind: draft.get("kind"), request: { seed: newSeed(), output } };
  return whileBusy(async () => {
    await move("clear", {});
    draft.replace(fresh);
    player.seek(0);
    await show();
  });
}

export function undo() {
  if (hasUnmadeChanges() && !session.pending) {
    const wanted = draft.values;
    revert();
    return offerBack("The changes that were not made are undone.", wanted);
  }
  return session.pending ? cancel() : move("step", { steps: -1 });
}

export async function remove(number) {
  if (session.isDriving) return;
  lastSent = null;
  await whileBusy(async () => accept(await call("delete", { number })));
  messages.say(`Take ${number} is deleted.`, { Undo: () => move("step", { steps: -1 }) });
}

/** The motion follows each finished change. A move set takes long, so it waits for Generate. */
function follow() {
  if (session.isDriving || !session.state) return;
  const isLeavingComparison =
    screen.placed.length > 1 && textOf(draft.values) === textOf({ ...screen.values, compare: false });
  if (isLeavingComparison) return pick(screen.take.number, true);
  if (screen.take && !hasUnmadeChanges()) return session.pending ? pick(screen.take.number) : messages.clear();
  return hasSomethingToMake() ? make(!screen.take) : show();
}

async function watch() {
  let isLost = false;
  for (;;) {
    try {
      const state = await call("state", isLost ? {} : { run: session.state.run, version: session.state.version });
      if (isLost) messages.clear();
      isLost = false;
      accept(state);
    } catch (failure) {
      if (!isLost) messages.report(failure);
      isLost = true;
      messages.showWork([]);
      await new Promise((done) => setTimeout(done, RETRY_MILLISECONDS));
    }
    // A browser has only six connections for all of a site's tabs.
    if (document.hidden)
      await new Promise((done) => document.addEventListener("visibilitychange", done, { once: true }));
  }
}

export async function start() {
  const stored = JSON.parse(sessionStorage.getItem(STORED_DRAFT));
  await accept(await call("state")).catch(messages.report);
  watch();
  if (stored && stored.over === (screen.take?.number ?? null)) draft.replace(stored.values);
  addEventListener("pagehide", () => {
    sessionStorage.setItem(STORED_DRAFT, JSON.stringify({ over: screen.take?.number ?? null, values: draft.values }));
  });
  draft.committed.listen(follow);
  player.restart();
  await show();
}
