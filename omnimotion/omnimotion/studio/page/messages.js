// Errors, warnings and progress. They lie over the scene, so they never scroll out of sight.

import { Failure } from "./api.js";
import { button, byId, element, iconButton, rebuild } from "./dom.js";
import { draft } from "./draft.js";
import { screen } from "./screen.js";

const NOTES_SHOWN = 3;

const controlsAt = (path) =>
  [...document.querySelectorAll("[data-path]")].filter((control) => `${control.dataset.path}.`.startsWith(`${path}.`));

function reveal(path) {
  const member = path.match(/^request\.cast\.(\d+)/);
  if (member) draft.member = Number(member[1]);
  const [control] = controlsAt(path);
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
}

function message(kind, text, actions, dismiss) {
  const buttons = Object.entries(actions).map(([label, act]) =>
    button(label, () => (dismiss?.(), act()), { class: "small" }),
  );
  return element(
    "div",
    { class: `message ${kind}` },
    element("p", {}, text),
    buttons,
    dismiss && iconButton("close", "Dismiss", dismiss),
  );
}

export function clear() {
  byId("alert").replaceChildren();
  byId("status").replaceChildren();
  document
    .querySelectorAll("[aria-invalid]:not(.unreadable)")
    .forEach((control) => control.removeAttribute("aria-invalid"));
}

/** `actions` holds a function for each button's label. */
export function say(text, actions = {}) {
  byId("status").replaceChildren(message("note", text, actions, () => byId("status").replaceChildren()));
}

export function report(failure) {
  if (failure.kind === "replaced") return;
  if (failure.kind === "cancelled") return say("Cancelled.");
  clear();
  const controls = failure.field ? controlsAt(failure.field) : [];
  controls.forEach((control) => control.setAttribute("aria-invalid", "true"));
  const canShow = controls.length || failure.field?.startsWith("request.cast.");
  byId("alert").append(message("error", failure.message, canShow ? { Show: () => reveal(failure.field) } : {}, clear));
  if (!(failure instanceof Failure)) console.error(failure);
}

export function showWork(work) {
  const job = work.at(-1);
  byId("work").hidden = !job;
  if (!job) return;
  byId("work-label").textContent = `${job.label}…`;
  if (job.share === null) byId("progress").removeAttribute("value");
  else byId("progress").value = job.share;
}

screen.changed.listen(() => {
  const notes = screen.take?.notes ?? [];
  const lines = notes
    .slice(0, NOTES_SHOWN)
    .map(({ text, field }) => message("warning", text, field ? { Show: () => reveal(field) } : {}));
  const rest = notes.slice(NOTES_SHOWN).map(({ text }) => element("p", {}, text));
  const more = element("details", { class: "message warning" }, element("summary", {}, `${rest.length} more`), rest);
  rebuild(byId("notes"), notes, () => [lines, rest.length && more]);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  report(event.reason);
});
