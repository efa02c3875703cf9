import { MetaferryError, messageOf, systemCode } from './errors.js';

const CAUSES: Record<string, readonly [cause: string, hint: string]> = {
  ECONNREFUSED: ['nothing listens there', 'Check the host and port, and that the server is running.'],
  ENOTFOUND: ['the host name is unknown', 'Check its spelling, and DNS on this machine.'],
  EAI_AGAIN: ['the host name cannot be looked up', 'Check its spelling, and DNS on this machine.'],
  ETIMEDOUT: ['it did not answer in time', 'Check the host and port, and any firewall between.'],
  EHOSTUNREACH: ['there is no route to it', 'Check the host, and the network between.'],
  ENETUNREACH: ['there is no route to it', 'Check the host, and the network between.'],
  ECONNRESET: ['the connection was cut', "Check the server's log, and run again."],
  EPIPE: ['the connection was cut', "Check the server's log, and run again."],
};

/** Says in plain words why a socket or a TLS handshake failed; undefined for an error of another kind. */
export function networkError(error: unknown, server: string, caSetting: string): MetaferryError | undefined {
  const cause = error instanceof AggregateError ? error.errors[0] : error;
  const [code = '', message] = [systemCode(cause), messageOf(cause)];
  const known = Object.hasOwn(CAUSES, code) ? CAUSES[code] : undefined;
  if (known) return new MetaferryError('unreachable', `Cannot reach ${server}: ${known[0]} (${code}).`, known[1]);
  if (!/CERT|^ERR_(TLS|SSL)|^UNABLE_TO|HANDSHAKE_SSL/.test(code)) return undefined;
  return new MetaferryError(
    'unauthenticated',
    `TLS with ${server} failed: ${message.trim()}.`,
    `Connect by the name on its certificate, and give the authority that signed it as ${caSetting}.`,
  );
}
