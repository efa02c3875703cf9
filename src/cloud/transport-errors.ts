import { MetaferryError, messageOf, systemCode } from '../support/errors.js';
import { networkError } from '../support/network-errors.js';

const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'EHOSTUNREACH', 'ENETUNREACH'];

/** For an HTTP call that got no usable reply. Unless it plainly never left, it may have been carried out. */
export function transportError(error: unknown, service: string, action: string): MetaferryError {
  const known = networkError(error, service, 'NODE_EXTRA_CA_CERTS');
  const code = systemCode(error instanceof AggregateError ? error.errors[0] : error) ?? '';
  if (known && (known.code === 'unauthenticated' || NEVER_SENT.includes(code))) return known;
  // A parser's own message would quote the reply.
  const cause = error instanceof SyntaxError ? 'it was not JSON' : messageOf(error).split('\n')[0];
  return new MetaferryError('outcome-unknown', `${service} gave no usable reply to ${action}: ${cause}`);
}

/** A reply that should hold an object and does not says nothing about whether the object exists. */
export function required<T>(value: T | undefined, action: string): T {
  if (value) return value;
  throw new MetaferryError('rejected', `the reply to ${action} is empty`);
}
