import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Conf } from '@firesteel/config';
import { WINDOW_BYTES } from '@firesteel/rpc';
import type { ExecutorOptions } from '../executor.ts';
import { blockName, mapFileName, shufflePieceName } from '../file-names.ts';
import { visitParts, type StagePlan } from '../plan.ts';
import type { BlockCopy, Fetched, TaskSpec } from '../protocol.ts';
import type { ByteRange } from '../shuffle/map-file.ts';
import { piecesFor } from '../shuffle/map-outputs.ts';
import { ScratchFile } from '../task/scratch-file.ts';
import { FetchFailedError } from '../task/task.ts';
import type { BlockClient, Landing } from './block-client.ts';
import type { Piece } from './protocol.ts';
import { noteSpentBuffer } from './spent-buffers.ts';

interface Wanted {
  holderId: string;
  piece: Piece;
  /** Its key in `Fetched.ranges`. */
  key: string;
  /** Set for map output. */
  output?: { shuffleId: number; mapIndex: number };
  /** Set for a cached block, without which the task can do. */
  block?: BlockCopy['block'];
}

/** What one task needs from other executors, and what has landed so far. */
class TaskInputs {
  readonly ranges = new Map<string, ByteRange>();
  readonly origins = new Map<string, BlockCopy>();
  readonly #task: TaskSpec;
  readonly #plan: StagePlan;
  readonly #executorId: string;
  readonly #folder: string;
  /** By block name, the executors that have not failed to deliver it. */
  readonly #holders: Map<string, string[]>;

  constructor(task: TaskSpec, plan: StagePlan, executorId: string, folder: string) {
    this.#task = task;
    this.#plan = plan;
    this.#executorId = executorId;
    this.#folder = folder;
    this.#holders = new Map(
      task.cachedBlocks?.map((block) => [blockName(block), block.executorIds.filter((id) => id !== executorId)]),
    );
  }

  /** Once a block has proved unavailable, this names its next holder, or else what it is computed from. */
  missing(): Wanted[] {
    const wanted = new Map<string, Wanted>();
    visitParts(this.#plan, this.#task.partition, (node, partition) => {
      const { rddId, cache, inputs } = this.#plan.nodes[node];
      if (cache) {
        const block = { rddId, version: cache.version, partition };
        const name = blockName(block);
        if (this.ranges.has(name) || existsSync(join(this.#folder, name))) return false;
        const holderId = this.#holders.get(name)?.[0];
        if (holderId !== undefined) return (wanted.set(name, { holderId, piece: { name }, key: name, block }), false);
      }
      for (const input of inputs) if (input.kind === 'shuffle') this.#addOutputs(input.shuffleId, partition, wanted);
      return true;
    });
    return [...wanted.values()];
  }

  landed({ holderId, key, block }: Wanted, range: ByteRange): void {
    this.ranges.set(key, range);
    if (block) this.origins.set(key, { block, executorId: holderId });
  }

  failed({ holderId, key, output }: Wanted, why: string): void {
    if (!output) return void this.#holders.get(key)!.shift();
    const message = `Cannot fetch the output of map task ${output.mapIndex} of shuffle ${output.shuffleId} from executor ${holderId}: ${why}`;
    throw new FetchFailedError({ ...output, executorId: holderId, message });
  }

  #addOutputs(shuffleId: number, reducer: number, wanted: Map<string, Wanted>): void {
    const outputs = this.#plan.mapOutputs.get(shuffleId);
    if (!outputs) return;
    const { executorIds, taskIds } = outputs;
    for (const { mapIndex, place } of piecesFor(outputs, reducer)) {
      const holderId = executorIds[mapIndex];
      const key = shufflePieceName(shuffleId, taskIds[mapIndex], reducer);
      if (holderId === this.#executorId || this.ranges.has(key)) continue;
      const piece = { name: mapFileName(shuffleId, taskIds[mapIndex]), place };
      wanted.set(key, { holderId, piece, key, output: { shuffleId, mapIndex } });
    }
  }
}

/** The `fetch` of an executor on a cluster. */
export function fetchInputs(client: BlockClient, executorId: string, conf: Conf): ExecutorOptions['fetch'] {
  const mostAtOnce = Math.max(1, Math.floor(conf.get('spark.reducer.maxSizeInFlight') / WINDOW_BYTES));

  async function fetchRound(inputs: TaskInputs, round: Wanted[], landing: Landing, signal: AbortSignal): Promise<void> {
    const groups = [...Map.groupBy(round, ({ holderId }) => holderId)];
    // Reducers that all began with the same executor would queue there.
    const queue = [...groups.splice(Math.random() * groups.length), ...groups].values();
    const failure = new AbortController();
    const either = AbortSignal.any([signal, failure.signal]);
    const work = async (): Promise<void> => {
      for (const [holderId, wanted] of queue) {
        const pieces = wanted.map(({ piece }) => piece);
        for (const [index, outcome] of (await client.fetch(holderId, pieces, landing, either)).entries()) {
          if (typeof outcome === 'string') inputs.failed(wanted[index], outcome);
          else inputs.landed(wanted[index], outcome);
        }
      }
    };
    // All must have ended before the file is closed.
    const workers = Array.from({ length: Math.min(mostAtOnce, round.length) }, work);
    await Promise.all(workers.map((worker) => worker.catch((error: unknown) => failure.abort(error))));
    failure.signal.throwIfAborted();
  }

  async function fetchAll(inputs: TaskInputs, first: Wanted[], path: string, signal: AbortSignal): Promise<Fetched> {
    const started = performance.now();
    using file = ScratchFile.create(path);
    const landing: Landing = {
      reserve: (bytes) => (file.size += bytes) - bytes,
      writeAt(bytes, position) {
        file.writeAt(bytes, position);
        noteSpentBuffer(bytes);
      },
    };
    for (let round = first; round.length > 0; round = inputs.missing())
      await fetchRound(inputs, round, landing, signal);
    return { file: path, ranges: inputs.ranges, origins: inputs.origins, waitMs: performance.now() - started };
  }

  return (task, plan, path, signal) => {
    if (plan.mapOutputs.size === 0 && !task.cachedBlocks?.length) return undefined;
    const inputs = new TaskInputs(task, plan, executorId, dirname(path));
    const first = inputs.missing();
    return first.length === 0 ? undefined : fetchAll(inputs, first, path, signal());
  };
}
