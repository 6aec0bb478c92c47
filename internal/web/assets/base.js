// What every part of the page uses. Whatever comes from a run is only ever set as textContent.
const token = "{{token}}";
const GIVE_UP_MS = 20000;

export const $ = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

// A Refusal is an answer from thzlab. Any other error of api means that none came.
export class Refusal extends Error {}

export const link = (path, query) => `/api/${path}?${new URLSearchParams({ ...query, token })}`;

export async function api(path, query = {}, method = "GET") {
  const reply = await fetch(link(path, query), { method, signal: AbortSignal.timeout(GIVE_UP_MS) });
  const body = await reply.json();
  if (!reply.ok) throw new Refusal(body.error);
  return body;
}

// latestOnly wraps a request so that an answer which a later one has overtaken is null.
export function latestOnly(request) {
  let made = 0;
  return async (...args) => {
    const mine = ++made;
    const answer = await request(...args);
    return mine === made ? answer : null;
  };
}

// The run, the scan and the run beside it that are being looked at live in the URL. Empty is whatever is under way.
export function chosen() {
  const query = new URLSearchParams(location.search);
  return { run: query.get("run") ?? "", scan: query.get("scan") ?? "", beside: query.get("beside") ?? "" };
}

export function choose(choice) {
  const given = Object.entries(choice).filter(([, value]) => value);
  history.pushState(null, "", `?${new URLSearchParams([["token", token], ...given])}`);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

export function holding(tag, ...children) {
  const parent = document.createElement(tag);
  parent.append(...children);
  return parent;
}

export function show(id, text) {
  $(id).hidden = !text;
  if ($(id).textContent !== (text || "")) $(id).textContent = text || "";
}

// Lists are rebuilt only when they change, or a click could land on an element that has just been replaced.
const drawn = new Map();
export function fill(id, items, render) {
  const key = JSON.stringify(items);
  if (drawn.get(id) === key) return;
  drawn.set(id, key);
  $(id).replaceChildren(...items.flatMap(render));
}

export function duration(seconds) {
  const s = Math.round(seconds);
  if (s < 60) return `${s} s`;
  const minutes = Math.round(s / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

// isolated lets each line of a user's text run in its own direction, within a sentence of the page's.
export const isolated = (text) => text.split("\n").map((line) => `\u2068${line}\u2069`).join(" ");

export const dateAndTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
