// Controls that are tied to a path in the draft. None rewrites what is being typed.

import { Failure, call } from "../api.js";
import { button, element, icon, iconButton, rebuild } from "../dom.js";
import { draft } from "../draft.js";
import { choose, nameOf } from "../files.js";
import { rounded } from "../goals.js";
import { report } from "../messages.js";

const MOST_ROWS = 50; // A request may bring a path of thousands of points.

/** What the lists offer, as choices.py has it. */
export const choices = await call("choices");

/** A comma is a decimal point too, unless it could as well mark thousands. It gives NaN for what is no number. */
export function parseNumber(text) {
  const plain = text.trim().replace("\u2212", "-");
  const isNumber = /^[-+]?(\d+([.,]\d*)?|[.,]\d+)$/.test(plain) && !/^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain);
  return isNumber ? Number(plain.replace(",", ".")) : NaN;
}

/** `read` turns text into a value, and throws if it cannot. */
function typed(path, name, read, values) {
  const input = element("input", {
    type: "text",
    autocomplete: "off",
    "aria-label": name,
    "data-path": path,
    ...values,
  });
  let written;
  const mark = (problem) => {
    input.problem = problem;
    input.classList.toggle("unreadable", Boolean(problem));
    if (!problem) input.removeAttribute("aria-invalid");
  };
  input.addEventListener("input", () => {
    try {
      written = read(input.value);
    } catch (error) {
      return mark(`${input.getAttribute("aria-label")}: ${error.message}`);
    }
    mark(null);
    draft.set(path, written);
  });
  input.finish = () => (input.problem ? report(new Failure({ text: input.problem, field: path })) : draft.commit());
  input.refresh = (isReplaced) => {
    const value = draft.get(path);
    if (value === written && !(isReplaced && input.problem)) return;
    written = value;
    input.value = typeof value === "number" ? String(rounded(value, 1e4)) : (value ?? "");
    mark(null);
  };
  return input;
}

function finishing(input) {
  input.addEventListener("change", () => input.isLeaving || input.finish());
  return input;
}

export function number(path, name, { isOptional = false, placeholder = isOptional ? "auto" : "0", step = 0.1 } = {}) {
  const read = (text) => {
    if (!text.trim()) return isOptional ? undefined : 0;
    if (Number.isNaN(parseNumber(text))) throw new Error(`"${text}" is not a number; write it like 2.5`);
    return parseNumber(text);
  };
  const input = finishing(typed(path, name, read, { inputmode: "decimal", placeholder, class: "number" }));
  const steps = { ArrowUp: step, ArrowDown: -step };
  input.addEventListener("keydown", (event) => {
    if (!(event.key in steps)) return;
    event.preventDefault();
    draft.set(path, rounded((draft.get(path) ?? 0) + steps[event.key], 1e4));
  });
  input.addEventListener("keyup", (event) => event.key in steps && draft.commit());
  return input;
}

export function seed(path, name) {
  const read = (text) => {
    if (!/^\d*$/.test(text.trim())) throw new Error("it must be a whole number");
    return text.trim().replace(/^0+(?=\d)/, "");
  };
  return finishing(typed(path, name, read, { inputmode: "numeric", placeholder: "random" }));
}

/** The motion does not follow it by itself. */
export const words = (path, name, placeholder) => typed(path, name, (text) => text, { placeholder });
export const text = (path, name, placeholder) => finishing(words(path, name, placeholder));

/** Three numbers, which come into being together. */
export function vector(path, name, axes = ["x", "y", "z"]) {
  return axes.map((axis, index) => labelled(axis, number(`${path}.${index}`, `${name} ${axis}`)));
}

export function toggle(path, label, on = true) {
  const input = element("input", {
    type: "checkbox",
    "data-path": path,
    change: () => draft.commit(path, input.checked && on),
  });
  input.refresh = () => (input.checked = Boolean(draft.get(path)));
  return element("label", { class: "toggle" }, input, label);
}

/** `options` gives a label for each value. A value that an opened request brought is listed too. */
export function choice(path, name, options) {
  const select = element("select", {
    "aria-label": name,
    "data-path": path,
    change: () => draft.commit(path, select.value || undefined),
  });
  select.refresh = () => {
    const value = draft.get(path) ?? "";
    const listed = typeof options === "function" ? options() : options;
    const all = Object.entries(value in listed || !value ? listed : { ...listed, [value]: value });
    rebuild(select, all, () => all.map(([key, label]) => element("option", { value: key }, label)));
    select.value = value || all[0]?.[0];
  };
  return select;
}

export const named = (values) => Object.fromEntries(values.map((value) => [value, value.replaceAll("_", " ")]));
export const labelled = (label, control) =>
  element("label", { class: "labelled" }, element("span", {}, label), control);
export const hint = (words) => element("p", { class: "hint" }, words);
export const row = (...controls) => element("div", { class: "row" }, controls.flat());

export const remover = (path, name) => iconButton("close", `Remove ${name.toLowerCase()}`, () => draft.remove(path));
export const card = (...rows) => element("div", { class: "card" }, rows.flat());

/** `build` is given each entry's path and number. */
export function rows(list, build) {
  const count = draft.list(list).length;
  const built = Array.from({ length: Math.min(count, MOST_ROWS) }, (_, index) => build(`${list}.${index}`, index + 1));
  return count > MOST_ROWS ? [...built, hint(`and ${count - MOST_ROWS} more`)] : built;
}

export function adder(label, click, values = {}) {
  return button([icon("plus"), label], click, { class: "small", ...values });
}

export function fileChip(address, remove, ...more) {
  const name = nameOf(address);
  return row(
    element("span", { class: "file", title: name }, name),
    more,
    iconButton("close", `Remove ${name}`, remove),
  );
}

/** A place to drop or choose one file. */
export function fileSlot(path, role, label) {
  const address = draft.get(path);
  const chooser = button([icon("file"), label], () => choose(role), { class: "slot" });
  return element(
    "div",
    { "data-role": role },
    address ? fileChip(address, () => draft.commit(path, undefined)) : chooser,
  );
}

function refresh(isReplaced) {
  document.querySelectorAll("[data-path]").forEach((control) => control.refresh(isReplaced));
}

/** Call it after the controls' own builders have begun to listen, so that new controls get their values. */
export function tieToDraft() {
  draft.replaced.listen(() => refresh(true));
  draft.changed.listen(() => refresh(false));
  refresh(false);
}
