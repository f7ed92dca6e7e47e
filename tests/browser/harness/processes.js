// Starts `sand mind` on a temporary directory, the other programs that a test needs, and the browsers.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { chromium, firefox } from 'playwright-core';

const PROJECT_ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const SAND = resolve(process.env.SAND ?? join(PROJECT_ROOT, 'target/release/sand'));
// No settings of the user's, such as a hub's secret, reach the programs that are tested.
const ENVIRONMENT = { ...process.env, XDG_CONFIG_HOME: join(PROJECT_ROOT, 'tests/browser/no-settings') };

const BROWSERS = {
  chromium: { type: chromium, commands: ['chromium', 'chromium-browser'] },
  // This channel drives a stock Firefox over WebDriver BiDi. Playwright 1.65 sends commands that Firefox 153 lacks.
  firefox: { type: firefox, commands: ['firefox-esr', 'firefox'], channel: 'moz-firefox' },
};

export function launchBrowser(name = 'chromium') {
  const { type, commands, channel } = BROWSERS[name];
  const candidates = process.env.PATH.split(delimiter).flatMap((directory) =>
    commands.map((command) => join(directory, command)),
  );
  const executablePath = candidates.find(existsSync);
  assert.ok(executablePath, `there is no ${name} on the PATH`);
  return type.launch({ executablePath, channel });
}

/** Starts `program`, and waits for a line on `stream` that matches `pattern`. Returns that match and `stop`. */
export async function startProcess(program, args, { pattern, stream = 'stdout', environment }) {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], env: { ...ENVIRONMENT, ...environment } });
  const exited = once(child, 'exit');
  const kill = () => child.kill();
  process.once('exit', kill);
  child.once('exit', () => process.off('exit', kill));
  async function stop(signal) {
    child.kill(signal);
    await exited;
  }
  for await (const line of createInterface(child[stream])) {
    const match = line.match(pattern)?.[0];
    if (!match) continue;
    child.stdout.resume();
    child.stderr.resume();
    return { match, stop };
  }
  await exited;
  throw new Error(`${program} ended before it printed ${pattern}`);
}

/** Starts a NATS server on a free loopback port for the length of the test `context`, and returns its URL. */
export async function startHub(context) {
  const options = { pattern: /(?<=client connections on )[\d.:]+/, stream: 'stderr' };
  const hub = await startProcess('nats-server', ['--addr', '127.0.0.1', '--port', '-1'], options);
  context.after(() => hub.stop());
  return `nats://${hub.match}`;
}

/** A manager on a temporary directory. Each `start` gives it a new port and token. */
export class ManagerProcess {
  directory = mkdtempSync(join(tmpdir(), 'sand-mind-'));
  #process;

  async start(environment = {}) {
    this.#process = await startProcess(SAND, ['mind', this.directory, '--no-open'], {
      pattern: /^http:.*/,
      environment,
    });
    this.url = this.#process.match;
    return this;
  }

  stop(signal = 'SIGTERM') {
    return this.#process.stop(signal);
  }

  async remove() {
    await this.stop();
    rmSync(this.directory, { recursive: true });
  }

  resolvePath(name) {
    return join(this.directory, name);
  }

  readFile(name, encoding) {
    return readFileSync(this.resolvePath(name), encoding);
  }

  writeFile(name, contents) {
    writeFileSync(this.resolvePath(name), contents);
  }

  /** Runs a shell `command` in the directory, and returns its standard output. */
  runCommand(command) {
    const env = { ...ENVIRONMENT, PATH: dirname(SAND) + delimiter + process.env.PATH };
    return execFileSync('sh', ['-c', command], { cwd: this.directory, encoding: 'utf8', stdio: 'pipe', env });
  }

  /** Runs `command` with `--json`, and returns its report. */
  runForReport(command) {
    return JSON.parse(this.runCommand(`${command} --json`));
  }
}
