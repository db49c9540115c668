// @ts-check
// Listens for the gateway's word that something changed, and fetches the page again.

import { parse, update } from "./page.js";

let asked = 0;
let fetching = false;

/** Calls that arrive during a fetch share one more. */
export async function refresh() {
  asked += 1;
  if (fetching) return;
  fetching = true;
  try {
    for (let answered = 0; answered < asked; ) {
      answered = asked;
      const address = location.href;
      const response = await fetch(address);
      if (response.redirected) return location.assign(response.url);
      if (response.status === 401) return location.reload();
      const newer = parse(await response.text());
      if (response.status < 500 && address === location.href) update(newer);
    }
  } catch {
    // The stream reconnects when the gateway is back, and its first event brings us here again.
  } finally {
    fetching = false;
  }
}

/** @type {EventSource | undefined} */
let stream;

// A browser allows six connections to a host, so a hidden tab gives its own up.
function listen() {
  stream?.close();
  const address = document.body.dataset.events;
  if (!address || document.hidden) return;
  stream = new EventSource(address);
  stream.addEventListener("changed", refresh);
  stream.addEventListener("ended", () => location.reload());
  stream.addEventListener("draft", (event) => update(parse(event.data)));
}

document.addEventListener("visibilitychange", listen);
listen();

// A link page has no login to open a stream with, so it asks again while it waits.
function poll() {
  const millis = document.querySelector("[data-poll]")?.getAttribute("data-poll");
  if (millis) setTimeout(() => refresh().then(poll), Number(millis));
}

poll();
