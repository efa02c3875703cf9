// What the MySQL and PostgreSQL drivers share.
import { readFile } from 'node:fs/promises';
import { formatHost, type HostAndPort } from '../../../support/addresses.js';
import { hasCode, invalidInput, MetaferryError, messageOf } from '../../../support/errors.js';
import { networkError } from '../../../support/network-errors.js';
import type { ServerAddress, TlsSettings } from '../address.js';
import { type Connection, DuplicateKey } from './driver.js';

export const CONNECT_TIMEOUT_MS = 15_000;

export interface TlsOptions {
  readonly rejectUnauthorized: boolean;
  readonly verifiesName: boolean;
  readonly ca?: string;
  readonly cert?: string;
  readonly key?: string;
}

/** Thrown by a driver's `open` when the server offers no TLS. */
export class NoTls extends Error {}

/** Connects to the first host that answers, with TLS as the address asks. */
export async function connectToAny(
  address: ServerAddress,
  open: (host: HostAndPort, tls: TlsOptions | undefined) => Promise<Connection>,
): Promise<Connection> {
  const tls = await tlsOptions(address.tls);
  let failure: unknown;
  for (const host of address.hosts) {
    try {
      return await open(host, tls).catch((error: unknown) => {
        if (!(error instanceof NoTls)) throw error;
        if (address.tls.mode === 'prefer') return open(host, undefined);
        throw new MetaferryError(
          'unauthenticated',
          `${formatHost(host)} offers no TLS, which the address requires.`,
          'Turn it on in the server.',
        );
      });
    } catch (error) {
      if (!hasCode(error, 'unreachable')) throw error;
      failure ??= error;
    }
  }
  throw failure;
}

async function tlsOptions({ mode, ca, certificate, key }: TlsSettings): Promise<TlsOptions | undefined> {
  if (mode === 'disable') return undefined;
  const read = (path: string | undefined): Promise<string> | undefined =>
    path === undefined
      ? undefined
      : readFile(path, 'utf8').catch((error: unknown) => {
          throw invalidInput(`Cannot read the TLS file ${path}: ${messageOf(error)}`);
        });
  return {
    rejectUnauthorized: mode.startsWith('verify'),
    verifiesName: mode === 'verify-full',
    ca: await read(ca),
    cert: await read(certificate),
    key: await read(key),
  };
}

export type FailureKind =
  'login' | 'no-database' | 'privilege' | 'read-only' | 'lock' | 'duplicate' | 'disk' | 'gone' | 'other';

function loginHint({ user, password }: ServerAddress): string {
  if (user === undefined) return 'Name a user: USER@ before the host, or ?user=USER.';
  if (password !== undefined) return 'Check the user and the password, and that this host may log in.';
  return 'Give the password in the address, a password file, METAFERRY_SOURCE_PASSWORD or METAFERRY_TARGET_PASSWORD.';
}

export function serverError(kind: FailureKind, error: unknown, address: ServerAddress): MetaferryError {
  const { label } = address;
  const said = messageOf(error).replace(/\.$/, '');
  switch (kind) {
    case 'login':
      return new MetaferryError('unauthenticated', `${label} refused the login: ${said}.`, loginHint(address));
    case 'no-database':
      return invalidInput(
        `Cannot open ${label}: ${said}.`,
        "Check the database's name, and that the login may use it.",
      );
    case 'privilege':
      return new MetaferryError(
        'unauthenticated',
        `${label} denied access: ${said}.`,
        "A source needs SELECT on the metastore's tables; a target also INSERT, UPDATE and DELETE.",
      );
    case 'read-only':
      return invalidInput(`${label} is read-only: ${said}.`, 'Write to the primary server.');
    case 'lock':
      return new MetaferryError('throttled', `the database kept it locked: ${said}`);
    case 'duplicate':
      return new DuplicateKey(said);
    case 'disk':
      return new MetaferryError('storage', `${label} is out of space: ${said}.`, 'Free some, and run again.');
    case 'gone':
      return (
        networkError(error, label, 'sslrootcert=FILE') ??
        new MetaferryError(
          'unreachable',
          `No connection to ${label}: ${said}.`,
          'Check that this port is that kind of database, and that it is up.',
        )
      );
    case 'other':
      return new MetaferryError('rejected', `the database refused it: ${said}`);
  }
}
