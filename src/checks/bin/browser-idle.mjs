// Pauses pages that nobody is using. A game left open would otherwise take a core from the checks that follow.

export const IDLE_SECONDS = 15;

export class IdlePause {
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {Promise<import("playwright").CDPSession | undefined>[]} */
  #sessions = [];

  /** @param {import("playwright").Browser | undefined} browser */
  schedule(browser) {
    const pauseAll = () => (this.#sessions = (browser?.contexts() ?? []).flatMap((context) => context.pages()).map(pause));
    this.#timer = setTimeout(pauseAll, IDLE_SECONDS * 1000).unref();
  }

  async resume() {
    clearTimeout(this.#timer);
    // A page resumes when its debugger leaves. One that is stuck in a loop never answers, so nothing waits for it.
    for (const session of await Promise.all(this.#sessions.splice(0))) session?.detach().catch(() => {});
  }
}

/** @param {import("playwright").Page} page */
async function pause(page) {
  const session = await page.context().newCDPSession(page).catch(() => undefined);
  // Chromium takes `pause` out of turn, and refuses it until `enable` has been answered.
  session?.send("Debugger.enable").then(() => session.send("Debugger.pause")).catch(() => {});
  return session;
}
