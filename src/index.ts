// Everything here is kept working from release to release. Add to it only what users need.
export type { Progress } from './catalog/progress.js';
export { follow } from './follow/follow.js';
export { diff } from './job/diff.js';
export { exportSnapshot } from './job/export.js';
export { type ListOptions, type ListReport, listTables } from './job/inspect.js';
export type {
  CatalogAddress,
  DiffOptions,
  ExportOptions,
  FollowOptions,
  LogEvent,
  SyncOptions,
} from './job/options.js';
export type { DiffReport, ExportReport, RunningReport, SyncReport } from './job/reports.js';
export { sync } from './job/sync.js';
export { type UndoOptions, undo } from './job/undo.js';
export type { Change, Notice } from './plan/changes.js';
export { type ErrorCode, MetaferryError } from './support/errors.js';
