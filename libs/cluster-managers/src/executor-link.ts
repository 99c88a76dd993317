import { serialize } from 'node:v8';
import type { TaskEnvironment, ToExecutor } from '@firesteel/executor';
import type { Peer } from '@firesteel/rpc';
import type { Arrival, ExecutorForDriver, ExecutorSize } from './executor-protocol.ts';

/** A larger order waits at the driver as a block, which the executor fetches no faster than it can take it. */
const MOST_ORDER_BYTES = 256 * 1024;

const ordersByContent = new WeakMap<object, WeakRef<Buffer>>();

/** Executors that fetch the same plan or broadcast at one time share its bytes. */
function encode(message: ToExecutor): Buffer {
  const content = 'plan' in message ? message.plan : 'shipment' in message ? message.shipment : undefined;
  if (!content) return serialize(message);
  const bytes = ordersByContent.get(content)?.deref() ?? serialize(message);
  ordersByContent.set(content, new WeakRef(bytes));
  return bytes;
}

/** The driver's end of one executor's connection. */
export class ExecutorLink {
  readonly peer: Peer<ExecutorForDriver>;
  /** What waits for the executor to fetch it. */
  readonly blocks = new Map<string, Buffer>();
  /** Set once the executor takes tasks. */
  arrival: Arrival | undefined;
  /** What the scheduler may use. */
  offeredCores = 0;
  runningTasks = 0;
  idleSince = 0;
  #size: ExecutorSize | undefined;
  #sentEnvironment = '';
  #ordersParked = 0;

  constructor(peer: Peer<ExecutorForDriver>) {
    this.peer = peer;
  }

  send(message: ToExecutor): void {
    const bytes = encode(message);
    if (message.type === 'launchTask') this.runningTasks++;
    if (bytes.length <= MOST_ORDER_BYTES) return this.peer.send('order', bytes);
    const name = `order_${this.#ordersParked++}`;
    this.blocks.set(name, bytes);
    this.peer.send('order', name);
  }

  setEnvironment(environment: TaskEnvironment): void {
    const text = JSON.stringify(environment);
    if (text !== this.#sentEnvironment) this.send({ type: 'setEnvironment', environment });
    this.#sentEnvironment = text;
  }

  resize(size: ExecutorSize): void {
    if (size.cores === this.#size?.cores && size.memoryBytes === this.#size.memoryBytes) return;
    this.peer.send('resize', (this.#size = size));
  }
}
