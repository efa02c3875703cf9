import type { Message, Queue } from '../cloud/sqs.js';
import type { Dirty } from './dirty.js';
import type { Batch, Feed } from './feed.js';
import { markGlueEvent } from './glue-events.js';

const MESSAGES_PER_CALL = 10;
const MOST_IN_BATCH = 1000;
const LONGEST_GATHERING_MS = 2000;

/** Where Glue's events come from. The queue is its own cursor: a message is deleted only after its writes. */
export type Inbox = Pick<Queue, 'receive' | 'delete' | 'close'>;

export function queueFeed(inbox: Inbox, waitSeconds: number, signal: AbortSignal | undefined): Feed {
  return {
    silence: undefined,
    start: async () => undefined,
    resume: async () => true,
    close: () => inbox.close(),
    async read(_, into: Dirty): Promise<Batch> {
      const messages: Message[] = await inbox.receive(MESSAGES_PER_CALL, waitSeconds, signal);
      const until = Date.now() + LONGEST_GATHERING_MS;
      for (let got = messages.length; got > 0 && messages.length < MOST_IN_BATCH && Date.now() < until; ) {
        const more = await inbox.receive(MESSAGES_PER_CALL, 0, signal);
        messages.push(...more);
        got = more.length;
      }
      const unreadable = messages.flatMap(({ id, body }) => {
        const problem = markGlueEvent(body, into);
        return problem ? `message ${id}: ${problem}` : [];
      });
      return {
        events: messages.length,
        unreadable,
        hasMore: messages.length > 0,
        acknowledge: () => inbox.delete(messages),
      };
    },
  };
}
