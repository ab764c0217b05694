import { announce, call, ofAgent, state } from "./api.js";
import { drawBoards } from "./boards.js";
import { showChat } from "./chat.js";
import { $, acting, ask, h, notify } from "./dom.js";
import { drawDocuments } from "./documents.js";
import { drawHistory, drawMemory } from "./memory.js";
import "./search.js";

const POLL_MS = 2000; // other clients and the terminal change memory too
const isNarrow = matchMedia("(width < 56rem)");
const PARTS = { instructions: "Instructions", blocks: "Blocks", summary: "Summary", queue: "Messages" };

let drawn = "";
let turn = 0;
let isContextStale, isMeasuring;

function show(view) {
  view = view === "chat" && !isNarrow.matches ? "memory" : view;
  document.body.dataset.view = view;
  for (const button of document.querySelectorAll("nav button")) button.ariaCurrent = button.dataset.view === view;
  for (const section of document.querySelectorAll("aside > section")) section.hidden = section.id !== view;
  if (view === "boards") acting(drawBoards)();
}

async function refresh() {
  const own = ++turn;
  const memory = await call("GET", ofAgent());
  const seen = JSON.stringify([state.agent, memory]);
  if (own !== turn || seen === drawn) return;
  drawn = seen;
  if (![...$("model").options].some((option) => option.value === memory.model)) $("model").add(new Option(memory.model));
  $("model").value = memory.model;
  drawMemory(memory);
  drawHistory(memory);
  drawDocuments(memory);
  await showChat();
  isContextStale = true;
}

/** One request at a time, since it waits its turn among the replies. */
async function keepContext() {
  if (!isContextStale || isMeasuring || state.isReplying) return;
  [isContextStale, isMeasuring] = [false, true];
  await drawContext().catch((error) => $("context").replaceChildren(error.message));
  isMeasuring = false;
}

async function drawContext() {
  const agent = state.agent;
  const fill = await call("GET", ofAgent("/context"));
  if (agent !== state.agent) return;
  const parts = Object.entries(PARTS);
  const bar = parts.map(([part]) => h(`i.${part}`));
  parts.forEach(([part], index) => (bar[index].style.width = `${(100 * fill[part]) / fill.window}%`));
  const used = parts.reduce((sum, [part]) => sum + fill[part], 0);
  const legend = parts.map(([part, name]) => h("span", {}, h(`i.${part}`), `${name} ${fill[part].toLocaleString()}`));
  const total = h("span.total", {}, `${used.toLocaleString()} of ${fill.window.toLocaleString()} tokens`);
  $("context").replaceChildren(h("div.bar", {}, bar), h("div.legend", {}, legend, total));
}

async function open(name) {
  let { agents, last, models } = await call("GET", "api/overview");
  if (!agents.length) {
    await call("POST", "api/agents", { name: "default" });
    agents = ["default"];
  }
  state.agent = agents.includes(name) ? name : (last ?? agents[0]);
  history.replaceState(null, "", `#${encodeURIComponent(state.agent)}`);
  $("agent").replaceChildren(...agents.map((one) => new Option(one, one, false, one === state.agent)));
  $("model").replaceChildren(...models.map((one) => new Option(one)));
  drawn = "";
  announce("opened");
  await refresh();
}

$("agent").onchange = acting(() => open($("agent").value));

$("model").onchange = acting(async () => {
  const name = $("model").value;
  drawn = "";
  await call("PUT", ofAgent("/model"), { name });
  notify(`${state.agent} now runs on ${name}.`);
  await refresh();
});

$("new-agent").onclick = acting(async () => {
  const name = h("input", { required: true, maxLength: 60, ariaLabel: "Name", placeholder: "A name, such as work" });
  if (!(await ask("New agent", name, "Create"))) return;
  await call("POST", "api/agents", { name: name.value.trim() });
  await open(name.value.trim());
});

for (const button of document.querySelectorAll("nav button")) button.onclick = () => show(button.dataset.view);
isNarrow.onchange = () => show(document.body.dataset.view);
state.addEventListener("changed", acting(refresh));
state.addEventListener("replied", () => (drawn = ""));
setInterval(() => state.agent && !document.hidden && refresh().catch(() => {}), POLL_MS);
setInterval(keepContext, POLL_MS / 8);

show("chat");
acting(() => open(decodeURIComponent(location.hash.slice(1))))();
