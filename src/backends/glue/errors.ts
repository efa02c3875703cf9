import { awsFault, awsLoginError } from '../../cloud/aws.js';
import { transportError } from '../../cloud/transport-errors.js';
import { type ErrorCode, MetaferryError, messageOf } from '../../support/errors.js';

const CODES: readonly [ErrorCode, RegExp][] = [
  ['not-found', /^EntityNotFound/],
  ['exists', /^AlreadyExists/],
  ['throttled', /Throttl|^TooManyRequests|^ResourceNotReady|^FederationSourceRetryable|^ConcurrentModification/],
  ['outcome-unknown', /^InternalService|^InternalFailure|^OperationTimeout|^ServiceUnavailable/],
];

/** Where IAM's name for the permission is not the call's. */
const PERMISSIONS: Record<string, string> = {
  GetColumnStatisticsForTable: 'glue:GetTable',
  GetColumnStatisticsForPartition: 'glue:GetPartition',
  UpdateColumnStatisticsForTable: 'glue:UpdateTable',
  UpdateColumnStatisticsForPartition: 'glue:UpdatePartition',
  DeleteColumnStatisticsForTable: 'glue:DeleteTable',
  DeleteColumnStatisticsForPartition: 'glue:DeletePartition',
  BatchUpdatePartition: 'glue:BatchUpdatePartition and glue:UpdatePartition',
  CreatePartitionIndex: 'glue:CreatePartitionIndex and glue:UpdateTable',
  DeletePartitionIndex: 'glue:DeletePartitionIndex and glue:UpdateTable',
};

/** For the error of a whole call, or of one item in it. */
export function glueError(action: string, name: string, message: string | undefined, status = 400): MetaferryError {
  const said = `Glue answered ${action} with ${name}${message ? `: ${message}` : ''}`;
  if (name.startsWith('AccessDenied')) {
    return new MetaferryError(
      'denied',
      said,
      `Grant ${PERMISSIONS[action] ?? `glue:${action}`}, in Lake Formation too if it governs this object.`,
    );
  }
  if (name.startsWith('ResourceNumberLimitExceeded')) {
    return new MetaferryError('unsupported', said, 'Ask AWS to raise that quota.');
  }
  // Only UpdateTable carries a version, so only there does this mean that someone else has written.
  if (action === 'UpdateTable' && name.startsWith('ConcurrentModification')) {
    return new MetaferryError('conflict', said, 'Run again to plan afresh.');
  }
  const byStatus = status === 429 ? 'throttled' : status >= 500 ? 'outcome-unknown' : 'rejected';
  return new MetaferryError(CODES.find(([, names]) => names.test(name))?.[0] ?? byStatus, said);
}

export function translate(error: unknown, label: string, action: string): MetaferryError {
  if (error instanceof MetaferryError) return error;
  const fault = awsFault(error);
  if (fault === undefined) return transportError(error, label, action);
  // The SDK throws its parser's error for a reply that is not Glue's own, such as a proxy's page.
  if (error instanceof SyntaxError) return glueError(action, `HTTP ${fault.status}`, undefined, fault.status);
  return awsLoginError(error, label) ?? glueError(action, fault.name, messageOf(error), fault.status);
}
