import { type ErrorCode, MetaferryError } from '../../support/errors.js';
import type { Fault } from './wire.js';

const CODES: readonly [ErrorCode, RegExp][] = [
  ['not-found', /^(NoSuchObject|UnknownDB|UnknownTable|UnknownPartition)/],
  ['exists', /^AlreadyExists/],
  // A role's token may have expired on the way; the next try asks the credential chain again.
  ['throttled', /^(Throttling|SignatureNonceUsed|InvalidApi\.NotFound|InvalidSecurityToken\.Expired)/],
  ['outcome-unknown', /^(InternalError|ServiceUnavailable)/],
];

const BAD_LOGIN =
  /^(InvalidAccessKeyId|InvalidSecurityToken\.(?!Expired)|MissingSecurityToken|SignatureDoesNotMatch|IncompleteSignature|InvalidTimeStamp)/;
const DENIED = /^(Forbidden|NoPermission|AccessDenied|PermissionDenied|Unauthorized)/;

/** For the error of a whole call, or of one item in it. The code decides, as the same one comes with several statuses. */
export function dlfError(action: string, { Code = 'an unnamed error', Message }: Fault, status = 200): MetaferryError {
  if (BAD_LOGIN.test(Code)) {
    // The service's own text for a wrong signature repeats the request, token included.
    return new MetaferryError(
      'unauthenticated',
      `DLF refused the credentials (${Code}).`,
      "Check the access key and its secret, and this machine's clock.",
    );
  }
  const said = `DLF answered ${action} with ${Code}${Message ? `: ${Message}` : ''}`;
  const known = CODES.find(([, codes]) => codes.test(Code))?.[0];
  if (!known && (DENIED.test(Code) || status === 403)) {
    return new MetaferryError(
      'denied',
      said,
      `Grant dlf:${action} in RAM, and access to the object in DLF's own permissions.`,
    );
  }
  const isAboutTheObject = /^Invalid/.test(Code);
  return new MetaferryError(
    known ?? (status === 429 ? 'throttled' : status >= 500 && !isAboutTheObject ? 'outcome-unknown' : 'rejected'),
    said,
  );
}
