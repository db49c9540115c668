// The FastMCP notes service, as an entry of the operator's directory.

import { local, type Scope, startPeer } from "./process.ts";

export async function startNotes(scope: Scope) {
  const origin = await startPeer(scope, python("notes.py"), OFFLINE);
  const control = async (method: string, path: string) => {
    return (await fetch(`${origin}/test/${path}`, { method })).json();
  };
  return {
    directory: `[field-notes]
      name = "Field Notes"
      summary = "Search and add notes."
      url = "${origin}/mcp"
      auth = ["oauth"]`,
    liveTokens: () => control("GET", "tokens") as Promise<string[]>,
    /** Gives the tokens that it ended. */
    revoke: () => control("DELETE", "tokens") as Promise<string[]>,
    expireAccessTokens: () => control("POST", "expire"),
  };
}

/** Keeps FastMCP from looking for a newer version of itself. */
export const OFFLINE = { FASTMCP_CHECK_FOR_UPDATES: "off" };

export function python(script: string): string[] {
  return ["python", local(`peers/${script}`)];
}
