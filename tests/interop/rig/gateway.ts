// The real binary in a home of its own, with its command line and its JSON API.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { type Env, Program, type Scope } from "./process.ts";

const BINARY = process.env.SWITCHBOARD_BIN ?? "switchboard";

interface Setup {
  /** Added to switchboard.toml. */
  config?: string;
  /** The operator's own directory entries. */
  directory?: string;
  env?: Env;
}

export class Gateway {
  readonly #scope: Scope;
  readonly #env: Env;
  readonly home = mkdtempSync(`${tmpdir()}/switchboard-interop-`);
  #server?: Program;
  #token = "";
  url = "";

  private constructor(scope: Scope, env: Env) {
    this.#scope = scope;
    this.#env = { SWITCHBOARD_HOME: this.home, ...env };
    scope.after(async () => {
      await this.#server?.kill();
      rmSync(this.home, { recursive: true, maxRetries: 3 });
    });
  }

  static async start(scope: Scope, { config = "", directory = "", env = {} }: Setup) {
    const gateway = new Gateway(scope, env);
    mkdirSync(`${gateway.home}/directory`);
    writeFileSync(`${gateway.home}/directory/own.toml`, directory);
    writeFileSync(`${gateway.home}/switchboard.toml`, `listen = "127.0.0.1:0"\n${config}`);
    gateway.#server = gateway.run("serve");
    await gateway.#server.prints(/\/login\/\w+/);
    const [token, url] = readFileSync(`${gateway.home}/cli-token`, "utf8").split("\n");
    gateway.#token = token;
    gateway.url = new URL(url).origin;
    return gateway;
  }

  get log(): string {
    return this.#server?.output ?? "";
  }

  run(...args: string[]): Program {
    return new Program(this.#scope, [BINARY, ...args], this.#env);
  }

  /** Runs a command with --json. */
  async json<T>(...args: string[]): Promise<T> {
    return JSON.parse(await this.run(...args, "--json").succeeds());
  }

  async api<T>(operation: string, fields: object = {}): Promise<T> {
    const response = await fetch(`${this.url}/api`, {
      method: "POST",
      headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
      body: JSON.stringify({ operation, agent: "main", ...fields }),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${operation} was refused: ${text}`);
    return JSON.parse(text, keepIds);
  }

  async server(name: string): Promise<Server> {
    const servers = await this.api<Server[]>("servers");
    const found = servers.find((server) => server.name === name);
    if (!found) throw new Error(`no server ${name} in ${JSON.stringify(servers)}`);
    return found;
  }
}

export interface Server {
  name: string;
  state: string;
  tools: { name: string; full_name: string }[];
}

/** An id has 64 bits, so it is kept as the text that it came as. */
function keepIds(_key: string, value: unknown, context?: { source: string }): unknown {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? rawNumber(context.source) : value;
}

export function rawNumber(digits: string): unknown {
  return Reflect.get(JSON, "rawJSON")(digits);
}
