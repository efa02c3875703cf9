import { randomUUID } from 'node:crypto';
import { accessSync, constants } from 'node:fs';
import { createRequire } from 'node:module';
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { Semaphore } from '../../support/concurrency.js';
import { invalidInput, MetaferryError, messageOf } from '../../support/errors.js';
import type { ThriftAddress } from './address.js';

/** The part of the optional `kerberos` package that we use. Tokens are base64. */
interface Library {
  initializeClient(service: string, options: { principal?: string; flags: number; mechOID: number }): Promise<Client>;
  readonly GSS_MECH_OID_KRB5: number;
}

interface Client {
  readonly contextComplete: boolean;
  step(challenge: string): Promise<string | null>;
  wrap(data: string, options: { protect: boolean }): Promise<string>;
  unwrap(data: string): Promise<string>;
}

export interface SecurityContext {
  readonly firstToken: Buffer;
  isComplete(): boolean;
  step(challenge: Buffer): Promise<Buffer>;
  wrap(data: Buffer, encrypts: boolean): Promise<Buffer>;
  unwrap(data: Buffer): Promise<Buffer>;
}

/** GSSAPI's flags for mutual authentication, sequence, confidentiality and integrity. */
const FLAGS = 2 | 8 | 16 | 32;

const MENDS: readonly [RegExp, string][] = [
  [/clock skew|not yet valid|future/i, "This machine's clock differs from the KDC's or the server's. Set it right."],
  [
    /Server .*not found/i,
    "Give the metastore's principal as service=hive/_HOST@REALM, and connect by the host name that it has.",
  ],
  [/Cannot (contact|find|resolve).* KDC/i, 'Check the realm and its KDC in krb5.conf, or KRB5_CONFIG.'],
  [
    /preauth|keytab|key table|Client .*not found|password incorrect|integrity check/i,
    'Check that the keytab is current and holds this principal: klist -k.',
  ],
  [/./, 'Run kinit, or add principal=NAME&keytab=FILE to the address.'],
];

export function kerberosError(cause: string, label: string): MetaferryError {
  const said = cause.replace(/^Unspecified GSS failure\..*?information: /, '').replace(/\.$/, '');
  return new MetaferryError(
    'unauthenticated',
    `The Kerberos login to ${label} failed: ${said}.`,
    MENDS.find(([sign]) => sign.test(said))?.[1],
  );
}

function loadLibrary(): Library {
  try {
    return createRequire(import.meta.url)('kerberos') as Library;
  } catch {
    throw invalidInput(
      'Kerberos needs the optional package "kerberos", which is not installed or does not load.',
      'Install a C++ compiler and libkrb5-dev (or krb5-devel), then install metaferry again with "--include=optional".',
    );
  }
}

/** The library takes a keytab only from the environment, which all logins share. */
const loginTurn = new Semaphore(1);

/** With a keytab, each connection logs in afresh into a cache of its own, so no ticket ever expires in our hands. */
export async function logIn(
  { service, principal, keytab, label }: ThriftAddress,
  host: string,
): Promise<SecurityContext> {
  const library = loadLibrary();
  if (keytab !== undefined) requireReadable(keytab);
  const [name, serviceHost] = service.replace('_HOST', host.toLowerCase()).split(/[/@]/);
  const failed = (error: unknown): never => {
    throw kerberosError(messageOf(error), label);
  };
  const variables =
    keytab === undefined ? {} : { KRB5_CLIENT_KTNAME: `FILE:${resolve(keytab)}`, KRB5CCNAME: `MEMORY:${randomUUID()}` };
  const [client, first] = await loginTurn.run(() =>
    withEnvironment(variables, async () => {
      const options = {
        principal: principal?.replace('_HOST', hostname().toLowerCase()),
        flags: FLAGS,
        mechOID: library.GSS_MECH_OID_KRB5,
      };
      const started = await library.initializeClient(`${name}@${serviceHost}`, options);
      return [started, await started.step('')] as const;
    }).catch(failed),
  );
  const bytes = (token: string | null): Buffer => Buffer.from(token ?? '', 'base64');
  return {
    firstToken: bytes(first),
    isComplete: () => client.contextComplete,
    step: (challenge) => client.step(challenge.toString('base64')).then(bytes, failed),
    wrap: (data, protect) => client.wrap(data.toString('base64'), { protect }).then(bytes),
    unwrap: (data) => client.unwrap(data.toString('base64')).then(bytes),
  };
}

function requireReadable(keytab: string): void {
  try {
    accessSync(keytab, constants.R_OK);
  } catch {
    throw invalidInput(`Cannot read the keytab ${keytab}.`, 'Check its path and permissions.');
  }
}

async function withEnvironment<T>(
  variables: Readonly<Record<string, string | undefined>>,
  work: () => Promise<T>,
): Promise<T> {
  const former = Object.keys(variables).map((name) => [name, process.env[name]] as const);
  Object.assign(process.env, variables);
  try {
    return await work();
  } finally {
    for (const [name, value] of former) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}
