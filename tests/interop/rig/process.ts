// Programs that a test starts, and what they print.

import { type ChildProcess, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** How long any one thing may take. It only ends a run that has already failed. */
export const PATIENCE = 90_000;

/** Whatever cleans up when it ends, such as a test's context. */
export interface Scope {
  after(cleanUp: () => unknown): void;
}

export type Env = Record<string, string>;

/** A path under tests/interop. */
export function local(path: string): string {
  return `${import.meta.dirname}/../${path}`;
}

export class Program {
  stdout = "";
  /** Both streams, in the order they arrived. */
  output = "";
  readonly exited: Promise<number | null>;
  readonly #child: ChildProcess;
  readonly #changes = new EventEmitter();
  #running = true;

  /** It inherits only PATH, so that it finds none of the developer's own keys or proxies. */
  constructor(scope: Scope, [command, ...args]: string[], env: Env = {}) {
    this.#child = spawn(command, args, { env: { PATH: process.env.PATH, ...env } });
    this.#child.stdout?.setEncoding("utf8").on("data", (text) => {
      this.stdout += text;
      this.#heard(text);
    });
    this.#child.stderr?.setEncoding("utf8").on("data", (text) => this.#heard(text));
    this.exited = once(this.#child, "close").then(([code]) => {
      this.#running = false;
      this.#heard("");
      return code;
    });
    scope.after(() => this.kill());
  }

  #heard(text: string): void {
    this.output += text;
    this.#changes.emit("change");
  }

  /** Waits for the pattern to be printed, and gives what it matched. */
  async prints(pattern: RegExp): Promise<string> {
    const signal = AbortSignal.timeout(PATIENCE);
    for (;;) {
      const match = pattern.exec(this.output);
      if (match) return match[1] ?? match[0];
      if (!this.#running || signal.aborted) {
        throw new Error(`${this.#child.spawnfile} never printed ${pattern}:\n${this.output}`);
      }
      await once(this.#changes, "change", { signal }).catch(() => {});
    }
  }

  /** Waits for a successful exit, and gives the standard output. */
  async succeeds(): Promise<string> {
    const code = await this.exited;
    if (code !== 0) {
      throw new Error(`${this.#child.spawnargs.join(" ")} exited with ${code}:\n${this.output}`);
    }
    return this.stdout;
  }

  type(line: string): void {
    this.#child.stdin?.write(`${line}\n`);
  }

  async kill(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.exited;
  }
}

/** Node, with every server that it opens kept on loopback. */
export const PINNED_NODE = ["node", "--import", local("peers/loopback.ts")];

/** Starts a peer, and gives its origin. */
export function startPeer(scope: Scope, command: string[], env: Env = {}): Promise<string> {
  return new Program(scope, command, env).prints(/Serving (\S+)\n/);
}

/** Serves from this process, and gives the origin. */
export async function serve(scope: Scope, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  scope.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
