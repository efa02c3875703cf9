import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Runs a program to its end and gives its standard output; a failure carries what it printed. */
export function run(program, args, { input, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 1 << 30, ...options }, (error, stdout, stderr) => {
      if (error) reject(new Error(`${program} failed (${error.code}):\n${stderr.slice(-4000)}${stdout.slice(-2000)}`));
      else resolve(stdout);
    });
    child.stdin.on('error', () => {}).end(input);
  });
}

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export function portIsOpen(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1');
    socket.once('error', () => resolve(false));
    socket.once('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}

/** Starts a server, waits until `ready` says so, and gives the function that ends this one process. */
export async function startServer(program, args, { log, ready, stopSignal = 'SIGKILL', ...options }) {
  const output = openSync(log, 'a');
  const child = spawn(program, args, { stdio: ['ignore', output, output], ...options });
  closeSync(output);
  const ended = once(child, 'exit');
  const kill = () =>
    options.detached && child.exitCode === null ? process.kill(-child.pid, stopSignal) : child.kill(stopSignal);
  process.once('exit', kill);
  const stop = async () => {
    process.off('exit', kill);
    kill();
    await ended;
  };
  const deadline = Date.now() + 180_000;
  let refusal = '';
  const remember = (error) => {
    refusal = error.message;
  };
  while (!(await ready().catch(remember))) {
    if (child.exitCode !== null || Date.now() > deadline) {
      await stop();
      throw new Error(`${program} did not start. ${refusal}\n${readFileSync(log, 'utf8').slice(-5000)}`);
    }
    await sleep(150);
  }
  return stop;
}
