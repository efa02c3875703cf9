// The options that several commands share, and how they become a job's.
import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { CatalogAddress, ConnectionOptions, DiffOptions, ScopeOptions, SyncOptions } from '../job/options.js';
import type { ObjectKind } from '../model/objects.js';
import type { Mapping } from '../rewrite/location-map.js';
import type { RewriteOptions } from '../rewrite/rewriter.js';
import { decodeText } from '../support/encoding.js';
import { invalidInput, messageOf } from '../support/errors.js';
import type { Console, OutputFlags } from './console.js';

export interface Flags extends OutputFlags {
  readonly policy?: string[];
  readonly strictRegex?: boolean;
  readonly objects?: string[];
  readonly mapLocation?: Mapping[];
  readonly mapDatabase?: Mapping[];
  readonly databasePrefix?: string;
  readonly tablePrefix?: string;
  readonly keepManaged?: boolean;
  readonly ignoreParameter?: string[];
  readonly compareCreateTime?: boolean;
  readonly allPartitions?: boolean;
  readonly listLocations?: boolean;
  readonly dryRun?: boolean;
  readonly prune?: boolean;
  readonly maxDrop?: string;
  readonly adopt?: boolean;
  readonly name?: string;
  readonly concurrency?: number;
  readonly sourcePasswordFile?: string;
  readonly targetPasswordFile?: string;
}

export function repeated<T>(parse: (text: string) => T | T[]): (text: string, earlier: T[] | undefined) => T[] {
  return (text, earlier = []) => earlier.concat(parse(text));
}

/** Locations hold `=` themselves, as in `dt=2026`, so the split is where a second location starts. */
function parseMapping(text: string): Mapping {
  const beforeLocation = text.search(/=(?=[a-z][a-z0-9+.-]*:\/|\/)/i);
  const at = beforeLocation >= 0 ? beforeLocation : text.indexOf('=');
  if (at <= 0 || at === text.length - 1) throw new InvalidArgumentError('Write FROM=TO.');
  return { from: text.slice(0, at).trim(), to: text.slice(at + 1).trim() };
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function addSelectionFlags(command: Command, withKinds = true): void {
  command
    .optionsGroup('Selecting:')
    .option(
      '--policy <policy>',
      "what to select, such as sales or \"sales.'t.*'.'tmp.*'\" (repeatable; default: everything)",
      repeated(String),
    )
    .option('--strict-regex', 'read t1* in a quoted pattern as Java does, not as a prefix');
  if (withKinds) {
    command.option(
      '--objects <kinds>',
      'which kinds, from database,table,partition,function (default: all four)',
      repeated((text) => text.split(',')),
    );
  }
}

export function addRewriteFlags(command: Command): void {
  command
    .optionsGroup('Rewriting:')
    .option('--map-location <from=to>', 'replace the start of locations (repeatable)', repeated(parseMapping))
    .option('--map-database <from=to>', 'rename a database (repeatable)', repeated(parseMapping))
    .option('--database-prefix <prefix>', 'put this before the name of each database that is not mapped')
    .option('--table-prefix <prefix>', 'put this before the name of each table and view');
}

export function addComparisonFlags(command: Command): void {
  command
    .optionsGroup('Comparing:')
    .option(
      '--keep-managed',
      'for a cut-over: managed tables stay managed, so dropping one in the target deletes its files',
    )
    .option(
      '--ignore-parameter <key>',
      'do not compare this parameter, and keep its value in the target (repeatable; takes globs)',
      repeated(String),
    )
    .option('--compare-create-time', 'also compare when tables were created')
    .option('--all-partitions', 'name every changed partition, not only the first few of each table')
    .option('--list-locations', 'print the source and target locations of what changed; the plan goes to stderr');
}

export function addWriteFlags(command: Command): void {
  command
    .optionsGroup('Writing:')
    .option('--dry-run', 'stop after the plan')
    .option('--prune', 'drop what this job owns and the source no longer has')
    .option(
      '--max-drop <limit>',
      'refuse a run that drops more than N, or N%, of a kind (default: 25% of tables, 50% of partitions)',
    )
    .option('--adopt', 'take over objects in the target that this job did not create')
    .option('--name <job>', "the name that marks what this job owns (default: derived from the source's identity)");
}

export function addCommonFlags(command: Command, sides: readonly ('source' | 'target')[]): void {
  command.optionsGroup('Connecting:');
  for (const side of sides) {
    command.option(`--${side}-password-file <file>`, `a file with the password, in place of ${passwordVariable(side)}`);
  }
  command
    .option('--concurrency <n>', 'the most connections, or calls in flight, to each catalog', wholeNumber(1, 256))
    .optionsGroup('Output:')
    .option('--json', 'print one versioned JSON document')
    .option('-q, --quiet', 'show no progress')
    .addOption(new Option('--color <when>', 'NO_COLOR turns "auto" off').choices(['auto', 'always', 'never']));
}

function passwordVariable(side: 'source' | 'target'): string {
  return `METAFERRY_${side.toUpperCase()}_PASSWORD`;
}

/** A password in the address itself comes before both the file's and the environment's. */
export function catalogAddress(
  address: string,
  side: 'source' | 'target',
  flags: Flags,
  { host }: Console,
): CatalogAddress {
  const file = flags[`${side}PasswordFile`];
  return { address, password: file === undefined ? host.env[passwordVariable(side)] : readPassword(file) };
}

function readPassword(file: string): string {
  let text: string | undefined;
  try {
    text = decodeText(readFileSync(file));
  } catch (error) {
    throw invalidInput(`Cannot read the password file: ${messageOf(error)}.`);
  }
  const [password, ...more] = text?.split(/\r\n?|\n/).filter((line) => line.trim() !== '') ?? [];
  if (password === undefined || more.length > 0)
    throw invalidInput(`The password file ${file} must hold the password alone, on one line.`);
  return password;
}

export function connectionOptions({ concurrency }: Flags, { context }: Console): ConnectionOptions {
  return { concurrency, ...context };
}

export function selectionOptions({ policy, strictRegex }: Flags): Omit<ScopeOptions, 'objects'> {
  return { policies: policy, strictRegex };
}

/** The kinds are checked where the job is. */
export function copyOptions(flags: Flags): ScopeOptions & Omit<RewriteOptions, 'keepManaged'> {
  const { objects, mapLocation, mapDatabase, databasePrefix, tablePrefix } = flags;
  return {
    ...selectionOptions(flags),
    objects: objects as ObjectKind[] | undefined,
    ...{ mapLocations: mapLocation, mapDatabases: mapDatabase, databasePrefix, tablePrefix },
  };
}

export function diffOptions(flags: Flags, console: Console): Omit<DiffOptions, 'source' | 'target'> {
  const { keepManaged, ignoreParameter, compareCreateTime, allPartitions, listLocations } = flags;
  return {
    ...connectionOptions(flags, console),
    ...copyOptions(flags),
    ...{ keepManaged, ignoreParameters: ignoreParameter, compareCreateTime, allPartitions, listLocations },
  };
}

export function syncOptions(flags: Flags, console: Console): Omit<SyncOptions, 'source' | 'target'> {
  const { dryRun, prune, maxDrop, adopt, name } = flags;
  return { ...diffOptions(flags, console), dryRun, prune, maxDrop, adopt, name };
}

export function bothSides(
  source: string,
  target: string,
  flags: Flags,
  console: Console,
): Pick<DiffOptions, 'source' | 'target'> {
  return {
    source: catalogAddress(source, 'source', flags, console),
    target: catalogAddress(target, 'target', flags, console),
  };
}
