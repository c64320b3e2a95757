// Files that come in, by a drop or a chooser, and files that go out.

import { Failure, call, upload } from "./api.js";
import { byId, element } from "./dom.js";
import { draft, newSeed } from "./draft.js";
import * as messages from "./messages.js";
import { player } from "./player.js";
import { screen } from "./screen.js";
import { generate, hasSomethingToMake, whileBusy } from "./session.js";

const MOST_BYTES = 2 ** 28; // As in uploads.py. A browser would send a larger file whole before it read the refusal.
const DOWNLOAD_MILLISECONDS = 60_000;
const WAITING = "a person stands still";
const ROLES = {
  rig: { label: "the character", path: () => draft.own("output.rig") },
  music: { label: "music", path: () => draft.own("music"), entry: (audio) => [{ audio }] },
  speech: { label: "speech", path: () => draft.own("speech"), entry: withLine },
  reference: { label: "a style reference", path: () => draft.own("reference") },
  scene: { label: "the scene", path: () => "request.scene.file" },
  definition: { label: "the move set", path: () => "move_set.definition" },
};

export const nameOf = (address) => address.split("/").at(-1);

/** A new line follows the last one. */
function withLine(audio) {
  const lines = draft.list(draft.own("speech"));
  const ends = lines.map((line) => (line.at ?? 0) + (screen.figure?.sound_seconds?.[line.audio] ?? 0));
  return [...lines, { audio, at: Math.ceil(10 * Math.max(0, ...ends)) / 10 }];
}

function use(batch, { address, role, roles }, wasGuessed) {
  const { label, path, entry = (plain) => plain } = ROLES[role];
  const place = path();
  const before = draft.get(place);
  if (role === "definition") draft.set("kind", "set");
  if (["music", "speech", "scene"].includes(role)) draft.set("kind", "clip");
  // A room is drawn, and its things are listed, only as part of a take.
  if (role === "scene" && !hasSomethingToMake()) draft.set("request.timeline.0.text", WAITING);
  messages.clear();
  draft.commit(place, entry(address));
  if (!wasGuessed) return;
  const instead = (other) => () =>
    whileBusy(async () => {
      const opened = await call("open", { batch, role: other });
      draft.set(place, before);
      use(batch, opened, true);
    });
  const others = roles
    .filter((other) => other !== role)
    .map((other) => [`Use as ${ROLES[other].label}`, instead(other)]);
  messages.say(`${nameOf(address)} is used as ${label}.`, Object.fromEntries(others));
}

/** With no role, the studio tells what the files are for. */
async function receive(files, role) {
  const tooLarge = files.find(({ size }) => size > MOST_BYTES);
  if (tooLarge) throw new Failure({ text: `${tooLarge.name}: it is over the limit of ${MOST_BYTES / 2 ** 20} MiB` });
  const batch = Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) =>
    byte.toString(16).padStart(2, "0"),
  ).join("");
  for (const file of files) await upload(batch, file);
  const opened = await call("open", { batch, role });
  if (!opened.brief) return use(batch, opened, !role);
  draft.replace({ ...opened.brief, request: { seed: newSeed(), ...opened.brief.request } });
  return generate();
}

export function choose(role) {
  const chooser = element("input", {
    type: "file",
    multiple: "",
    change: () => whileBusy(() => receive([...chooser.files], role)),
  });
  chooser.click();
}

/** It names the take that is on screen as it is pressed, whatever is being made. */
export async function save() {
  if (!screen.take) throw new Failure({ text: "There is nothing to save yet. Generate a motion first." });
  const file = await call("save", { number: screen.take.number, ending: byId("format").value });
  const link = element("a", { href: URL.createObjectURL(file), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MILLISECONDS);
  messages.say(`Saved ${file.name}.`);
}

export function acceptDrops() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.remove("dropping");
    player.wake();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      return messages.report(
        new Failure({ text: "A folder cannot be dropped. Drop its files together, or a ZIP archive of it." }),
      );
    }
    whileBusy(() => receive([...event.dataTransfer.files], event.target.closest?.("[data-role]")?.dataset.role));
  });
}
