// Someone at the JSON API who agrees to everything: they connect, call, consent and answer.

import { type Gateway, rawNumber } from "./gateway.ts";

type AskId = unknown;
type Progress = string | { waiting?: string | null; done?: string; failed?: string; moved?: AskId };

interface Asking {
  progress: Progress;
  text: string;
  taps: [label: string, data: string][];
  offer: { fields: { name: string; required: boolean; input: { choice?: string[] } }[] } | null;
}

type Step = { visit?: { url: string }; again?: { problem: string }; refused?: string };

export interface ToolResult {
  content: { text?: string; file?: { media_type: string } }[];
  structured: unknown;
  is_error: boolean;
}

/** A server that is never satisfied gets this many sign-ins for one call. */
const MOST_TRIES = 3;

export async function connect(gateway: Gateway, service: string): Promise<void> {
  const { asked } = await gateway.api<{ asked?: AskId }>("connect", { wanted: { service } });
  if (asked) await settle(gateway, asked);
}

/** Waits for a question in the dashboard's inbox, where a 2025-era call puts it, and answers it. */
export async function answerFromInbox(gateway: Gateway): Promise<void> {
  const { url } = await gateway.api<{ url: string }>("login");
  const login = await fetch(url, { method: "POST", redirect: "manual" });
  const headers = { cookie: login.headers.getSetCookie()[0].split(";")[0] };
  const events = (await fetch(`${gateway.url}/events`, { headers })).body?.getReader();
  do {
    const inbox = await (await fetch(`${gateway.url}/inbox`, { headers })).text();
    const id = /href="\/asks\/(\d+)"/.exec(inbox)?.[1];
    if (id) {
      await events?.cancel();
      await settle(gateway, rawNumber(id));
      return;
    }
  } while ((await events?.read())?.done === false);
  throw new Error("the dashboard's events ended before a question came");
}

/** Calls a tool, and again after each sign-in that it needs. */
export async function call(gateway: Gateway, tool: string, args: object): Promise<ToolResult> {
  type Calling = { done?: ToolResult; waiting?: AskId };
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const { done, waiting } = await gateway.api<Calling>("call", { tool, arguments: args });
    if (done) return done;
    const summary = await settle(gateway, waiting);
    const later = await gateway.api<Calling>("await_call", { ask: waiting });
    if (later.done && !summary.startsWith("Connected")) return later.done;
  }
  throw new Error(`${tool} still wants a sign-in after ${MOST_TRIES} of them`);
}

/** Takes an ask to its end, and gives its summary. */
async function settle(gateway: Gateway, ask: AskId): Promise<string> {
  for (;;) {
    const asking = await gateway.api<Asking>("watch_ask", { ask, past: "working" });
    const { progress } = asking;
    if (progress === "working") continue;
    if (typeof progress === "string" || progress.failed || progress.waiting) {
      throw new Error(asking.text);
    }
    if (progress.done !== undefined) return progress.done;
    if (progress.moved) return settle(gateway, progress.moved);
    await answer(gateway, ask, asking);
  }
}

async function answer(gateway: Gateway, ask: AskId, { offer, taps }: Asking): Promise<void> {
  if (!offer) return gateway.api("tap", { data: taps[0][1] });
  const needed = offer.fields.filter((field) => field.required);
  const values = Object.fromEntries(needed.map((it) => [it.name, it.input.choice?.[0] ?? "Ada"]));
  const { visit, again, refused } = await gateway.api<Step>("submit", { ask, values });
  if (again || refused) throw new Error(again?.problem ?? refused);
  if (visit) {
    // These providers show no page, and send the browser straight back.
    const consent = await fetch(visit.url, { redirect: "manual" });
    const address = consent.headers.get("location");
    if (!address) throw new Error(`the provider answered ${await consent.text()}`);
    await gateway.api("reply", { text: address });
  }
}
