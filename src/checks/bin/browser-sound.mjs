// Tells how loud a page is, on a machine that has no speakers.

import { pass } from "./browser-actions.mjs";

/** @typedef {{ start(): void, stop(): number }} Meter */

/** A sound that an action begins takes a moment to reach the output. */
const AFTER_ACTION_MS = 300;

/**
 * The peak over a span, from 0 for silence to 1.
 * @param {import("playwright").Page} page
 * @param {import("./browser-actions.mjs").Span} span
 */
export async function soundLevel(page, span = 500) {
  /** @param {keyof Meter} verb */
  const tellMeters = (verb) =>
    Promise.all(
      page.frames().map((frame) => frame.evaluate((verb) => Reflect.get(window, "__soundMeter")?.[verb](), verb)),
    );
  await tellMeters("start");
  await pass(span);
  if (typeof span === "function") await pass(AFTER_ACTION_MS);
  const peaks = (await tellMeters("stop")).map((peak) => peak ?? 0);
  return Math.round(Math.min(1, Math.max(...peaks)) * 1000) / 1000;
}

/** Runs in each frame before the page's own scripts, so it can use nothing else from this file. */
export function listenForSound() {
  /** @type {Map<BaseAudioContext, { analyser: AnalyserNode, readUntil: number }>} */
  const taps = new Map();
  /** @type {Set<HTMLMediaElement>} */
  const players = new Set();
  /** Those that sound only through Web Audio. */
  const rerouted = new WeakSet();
  const samples = new Float32Array(32768);
  let peak = 0;
  let timer = 0;

  /**
   * @param {object} prototype
   * @param {string} name
   * @param {(self: any, args: any[], original: Function) => void} then
   */
  function afterEachCall(prototype, name, then) {
    const original = Reflect.get(prototype, name);
    /** @type {ProxyHandler<Function>} */
    const handler = {
      apply(_, self, args) {
        const result = Reflect.apply(original, self, args);
        then(self, args, original);
        return result;
      },
    };
    Reflect.set(prototype, name, new Proxy(original, handler));
  }

  // Whatever is connected to the speakers is connected to an analyser too.
  for (const name of ["connect", "disconnect"]) {
    afterEachCall(AudioNode.prototype, name, (node, [target, ...output], original) => {
      if (!(target instanceof AudioDestinationNode && target.context instanceof AudioContext)) return;
      const { context } = target;
      const tap = taps.get(context) ?? {
        analyser: new AnalyserNode(context, { fftSize: samples.length }),
        readUntil: context.currentTime,
      };
      taps.set(context, tap);
      original.call(node, tap.analyser, ...output.slice(0, 1));
    });
  }
  afterEachCall(AudioContext.prototype, "createMediaElementSource", (_, [player]) => rerouted.add(player));
  afterEachCall(HTMLMediaElement.prototype, "play", (player) => players.add(player));
  addEventListener("play", ({ target }) => target instanceof HTMLMediaElement && players.add(target), true);

  function measure() {
    for (const [context, tap] of taps) {
      const fresh = Math.min(samples.length, Math.round((context.currentTime - tap.readUntil) * context.sampleRate));
      tap.readUntil = context.currentTime;
      tap.analyser.getFloatTimeDomainData(samples);
      for (const sample of samples.subarray(samples.length - fresh)) peak = Math.max(peak, Math.abs(sample));
    }
    for (const player of players) {
      const hasSound = Reflect.get(player, "webkitAudioDecodedByteCount") > 0;
      if (hasSound && !player.paused && !player.muted && !rerouted.has(player)) peak = Math.max(peak, player.volume);
    }
  }

  /** @type {Meter} */
  const meter = {
    start() {
      window.clearInterval(timer);
      measure();
      peak = 0;
      timer = window.setInterval(measure, 20);
    },
    stop() {
      window.clearInterval(timer);
      measure();
      return peak;
    },
  };
  Object.defineProperty(window, "__soundMeter", { value: meter });
}
