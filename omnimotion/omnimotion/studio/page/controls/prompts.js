// A prompt's box, which offers the model's actions as one types.

import { words } from "./fields.js";
import { call } from "../api.js";
import { element } from "../dom.js";
import { draft } from "../draft.js";

/** `submit` is called on Enter, and when a suggestion is taken. */
export function promptBox(path, name, placeholder, submit) {
  const input = words(path, name, placeholder);
  const list = element("ul", {
    role: "listbox",
    id: `suggestions-${path}`,
    "aria-label": `Suggestions for ${name}`,
    hidden: "",
  });
  let offered = [];
  let active = -1;
  let latest = 0;

  function offer(prompts, chosen = -1) {
    [offered, active] = [prompts, chosen];
    const option = (prompt, at) => {
      const values = {
        role: "option",
        id: `${list.id}-${at}`,
        "aria-selected": String(at === active),
        click: () => take(prompt),
      };
      return element("li", values, prompt);
    };
    list.replaceChildren(...prompts.map(option));
    list.hidden = !prompts.length;
    input.setAttribute("aria-expanded", String(!list.hidden));
    if (active < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${list.id}-${active}`);
  }

  function close() {
    latest++;
    offer([]);
  }

  function take(prompt) {
    close();
    draft.set(path, prompt);
    submit();
  }

  async function ask() {
    const asked = ++latest;
    const prompts = await call("suggest", { typed: input.value });
    if (asked === latest && document.activeElement === input) offer(prompts);
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && offered.length)
      offer(offered, (Math.max(active, -Math.max(step, 0)) + step + offered.length) % offered.length);
    else if (step) ask();
    else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) take(offered[active] ?? input.value);
    else if (event.key === "Escape" && offered.length) close();
    else return;
    event.preventDefault();
  }

  for (const [attribute, value] of Object.entries({
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": list.id,
  })) {
    input.setAttribute(attribute, value);
  }
  close();
  input.addEventListener("input", ask);
  input.addEventListener("keydown", onKey);
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus, so the list stays for the click.
  return element("div", { class: "prompt" }, input, list);
}
