// Installs the package outside the checkout as a user would, on a machine without a compiler, and runs its main job.
import { cpSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { condaEnvironment } from '../servers/install.js';
import { run } from '../servers/processes.js';
import { essence, put, readAll, scratch } from '../support/catalogs.js';
import { RICH } from '../support/rich-catalog.js';
import { newMetastore, servers } from './metastores.js';

/** `npm run` hands its own settings down, which a user's shell does not have. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^npm_(config_(local_prefix|prefix|global_prefix)|package|lifecycle|command)/.test(name),
    ),
  ),
  CC: 'false',
  CXX: 'false',
};
const npm = (cwd, ...args) => run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd, env });

function repository() {
  const folder = scratch();
  for (const path of [
    'src',
    'deploy',
    'docs',
    'scripts',
    'package.json',
    'package-lock.json',
    'tsconfig.json',
    'README.md',
    'LICENSE',
  ])
    cpSync(path, join(folder, path), { recursive: true });
  return folder;
}

let source;

async function expectMainJob(node, command) {
  source ??= await put((await newMetastore('postgres', '3.1')).address, RICH);
  const copy = `sqlite:${join(scratch(), 'copy.db')}`;
  await run(node, [command, 'sync', source, copy], { cwd: scratch() });
  expect(essence(await readAll(copy))).toEqual(essence(await readAll(source)));
}

describe("from npm pack's file", () => {
  const prefix = scratch();
  const command = join(prefix, 'bin/metaferry');

  test('it installs', async () => {
    const folder = repository();
    cpSync('dist', join(folder, 'dist'), { recursive: true });
    const file = (await npm(folder, 'pack', '--ignore-scripts')).trim().split('\n').at(-1);
    await npm(folder, 'install', '--global', '--prefix', prefix, `./${file}`);
    expect(existsSync(join(prefix, 'lib/node_modules/metaferry/deploy/metaferry_spark.py'))).toBe(true);
  });

  test.each([20, 22, 24])('it runs on Node %s', async (major) => {
    const node = process.version.startsWith(`v${major}.`)
      ? process.execPath
      : join(await condaEnvironment(`node-${major}`, `nodejs=${major}`), 'bin/node');
    expect(await run(node, ['--version'])).toMatch(`v${major}.`);
    await expectMainJob(node, command);
  });

  test('without the optional package, only Kerberos is missing, and the message says how to add it', async () => {
    rmSync(join(prefix, 'lib/node_modules/metaferry/node_modules/koffi'), { recursive: true });
    await expectMainJob(process.execPath, command);
    await expect(run(command, ['ls', `thrift://127.0.0.1:${servers.postgres.port}?auth=kerberos`])).rejects.toThrow(
      /"koffi".*--include=optional/s,
    );
  });
});

test('from a git URL, as a command and as a library', async () => {
  const [folder, project] = [repository(), scratch()];
  const git = (...args) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.test', ...args], { cwd: folder });
  for (const args of [
    ['init', '-q'],
    ['add', '.'],
    ['commit', '-qm', 'Everything'],
  ])
    await git(...args);
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
  await npm(project, 'install', `git+file://${folder}`);
  await expectMainJob(process.execPath, join(project, 'node_modules/.bin/metaferry'));
  expect(
    await run(process.execPath, ['-e', "import('metaferry').then(({ sync }) => console.log(typeof sync))"], {
      cwd: project,
    }),
  ).toBe('function\n');
});
