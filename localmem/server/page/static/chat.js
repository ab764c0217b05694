import { announce, call, events, ofAgent, state } from "./api.js";
import { $, acting, count, empty, h, redraw } from "./dom.js";

const log = $("log");
let replying;

const bubble = (role, text) => h(`div.message.${role}`, {}, text);

/** Something that happened on the way to a reply. */
const step = (kind, title, detail, id = "") =>
  h(`details.step.${kind}`, { id }, h("summary", { id: id && `${id}-summary` }, title), h("pre", {}, detail));

const signature = (name, given) => `${name}(${Object.values(given).map((value) => JSON.stringify(value)).join(", ")})`;

const remembered = (fact) => h(`div.saved.${fact.state}`, { title: fact.state === "current" ? "Remembered" : "No longer held" }, fact.text);

function keepingTheEnd(change) {
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
  change();
  if (wasAtEnd) log.scrollTop = log.scrollHeight;
}

function* drawn(messages) {
  for (const [index, message] of messages.entries()) {
    const [id, next] = [`step-${message.id}`, messages[index + 1]];
    if (message.role === "recall") {
      const lines = message.text.split("\n").slice(1).filter((line) => !line.startsWith("Answer from that"));
      yield step("recall", `Recalled ${count(lines.length, "line")}`, lines.join("\n"), id);
    } else if (message.role !== "tool" && message.text) yield bubble(message.role, message.text);
    for (const one of message.calls) {
      yield step("call", signature(one.name, one.arguments), next?.role === "tool" ? next.text : "No result yet.", id);
    }
    yield* message.facts.map(remembered);
    if (message.is_evicted && !next?.is_evicted) yield h("p.divider", {}, "The messages above have left the context");
  }
}

export async function showChat() {
  if (replying) return;
  const agent = state.agent;
  const messages = await call("GET", ofAgent("/chat"));
  if (replying || agent !== state.agent) return;
  const welcome = empty("Tell the agent something about yourself, and see it appear in its memory.");
  keepingTheEnd(() => redraw(log, messages.length ? [...drawn(messages)] : welcome));
}

function stepOf(event) {
  switch (event.event) {
    case "Recalled":
      return step("recall", `Recalled ${count(event.lines.length, "line")}`, event.lines.join("\n"));
    case "Consulted":
      return step("recall", `Read ${count(event.quotes.length, "passage")}`, event.quotes.map((one) => `${one.place}\n${one.text}`).join("\n\n"));
    case "Called":
      return step("call", signature(event.name, event.arguments), event.result);
    case "Evicted":
      return step("call", `Summarised ${count(event.messages, "older message")}`, event.summary);
  }
}

async function send(text) {
  const waiting = h("div.waiting", { ariaLabel: "Thinking" }, h("i"), h("i"), h("i"));
  let reply, hasBegun;
  log.querySelector(".empty")?.remove();
  log.append(bubble("user", text), waiting);
  log.scrollTop = log.scrollHeight;
  try {
    for await (const event of events(ofAgent("/chat"), { text }, replying.signal)) {
      hasBegun = true;
      keepingTheEnd(() => {
        if (event.event === "Text" && reply) reply.append(event.text);
        else if (event.event === "Text") waiting.before((reply = bubble("assistant", event.text.trimStart())));
        else waiting.before(stepOf(event) ?? "");
      });
      if (event.event !== "Text") reply = null;
      if (event.event === "Called") announce("changed");
    }
  } finally {
    if (!hasBegun) $("message").value = [text, $("message").value].filter(Boolean).join("\n");
    waiting.remove();
  }
}

function setReplying(controller) {
  replying = controller;
  state.isReplying = log.ariaBusy = Boolean(controller);
  $("send").textContent = controller ? "Stop" : "Send";
}

$("composer").onsubmit = acting(async () => {
  const text = $("message").value;
  if (replying) return replying.abort();
  if (!text.trim()) return;
  $("message").value = "";
  setReplying(new AbortController());
  try {
    await send(text);
  } finally {
    setReplying(null);
    announce("replied");
    announce("changed");
  }
});

$("message").onkeydown = (event) => {
  if (event.key === "Escape") replying?.abort();
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!replying) $("composer").requestSubmit();
};

state.addEventListener("opened", () => {
  replying?.abort();
  log.replaceChildren();
});
