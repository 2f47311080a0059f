// Keeping a busy map from becoming a storm of requests.

export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

export async function untilVisible() {
  while (document.hidden) {
    await new Promise((wake) => addEventListener("visibilitychange", wake, { once: true }));
  }
}

/**
 * A trigger for `job`. However often it is pulled, one run is under way at most, and a last one
 * follows the last pull. Runs are `gap` milliseconds apart, and further if they are slow.
 */
export function paced(job, gap) {
  let wanted = false;
  let running = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        await untilVisible();
        wanted = false;
        const start = performance.now();
        await job();
        await sleep(Math.max(gap, Math.min(2 * (performance.now() - start), 10 * gap)));
      }
    } finally {
      running = false;
    }
  };
}
