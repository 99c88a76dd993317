import type { Scheduler, SchedulerEffect, SchedulerEvent } from '@firesteel/dag-scheduler';
import type { World } from './world.ts';

/** Steps a scheduler on the virtual clock and keeps its timer. Returns the function that takes events. */
export function schedulerShell(
  world: World,
  scheduler: Pick<Scheduler, 'step'>,
  perform: (effect: SchedulerEffect) => void,
): (event: SchedulerEvent) => void {
  let wakeTime: number | undefined;
  const send = (event: SchedulerEvent): void => {
    for (const effect of scheduler.step(event, world.now)) {
      if (effect.type !== 'wakeAt') perform(effect);
      else {
        wakeTime = effect.time;
        world.after(effect.time - world.now, () => wakeTime === effect.time && send({ type: 'tick' }));
      }
    }
  };
  return send;
}
