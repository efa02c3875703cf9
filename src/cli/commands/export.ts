import type { CommandDefinition } from '../command.js';
import { EXIT } from '../exit-codes.js';
import {
  addCommonFlags,
  addRewriteFlags,
  addSelectionFlags,
  catalogAddress,
  connectionOptions,
  copyOptions,
  type Flags,
} from '../flags.js';

export const exportCommand: CommandDefinition<Flags & { readonly gzip?: boolean }> = {
  usage: 'export <source> <location>',
  summary: 'write a snapshot into a new stamped folder under the location, and print its path',
  examples: ['export mysql://hive@db:3306/hivemeta snapshots --gzip'],
  addFlags(command) {
    command.option('--gzip', "compress the snapshot's files");
    addSelectionFlags(command);
    addRewriteFlags(command);
    addCommonFlags(command, ['source']);
  },
  async run([source = '', location = ''], flags, console) {
    const [{ exportSnapshot }, { exportLines }, { printable }] = await Promise.all([
      import('../../job/export.js'),
      import('../../report/run-text.js'),
      import('../../report/terminal.js'),
    ]);
    const report = await exportSnapshot({
      ...connectionOptions(flags, console),
      ...copyOptions(flags),
      source: catalogAddress(source, 'source', flags, console),
      location,
      gzip: flags.gzip,
    });
    console.remark(exportLines(report, console.seconds, console.paintErrors));
    console.print([printable(report.location)]);
    console.printJson(report);
    return EXIT[report.status];
  },
};
