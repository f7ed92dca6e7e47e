// Keeps asynchronous tasks from overlapping.

/**
 * Returns a function that runs `task`, one run at a time. Calls that arrive during a run are merged into one more run.
 * Each call resolves once a run that started after it has ended.
 * @template Result
 * @param {() => Promise<Result>} task
 */
export function coalesceCalls(task) {
  /** @type {Promise<Result | undefined>} */
  let latestRun = Promise.resolve(undefined);
  let isQueued = false;
  const startRun = () => {
    isQueued = false;
    return task();
  };
  return () => {
    if (!isQueued) latestRun = latestRun.then(startRun, startRun);
    isQueued = true;
    return latestRun;
  };
}

/** Returns a function that runs each task that it is given after the previous ones have ended. */
export function createTaskQueue() {
  /** @type {Promise<unknown>} */
  let lastTask = Promise.resolve();
  /** @type {<Result>(task: () => Promise<Result>) => Promise<Result>} */
  const enqueue = (task) => (lastTask = lastTask.then(task, task));
  return enqueue;
}

/**
 * Returns a function that calls `handler`, unless the promise of its previous call is still pending.
 * @param {() => unknown} handler
 */
export function ignoreWhileBusy(handler) {
  let isBusy = false;
  return async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await handler();
    } finally {
      isBusy = false;
    }
  };
}
