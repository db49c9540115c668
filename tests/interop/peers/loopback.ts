// Loaded with --import into peers that would listen on every interface. It keeps them on loopback
// and prints the port that they were given.

import { type AddressInfo, Server } from "node:net";

const listen = Server.prototype.listen;

Server.prototype.listen = function (this: Server, ...args: unknown[]) {
  this.once("listening", () => {
    console.error(`Serving http://127.0.0.1:${(this.address() as AddressInfo).port}`);
  });
  const ready = args.filter((arg) => typeof arg === "function");
  // Naming a host makes `listen` look it up first, and peers read their port straight after the
  // call. A handle is bound at once.
  return Reflect.apply(listen, this, [boundHandle(), ...ready]);
};

function boundHandle(): unknown {
  const net = process.getBuiltinModule("node:net");
  return Reflect.get(net, "_createServerHandle")("127.0.0.1", 0, 4);
}
