import { REPORT_VERSION } from '../../job/reports.js';
import type { CommandDefinition } from '../command.js';
import { EXIT } from '../exit-codes.js';
import { addCommonFlags, catalogAddress, connectionOptions, type Flags } from '../flags.js';

export const show: CommandDefinition<Flags & { readonly partitions?: boolean }> = {
  usage: 'show <catalog> <name>',
  summary: 'print one database or table in full',
  examples: ['show sqlite:replica.db sales', 'show sqlite:replica.db sales.orders --partitions'],
  addFlags(command) {
    command.option('--partitions', "print each of a table's partitions too");
    addCommonFlags(command, ['source']);
  },
  async run([address = '', name = ''], flags, console) {
    const [inspect, { shownLines }] = await Promise.all([
      import('../../job/inspect.js'),
      import('../../report/object-text.js'),
    ]);
    const catalog = catalogAddress(address, 'source', flags, console);
    const shown = await inspect.show({
      ...connectionOptions(flags, console),
      catalog,
      name,
      partitions: flags.partitions,
    });
    console.print(shownLines(shown));
    console.printJson({ version: REPORT_VERSION, command: 'show', status: 'done', ...shown });
    return EXIT.done;
  },
};
