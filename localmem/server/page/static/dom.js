// Every text reaches the page through `append` or a property, and so is never read as HTML.

export const $ = (id) => document.getElementById(id);

/** `h("p.soft", {title}, ...children)`. Children that are false or empty are left out. */
export function h(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  if (classes.length) element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const when = (time) =>
  new Date(time).toLocaleString([], { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

export const empty = (text) => h("p.empty", {}, text);

/** Keeps the keyboard's place, and open details, among elements that have an id. */
export function redraw(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement.id;
  const opened = [...container.querySelectorAll("details[open][id]")].map((one) => one.id);
  container.replaceChildren(...children.flat().filter(Boolean));
  for (const id of opened) $(id)?.setAttribute("open", "");
  if (!focused) return;
  container.tabIndex = Math.max(container.tabIndex, -1); // never another button, which Enter would press
  ($(focused) ?? container).focus({ preventScroll: true });
}

let fading;

export function notify(text, isError = false) {
  $("notice").className = isError ? "error" : "";
  $("notice").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => $("notice").replaceChildren(), isError ? 12000 : 5000);
}

/** An event handler whose failure is shown. */
export const acting = (action) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await action(event);
  } catch (error) {
    if (error.name !== "AbortError") notify(error.message, true);
  }
};

/** Resolves to whether the user chose `verb`. */
export function ask(title, content, verb, tone = "strong") {
  const dialog = $("dialog");
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const buttons = h("footer", {}, cancel, h(`button.${tone}`, { value: "yes" }, verb));
  dialog.replaceChildren(h("form", { method: "dialog" }, h("h2", { id: "dialog-title" }, title), content, buttons));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}
