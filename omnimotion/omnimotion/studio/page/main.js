// Start the page, and keep its frame up to date.

import { startCommands, updateButtons } from "./commands.js";
import { startPanel } from "./controls/panel.js";
import { startTakeList } from "./controls/take_list.js";
import { startTimeline } from "./controls/timeline.js";
import { byId, element, rebuild } from "./dom.js";
import { draft } from "./draft.js";
import { acceptDrops } from "./files.js";
import { player } from "./player.js";
import { view } from "./scene/view.js";
import { screen } from "./screen.js";
import { hasUnmadeChanges, session, start, whileBusy } from "./session.js";

const FORMATS = { csv: "CSV (face)", json: "JSON (facts)", request: "Request" };
const kinds = [...document.querySelectorAll("[data-kind]")];

function heading() {
  const { take } = screen;
  if (session.isDriving) return "Driving. W, A, S and D move, Shift runs and Esc stops.";
  if (view.isPlacingPath) return "Click on the floor to add points, in the order of the walk. Esc ends it.";
  return take
    ? `Take ${take.number}: ${take.title}, ${take.seconds.toFixed(1)} s, seed ${take.seed}`
    : "Type a prompt, or drop a sound or a character here.";
}

function updateFormats() {
  const select = byId("format");
  const formats = screen.take?.formats ?? ["glb"];
  const chosen = select.value;
  rebuild(select, formats, () =>
    formats.map((value) => element("option", { value }, FORMATS[value] ?? value.toUpperCase())),
  );
  if (formats.includes(chosen)) select.value = chosen;
}

/** Text that is set again would be read out again, and would cut short a click on it. */
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function update() {
  const kind = draft.get("kind");
  for (const control of kinds) {
    control.ariaPressed = String(control.dataset.kind === kind);
    control.disabled = session.isDriving;
  }
  setText("heading", heading());
  setText("generate", session.isDriving ? "Stop and keep" : kind === "drive" ? "Start driving" : "Generate");
  setText("unmade-text", `Not made yet: take ${screen.take?.number} has other settings.`);
  byId("comparing").hidden = !["clip", "cycle"].includes(kind);
  byId("unmade").hidden = !hasUnmadeChanges() || Boolean(session.pending);
  document.body.ariaBusy = String(!screen.picked || Boolean(session.pending) || session.waits > 0);
  updateFormats();
  updateButtons();
}

view.start();
startPanel();
startTakeList();
startTimeline();
startCommands();
acceptDrops();
for (const control of kinds) control.addEventListener("click", () => draft.set("kind", control.dataset.kind));
byId("speed").addEventListener("change", () => player.change({ speed: Number(byId("speed").value) }));
for (const source of [draft, screen, session, player, view]) source.changed.listen(update);
update();
await whileBusy(start);
if (!screen.take && document.activeElement === document.body) document.querySelector("[role=combobox]")?.focus();
