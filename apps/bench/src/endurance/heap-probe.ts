// Loaded into a server with --import. It prints the live heap at each SIGUSR2.
import { liveHeapMiB } from './heap.ts';

process.on('SIGUSR2', () => void liveHeapMiB().then((size) => console.log(`Live heap ${size}`)));
