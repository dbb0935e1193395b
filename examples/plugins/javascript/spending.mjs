#!/usr/bin/env node
// A verboo plugin that logs what each model request cost, and adds it up by day
// with /spending or "verboo spending".

import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import process from "node:process";
import { Buffer } from "node:buffer";
import grpc from "@grpc/grpc-js";
import { connect } from "@nats-io/transport-node";
import wrappers from "google-protobuf/google/protobuf/wrappers_pb.js";

/**
 * @typedef {{home: string, bus: {url: string, name: string, token: string}}} Setup
 * @typedef {{time: string, model: string, usage?: {cost_usd: number}}} ModelReplied
 */

const manifest = {
  description: "Adds up spending by day",
  subscriptions: [{ events: ["ModelReplied"] }],
  commands: [{ name: "spending", description: "Show spending by day", slash: true, subcommand: true }],
};

/** @type {(log: string, event: ModelReplied) => Promise<void>} */
const record = (log, event) =>
  appendFile(log, `${event.time.slice(0, 10)}\t${event.model}\t${event.usage?.cost_usd ?? 0}\n`);

/** @type {(log: string) => Promise<{output: string}>} */
async function report(log) {
  /** @type {Map<string, number>} */
  const days = new Map();
  const text = await readFile(log, { encoding: "utf8", flag: "a+" });
  for (const line of text.split("\n").filter(Boolean)) {
    const [day, , cost] = line.split("\t");
    days.set(day, (days.get(day) ?? 0) + Number(cost));
  }
  const lines = [...days].map(([day, cost]) => `${day}  $${cost.toFixed(2)}`);
  return { output: lines.join("\n") || "Nothing spent yet." };
}

/** @type {(setup: Setup, request: import("@nats-io/transport-node").Msg) => Promise<{output: string} | void>} */
async function handle(setup, request) {
  const log = join(setup.home, "spending-v1.tsv");
  /** @type {{name?: string, event: ModelReplied}} */
  const call = request.json();
  if (request.subject.endsWith(".event")) return record(log, call.event);
  if (request.subject.endsWith(".command") && call.name === "spending") return report(log);
  throw new Error("no such offer");
}

// The rest is the protocol, and is the same for any plugin.

const leave = () => process.exit(0);

/** @type {(setup: Setup) => Promise<string>} */
async function start(setup) {
  const bus = await connect({ servers: setup.bus.url, token: setup.bus.token, reconnect: false });
  bus.closed().then(leave);
  bus.subscribe(`verboo.plugin.${setup.bus.name}.*`, {
    callback: (_, request) => {
      if (!request.reply) return; // a cancellation wants none
      handle(setup, request)
        .then((result) => ({ result }), (error) => ({ error: { message: error.message } }))
        .then((reply) => request.respond(JSON.stringify(reply)));
    },
  });
  await bus.flush();
  return JSON.stringify(manifest);
}

/** @type {(text: string) => Buffer} */
const encode = (text) => Buffer.from(new wrappers.StringValue().setValue(text).serializeBinary());
/** @type {(bytes: Buffer) => string} */
const decode = (bytes) => wrappers.StringValue.deserializeBinary(bytes).getValue();
/** @type {grpc.handleUnaryCall<string, string>} */
const onStart = (call, done) => void start(JSON.parse(call.request)).then((text) => done(null, text), done);

if (process.env.VERBOO_PLUGIN !== "1") throw new Error("This is a plugin: link it into ~/.verboo/plugins/.");
const server = new grpc.Server();
server.register("/verboo.Plugin/Start", onStart, encode, decode, "unary");
server.register("/plugin.GRPCController/Shutdown", leave, encode, (bytes) => bytes, "unary");
const socket = `${process.env.PLUGIN_UNIX_SOCKET_DIR}/plugin`;
server.bindAsync(`unix:${socket}`, grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
  process.stdout.write(`1|1|unix|${socket}|grpc\n`);
});
