import { announce, call, ofAgent, state } from "./api.js";
import { $, acting, ask, count, empty, h, notify, when } from "./dom.js";

const MOST_LISTED = 50;

const listed = (items) =>
  h("ul", {},
    items.slice(0, MOST_LISTED).map((item) => h("li", {}, h("small", {}, [item.kind, item.reason].filter(Boolean).join(" · ")), item.text)),
    items.length > MOST_LISTED && h("li", {}, `and ${items.length - MOST_LISTED} more`),
  );

async function forget(target, as_text = false) {
  const path = ofAgent("/forget");
  const plan = await call("POST", path, { target, as_text });
  const parts = [plan, ...plan.others].flatMap((part) => [
    part !== plan && h("h3", {}, `From ${part.agent}`),
    listed(part.items),
    part.staying.length && h("div", {}, h("h3", {}, "Similar, and staying"), listed(part.staying)),
  ]);
  const content = h("div.plan", { tabIndex: 0 }, h("p.soft", {}, "This erases them from the disk, and cannot be undone."), parts);
  if (!(await ask(`Forget ${count(plan.shown.length, "item")}?`, content, "Forget", "danger"))) return;
  await call("POST", path, { target, as_text, shown: plan.shown });
  notify("Forgotten.");
  clear();
  announce("changed");
}

export const forgetButton = (target, id = `forget-${target.replace(" ", "-")}`) => h("button.quiet.danger", { id, onclick: acting(() => forget(target)) }, "Forget");

function clear() {
  $("query").value = "";
  $("hits").replaceChildren();
}

const card = (hit) =>
  h("article.card", {},
    h("header", {}, h("h2", {}, hit.about), h("span.soft", {}, when(hit.time), hit.is_former && " · no longer true"), forgetButton(hit.target, "")),
    h("p.prose", {}, hit.text),
  );

$("finder").onsubmit = acting(async () => {
  const agent = state.agent;
  $("hits").replaceChildren(empty("Searching…"));
  const hits = await call("GET", ofAgent(`/search?${new URLSearchParams({ query: $("query").value })}`)).finally(() => $("hits").replaceChildren());
  if (agent === state.agent) $("hits").append(...(hits.length ? hits.map(card) : [empty("Nothing found.")]));
});

$("forget-text").onclick = acting(() => $("finder").reportValidity() && forget($("query").value, true));
state.addEventListener("opened", clear);
