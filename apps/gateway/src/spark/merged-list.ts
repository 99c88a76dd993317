import { RpcError, type SubmissionFilter, type SubmissionPage } from '@firesteel/rpc';
import type { SubmissionService } from '@firesteel/standalone';
import type { ForwardedStore } from './store.ts';

const DEFAULT_LIMIT = 100;
/** In place of the master's cursor once its list has been read to the end. */
const DONE = '-';

/** One page of the master's own and the forwarded submissions together. Its cursor holds the place in each list. */
export function mergedList(
  own: SubmissionService,
  store: ForwardedStore,
  filter: SubmissionFilter,
  onlyOwner?: string,
): SubmissionPage {
  const { limit = DEFAULT_LIMIT, cursor = ':', owner = onlyOwner } = filter;
  const [, forwardedAt, ownAt] = /^(\d*):(.*)$/.exec(cursor) ?? [];
  if (ownAt === undefined) throw new RpcError('invalid', 'The cursor is not from this list');
  const ownPage = (count: number): SubmissionPage =>
    ownAt === DONE ? { submissions: [] } : own.list({ ...filter, limit: count, cursor: ownAt || undefined });

  const ours = ownPage(limit).submissions;
  const maySee = onlyOwner === undefined || owner === onlyOwner;
  const theirs = maySee ? store.page({ ...filter, owner, cursor: forwardedAt || undefined }, limit + 1) : [];
  const submissions = [];
  let [oursTaken, theirsTaken] = [0, 0];
  while (submissions.length < Math.min(limit, ours.length + theirs.length)) {
    const isOurs = (ours[oursTaken]?.submittedAt ?? -1) > (theirs[theirsTaken]?.status.submittedAt ?? -1);
    submissions.push(isOurs ? ours[oursTaken++] : theirs[theirsTaken++].status);
  }

  const ownNext = oursTaken > 0 ? (ownPage(oursTaken).nextCursor ?? DONE) : ours.length > 0 ? ownAt : DONE;
  if (ownNext === DONE && theirsTaken === theirs.length) return { submissions };
  return { submissions, nextCursor: `${theirs[theirsTaken - 1]?.cursor ?? forwardedAt}:${ownNext}` };
}
