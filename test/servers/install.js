// Installs what the real-server tests and the benchmark need, once, into a cache folder.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { run } from './processes.js';

export const CACHE = process.env.METAFERRY_TEST_CACHE ?? join(homedir(), '.cache', 'metaferry-test');

function findProgram(name) {
  const postgres = '/usr/lib/postgresql';
  const versions = existsSync(postgres) ? readdirSync(postgres).map((version) => join(postgres, version, 'bin')) : [];
  const folders = [...versions.reverse(), ...process.env.PATH.split(delimiter), '/usr/sbin'];
  return folders.map((folder) => join(folder, name)).find(existsSync);
}

let aptQueue = Promise.resolve();

async function aptInstall(packages) {
  if (!findProgram('apt-get')) throw new Error(`Install the equivalent of Debian's ${packages.join(', ')} first.`);
  const apt = (...args) => {
    const command = ['env', 'DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', '-y', ...args];
    return process.getuid() === 0 ? run(command[0], command.slice(1)) : run('sudo', command);
  };
  console.error(`Installing ${packages.join(', ')}`);
  await apt('update');
  await apt('install', '--no-install-recommends', ...packages);
}

/** The path of a program, installed from the given Debian packages when the machine lacks it. */
export async function program(name, ...packages) {
  if (!findProgram(name)) {
    aptQueue = aptQueue.then(() => findProgram(name) ?? aptInstall(packages));
    await aptQueue;
  }
  return findProgram(name);
}

const building = new Map();

/** A cache folder that `build` fills once; an interrupted build starts afresh. */
export function cached(name, build) {
  const folder = join(CACHE, name);
  const fill = async () => {
    if (existsSync(join(folder, '.complete'))) return folder;
    console.error(`Installing ${name}`);
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    await build(folder);
    writeFileSync(join(folder, '.complete'), '');
    return folder;
  };
  if (!building.has(name)) building.set(name, fill());
  return building.get(name);
}

let mavenQueue = Promise.resolve();

/** The file of one Maven artifact, given as `group:artifact:version[:type:classifier]`. */
export async function mavenArtifact(coordinates) {
  const folder = await cached(coordinates.split(':').slice(1, 3).join('-'), async (into) => {
    const goal = 'org.apache.maven.plugins:maven-dependency-plugin:2.8:copy';
    const mvn = await program('mvn', 'maven');
    const env = { MAVEN_OPTS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC', ...process.env };
    mavenQueue = mavenQueue.then(() =>
      run(mvn, ['-q', '-B', goal, `-Dartifact=${coordinates}`, `-DoutputDirectory=${into}`], { cwd: into, env }),
    );
    await mavenQueue;
  });
  return join(
    folder,
    readdirSync(folder).find((file) => /\.(jar|gz)$/.test(file)),
  );
}

/** A Python environment that holds the given packages. */
export function pythonEnvironment(name, ...packages) {
  return cached(name, async (folder) => {
    const python = await program('python3', 'python3');
    await run(python, ['-m', 'venv', folder]).catch(async () => {
      await aptInstall(['python3-venv']);
      await run(python, ['-m', 'venv', folder]);
    });
    await run(join(folder, 'bin/pip'), ['install', '-q', '--no-compile', ...packages]);
  });
}

export function condaEnvironment(name, ...packages) {
  return cached(name, async (folder) => {
    const micromamba = findProgram('micromamba');
    if (!micromamba) throw new Error(`Install micromamba first: it fetches ${packages.join(', ')} from conda-forge.`);
    await run(micromamba, ['create', '-q', '-y', '-p', join(folder, 'env'), '-c', 'conda-forge', ...packages]);
  }).then((folder) => join(folder, 'env'));
}

export async function spark() {
  const environment = await pythonEnvironment('pyspark-3.5.5', 'pyspark==3.5.5');
  const python = readdirSync(join(environment, 'lib'))[0];
  return {
    python: join(environment, 'bin/python'),
    jars: join(environment, 'lib', python, 'site-packages/pyspark/jars'),
  };
}

const HIVE_ARCHIVES = {
  3.1: 'org.apache.hive:hive-standalone-metastore:3.1.3:tar.gz:bin',
  '4.0': 'org.apache.hive:hive-standalone-metastore-server:4.0.1:tar.gz:bin',
};

/** Hive's own distribution of its metastore: `lib` and the schema scripts. */
export function hiveDistribution(version) {
  return cached(`hive-${version}`, async (folder) => {
    await run('tar', ['xzf', await mavenArtifact(HIVE_ARCHIVES[version]), '-C', folder, '--strip-components=1']);
  });
}
