// Usage: node session.js FOREBODE TRACE SOURCE, for the crash of programs/blame/pool_shutdown.c.
"use strict";
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const [forebode, program, path] = process.argv.slice(2);
const text = fs.readFileSync(path, "utf8");
const lineOf = (words) => text.split("\n").findIndex((line) => line.includes(words)) + 1;

async function session(client) {
  const ask = async (command, args) => (await client.send(command, args)).body;
  const topFrame = async (threadId) => (await ask("stackTrace", { threadId })).stackFrames[0];
  const move = async (command, args) => {
    const [event] = await Promise.all([client.waitForEvent("stopped"), ask(command, args)]);
    return { ...event.body, frame: await topFrame(event.body.threadId) };
  };
  const open = async ({ variablesReference }) => {
    const { variables } = await ask("variables", { variablesReference });
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  };
  const scope = async (frame, name) =>
    (await ask("scopes", { frameId: frame.id })).scopes.find((one) => one.name === name);
  const evaluate = async (frame, expression, context) =>
    (await ask("evaluate", { frameId: frame.id, expression, context })).result;
  let printed = "";
  client.on("output", ({ body }) => (printed += body.category === "stdout" ? body.output : ""));

  await assert.rejects(ask("initialize", { adapterID: "forebode", pathFormat: "uri" }), /pathFormat/);
  assert.equal((await client.initializeRequest()).body.supportsStepBack, true);
  await assert.rejects(client.launchRequest({ program: "absent.json" }), /cannot read/);
  const launch = { program, stopOnEntry: true };
  await Promise.all([client.waitForEvent("initialized"), client.launchRequest(launch)]);
  const set = await ask("setBreakpoints", {
    source: { path },
    breakpoints: [{ line: lineOf("jobs_done++") }, { line: 9999 }],
  });
  assert.deepEqual(set.breakpoints.map((one) => one.verified), [true, false]);

  let stop = await move("configurationDone");
  assert.deepEqual([stop.reason, stop.frame.name], ["entry", "main"]);
  assert.equal(fs.realpathSync(stop.frame.source.path), fs.realpathSync(path));

  stop = await move("continue", { threadId: stop.threadId });
  const { threadId } = stop;
  assert.deepEqual([stop.reason, stop.frame.line], ["breakpoint", lineOf("jobs_done++")]);
  assert.deepEqual(stop.hitBreakpointIds, [set.breakpoints[0].id]);
  const { threads } = await ask("threads");
  assert.deepEqual(threads.map((one) => one.name.split(",")[0]), ["thread 0", "thread 1"]);
  assert.equal(threads[1].id, threadId);
  assert.equal((await open(await scope(stop.frame, "Arguments"))).arg.value, "0x0");
  const globals = await scope(stop.frame, "Globals");
  const variables = await open(globals);
  assert.deepEqual([variables.jobs_done.value, variables.jobs_done.type], ["0", "int"]);
  assert.equal((await open(variables.default_allocator)).block_size.value, "64");
  const { dataId } = await ask("dataBreakpointInfo", { ...globals, name: "allocator" });
  const unknown = await ask("dataBreakpointInfo", { variablesReference: 9999, name: "allocator" });
  assert.equal(unknown.dataId, null);

  stop = await move("next", { threadId });
  assert.deepEqual([stop.reason, stop.frame.line], ["step", lineOf("reserved = 4")]);
  assert.equal(await evaluate(stop.frame, "jobs_done", "hover"), "1");
  stop = await move("stepBack", { threadId });
  assert.equal(stop.frame.line, lineOf("jobs_done++"));
  assert.equal(await evaluate(stop.frame, "jobs_done", "hover"), "0");

  stop = await move("continue", { threadId });
  assert.deepEqual([stop.reason, stop.frame.line], ["exception", lineOf("reserved = 4")]);
  assert.equal((await ask("exceptionInfo", { threadId })).exceptionId, "null dereference");
  assert.match(printed, /shutting down/);
  assert.match(await evaluate(stop.frame, "last-write allocator", "repl"), /thread 0 in shut_down/);
  await assert.rejects(evaluate(stop.frame, "absent", "watch"), /no symbol `absent`/);

  await ask("setBreakpoints", { source: { path }, breakpoints: [] });
  await ask("setDataBreakpoints", { breakpoints: [{ dataId }] });
  stop = await move("reverseContinue", { threadId });
  assert.deepEqual([stop.reason, stop.frame.line], ["data breakpoint", lineOf("allocator = NULL")]);
  const before = await open(await scope(stop.frame, "Globals"));
  assert.equal((await open(before.allocator)).block_size.value, "64");

  stop = await move("evaluate", { expression: "race second", context: "repl" });
  assert.deepEqual([stop.threadId, stop.frame.line], [threadId, lineOf("reserved = 4")]);

  // Once the file is edited, its lines no longer fit the trace.
  fs.writeFileSync(path, `\n${text}`);
  const { source } = await topFrame(threadId);
  assert.equal((await ask("source", { source, ...source })).content, text);
  await assert.rejects(ask("setVariable", {}), /not supported/);
}

async function main() {
  // The client passes one argument to its adapter, and we need two.
  fs.writeFileSync("adapter.sh", 'exec "$FOREBODE" debug --dap\n');
  const env = { ...process.env, FOREBODE: forebode };
  const client = new DebugClient("sh", "adapter.sh", "forebode", { env }, true);
  client.defaultTimeout = 120_000;
  await client.start();
  try {
    await session(client);
    console.log("the session went as expected");
  } finally {
    await client.stop();
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
