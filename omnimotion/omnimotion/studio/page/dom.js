// Build elements. Text is only ever set as text, so nothing that a user names can become markup.

export const byId = (id) => document.getElementById(id);

/** Values that are functions are listeners, and the others are attributes. */
export function element(tag, values = {}, ...children) {
  const isDrawing = ["svg", "path", "use"].includes(tag);
  const made = isDrawing ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(values)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== undefined && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const icon = (name) =>
  element("svg", { class: "icon", "aria-hidden": "true" }, element("use", { href: `#icon-${name}` }));
export const button = (label, click, values = {}) => element("button", { type: "button", click, ...values }, label);
export const iconButton = (name, label, click) =>
  button(icon(name), click, { class: "quiet square", "aria-label": label, title: label });

/** Build a container's children anew only if `shape` has changed, so that typing and clicks are not cut short. */
export function rebuild(container, shape, build) {
  const key = JSON.stringify(shape);
  if (container.shape === key) return;
  container.shape = key;
  const nameOf = (control) => control.getAttribute("aria-label") ?? control.textContent;
  const focused = container.contains(document.activeElement) && nameOf(document.activeElement);
  const children = [build()].flat(2).filter(Boolean);
  if (focused) document.activeElement.isLeaving = true; // Chromium tells a field that it removes that it has changed.
  container.replaceChildren(...children);
  if (focused)
    [...container.querySelectorAll("input, select, button")].find((control) => nameOf(control) === focused)?.focus();
}

const STILL_PIXELS = 3;

/** Follow the pointer that has just gone down. `end` is told whether it moved. */
export function drag(start, move, end = () => {}) {
  const listening = new AbortController();
  let hasMoved = false;
  let last = start;
  const finish = (event) => {
    listening.abort();
    end(hasMoved, event);
  };
  const follow = (event) => {
    hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > STILL_PIXELS;
    if (!hasMoved) return;
    move(event, event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
  };
  addEventListener("pointermove", follow, { signal: listening.signal });
  for (const kind of ["pointerup", "pointercancel"]) addEventListener(kind, finish, { signal: listening.signal });
}

/** A list of functions to call when something happens. */
export function signal() {
  const listeners = [];
  return {
    listen: (listener) => listeners.push(listener),
    send: (...values) => listeners.forEach((listener) => listener(...values)),
  };
}
