import { announce, call, ofAgent, state } from "./api.js";
import { $, acting, count, empty, h, notify, redraw, when } from "./dom.js";
import { forgetButton } from "./search.js";

const AUTHORS = { agent: "The agent", user: "You", shared: "Another agent" };
const SIGNS = { added: "added", restored: "added", moved: "moved" };

const editors = new Map(); // by label. One stays as it is while memory changes around it
let shown, known;

const undoButton = (number, id) =>
  h("button.quiet", {
    id,
    onclick: acting(async () => {
      const { remarks } = await call("POST", ofAgent(`/changes/${number}/undo`));
      notify(["Undone.", ...remarks].join(" "));
      announce("changed");
    }),
  }, "Undo");

function fact(one) {
  const source = one.quote === null ? "Added by hand or by a client" : h("q", {}, one.quote);
  const about = h("div.about", {},
    h("p", {}, source),
    one.earlier.map((text) => h("p", {}, "Replaced ", h("s", {}, text))),
    h("footer", {}, h("time", {}, when(one.time)), one.change && undoButton(one.change, `undo-fact-${one.id}`), forgetButton(`note ${one.id}`)),
  );
  const summary = h("summary", { id: `fact-${one.id}-summary` }, one.text);
  return h(`details.fact${known && !known.has(one.id) ? ".fresh" : ""}`, { id: `fact-${one.id}` }, summary, about);
}

function edit(block) {
  const text = h("textarea", { id: `edit-${block.label}`, value: block.text, ariaLabel: `Text of ${block.label}` });
  const close = () => {
    editors.delete(block.label);
    drawMemory(shown);
    $(`edit-${block.label}`)?.focus();
  };
  const save = acting(async () => {
    await call("PUT", ofAgent(`/blocks/${encodeURIComponent(block.label)}`), { text: text.value, was: block.text });
    close();
    announce("changed");
  });
  const buttons = [h("button", { id: `cancel-${block.label}`, type: "button", onclick: close }, "Cancel"), h("button.strong", { id: `save-${block.label}` }, "Save")];
  const form = h("form.editor", { onsubmit: save }, text, h("footer", {}, h("span.soft", {}, "One fact to a line"), buttons));
  form.onkeydown = (event) => {
    if (event.key === "Escape") close();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  editors.set(block.label, form);
  drawMemory(shown);
}

function card(block) {
  const editor = editors.get(block.label);
  const notes = [block.description, block.read_only && "read-only", block.is_shared && "shared"].filter(Boolean);
  const size = h("span.size", {}, `${block.text.length.toLocaleString()} / ${block.limit.toLocaleString()}`);
  const opener = h("button.quiet", { id: `edit-${block.label}`, ariaLabel: `Edit ${block.label}`, onclick: () => edit(block) }, "Edit");
  const head = h("header", {}, h("h2", {}, block.label), h("span.soft", {}, notes.join(" · ")), size, !editor && opener);
  return h("article.card", {}, head, editor ?? (block.facts.length ? block.facts.map(fact) : empty("Nothing yet.")));
}

export function drawMemory(memory) {
  shown = memory;
  const titled = (title, note, ...content) =>
    h("article.card", {}, h("header", {}, h("h2", {}, title), h("span.soft", {}, note)), ...content);
  const more = memory.note_count > memory.notes.length && empty("Search finds the older ones.");
  redraw($("memory"),
    memory.blocks.map(card),
    memory.summary && titled("Summary", "of what has left the context", h("p.prose", {}, memory.summary)),
    titled("Archive", count(memory.note_count, "note"), memory.notes.map(fact), more),
  );
  known = new Set([...memory.notes, ...memory.blocks.flatMap((block) => block.facts)].map((one) => one.id));
}

function change(one) {
  const about = [AUTHORS[one.by], when(one.time), one.undoes && `undid change ${one.undoes}`, one.undone_by && "undone"];
  const edits = one.edits.map((done) =>
    h(`p.edit.${SIGNS[done.action] ?? "removed"}`, { title: done.action }, h("span", {}, done.text), h("small", {}, done.now_in ?? done.was_in ?? "archive")),
  );
  return h(`article.card${one.undone_by ? ".undone" : ""}`, {},
    h("header", {}, h("h2", {}, `Change ${one.number}`), h("span.soft", {}, about.filter(Boolean).join(" · ")), !one.undone_by && undoButton(one.number, `undo-${one.number}`)),
    edits,
    one.quote && h("p.about", {}, h("q", {}, one.quote)),
  );
}

export const drawHistory = ({ changes }) => redraw($("history"), changes.length ? changes.map(change) : empty("Nothing has changed yet."));

state.addEventListener("opened", () => {
  editors.clear();
  known = null;
});
