// node trace_processor.js ENGINE_DIRECTORY QUERY...
// Loads each trace that a line of input names into Perfetto's trace processor, built as WebAssembly, and
// prints each query's rows as a line of JSON.
// The engine expects to be a browser's worker, and speaks protos/perfetto/trace_processor/trace_processor.proto.
"use strict";
const fs = require("fs");
const path = require("path");
const readline = require("readline");
const vm = require("vm");

const METHOD = { append: 1, finalize: 2, query: 3 };
const CELL = { integer: 2, real: 3, text: 4 };

class Reader {
  constructor(bytes = Buffer.alloc(0)) {
    this.bytes = bytes;
    this.at = 0;
  }

  varint() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.bytes[this.at++];
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return value;
    }
  }

  take(size) {
    this.at += size;
    return this.bytes.subarray(this.at - size, this.at);
  }
}

// Every value of one field of a message. The engine sends only varints and byte strings.
function values(message, number) {
  const found = [];
  for (const reader = new Reader(message); reader.at < reader.bytes.length; ) {
    const tag = Number(reader.varint());
    const value = tag % 8 === 0 ? reader.varint() : reader.take(Number(reader.varint()));
    if (tag >> 3 === number) found.push(value);
  }
  return found;
}

function varint(value) {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

function field(number, value) {
  if (typeof value === "number") return Buffer.from([...varint(8 * number), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint(8 * number + 2), ...varint(value.length)]), value]);
}

function check(result) {
  const [error] = values(result, 2);
  if (error?.length) throw new Error(error.toString());
}

function cellsOf(batch) {
  const [types, integers, reals, texts] = [1, 2, 3, 5].map((number) => values(batch, number)[0]);
  const readers = { integers: new Reader(integers), reals: new Reader(reals) };
  const strings = (texts ?? "").toString().split("\0").values();
  return [...(types ?? [])].map((type) => {
    if (type === CELL.integer) return BigInt.asIntN(64, readers.integers.varint()).toString();
    if (type === CELL.real) return JSON.stringify(readers.reals.take(8).readDoubleLE());
    return type === CELL.text ? JSON.stringify(strings.next().value) : "null";
  });
}

async function startEngine(directory) {
  const module = new Uint8Array(fs.readFileSync(path.join(directory, "trace_processor.wasm")));
  globalThis.self = { location: { href: "file:///" } };
  globalThis.importScripts = () => {};
  globalThis.XMLHttpRequest = class {
    status = 200;
    response = module.buffer;
    open() {}
    send() {}
  };
  vm.runInThisContext(fs.readFileSync(path.join(directory, "engine_bundle.js"), "utf8"));
  await new Promise(setImmediate);
  const replies = [];
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  self.onmessage({ data: port });
  let sequence = 0;
  return (method, ...fields) => {
    port.onmessage({ data: field(1, Buffer.concat([field(1, sequence++), field(2, method), ...fields])) });
    return values(Buffer.concat(replies.splice(0)), 1);
  };
}

function rowsOf(call, query) {
  const replies = call(METHOD.query, field(103, field(1, Buffer.from(query))));
  const results = replies.map((reply) => values(reply, 203)[0]);
  results.forEach(check);
  const width = values(results[0], 1).length;
  const cells = results.flatMap((result) => values(result, 3).flatMap(cellsOf));
  const rowAt = (_, row) => `[${cells.slice(row * width, (row + 1) * width)}]`;
  return `[${Array.from({ length: cells.length / width }, rowAt)}]`;
}

async function main(directory, ...queries) {
  const print = console.log;
  console.log = console.error;
  const call = await startEngine(directory);
  for await (const trace of readline.createInterface({ input: process.stdin })) {
    // Data that follows a finished trace starts a new one.
    check(values(call(METHOD.append, field(101, fs.readFileSync(trace)))[0], 201)[0]);
    call(METHOD.finalize);
    for (const query of queries) print(rowsOf(call, query));
  }
}

main(...process.argv.slice(2));
