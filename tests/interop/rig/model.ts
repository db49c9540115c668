// A scripted model in OpenAI's Chat Completions format.

import { randomUUID } from "node:crypto";
import { json } from "node:stream/consumers";
import { type Scope, serve } from "./process.ts";

interface Request {
  messages: { role: string; content: unknown; tool_calls?: { function: { name: string } }[] }[];
  tools?: { function: { name: string } }[];
}

/** What the script decides by. */
export interface Prompt {
  tools: string[];
  /** The tool that has just answered, if one has. */
  result?: { tool: string; text: string };
}

export type Step = { say: string } | { call: string; with: object };

/** Gives the model's base URL, and every request that it gets. */
export async function startModel(scope: Scope, script: (prompt: Prompt) => Step) {
  const requests: Request[] = [];
  const origin = await serve(scope, async (request, response) => {
    const body = (await json(request)) as Request;
    requests.push(body);
    const step = script(read(body));
    const choices = [
      { index: 0, delta: write(step) },
      { index: 0, delta: {}, finish_reason: "say" in step ? "stop" : "tool_calls" },
    ];
    const events = [...choices.map((choice) => JSON.stringify({ choices: [choice] })), "[DONE]"];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((data) => `data: ${data}\n\n`).join(""));
  });
  return { url: `${origin}/v1`, requests };
}

function read({ messages, tools = [] }: Request): Prompt {
  const [last, before] = messages.toReversed();
  const tool = before?.tool_calls?.[0].function.name;
  const result = tool && last.role === "tool" ? { tool, text: String(last.content) } : undefined;
  return { tools: tools.map((offered) => offered.function.name), result };
}

function write(step: Step): object {
  if ("say" in step) return { role: "assistant", content: step.say };
  const call = { name: step.call, arguments: JSON.stringify(step.with) };
  const calls = [{ index: 0, id: randomUUID(), type: "function", function: call }];
  return { role: "assistant", tool_calls: calls };
}
