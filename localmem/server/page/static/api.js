import { ask, h } from "./dom.js";

/** The agent that is shown, and what its views listen to. */
export const state = Object.assign(new EventTarget(), { agent: "" });

export const announce = (name) => state.dispatchEvent(new Event(name));

export const ofAgent = (path = "", agent = state.agent) => `api/agents/${encodeURIComponent(agent)}${path}`;

let asking;

async function askForKey() {
  const key = h("input", { type: "password", required: true, ariaLabel: "API key", pattern: "[!-~]+" });
  if (!(await ask("This server needs its API key", key, "Open"))) throw new Error("Reload the page to give the key.");
  sessionStorage.setItem("apiKey", key.value);
  asking = null;
}

async function request(method, path, body, signal) {
  const isJson = body && !(body instanceof Blob);
  const key = sessionStorage.getItem("apiKey");
  const headers = { ...(isJson && { "Content-Type": "application/json" }), ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { method, headers, signal, body: isJson ? JSON.stringify(body) : body }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is `localmem serve` running?");
  });
  if (response.status === 401) {
    if (key === sessionStorage.getItem("apiKey")) await (asking ??= askForKey());
    return request(method, path, body, signal);
  }
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
  return response;
}

export const call = async (...given) => (await request(...given)).json();

export async function* events(path, body, signal) {
  const response = await request("POST", path, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", read; !(read = await reader.read()).done; ) {
    const parts = (rest + read.value).split("\n\n");
    rest = parts.pop();
    for (const part of parts.filter((one) => one.startsWith("data: {"))) {
      const event = JSON.parse(part.slice("data: ".length));
      if (event.detail) throw new Error(event.detail);
      yield event;
    }
  }
}
