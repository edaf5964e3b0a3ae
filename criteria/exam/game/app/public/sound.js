const TUNE = [220, 262, 330, 294, 262, 196, 220, 165];
const BEAT_MS = 450;

/** @type {AudioContext | undefined} */
let audio;
let isMuted = false;
let musicTimer = 0;

/** @param {number} hertz @param {number} seconds @param {OscillatorType} type */
function tone(hertz, seconds, type, delay = 0) {
  if (isMuted) return;
  audio ??= new AudioContext();
  const start = audio.currentTime + delay;
  const oscillator = new OscillatorNode(audio, { frequency: hertz, type });
  const volume = new GainNode(audio);
  volume.gain.setValueAtTime(0.15, start).exponentialRampToValueAtTime(0.001, start + seconds);
  oscillator.connect(volume).connect(audio.destination);
  oscillator.start(start);
  oscillator.stop(start + seconds);
}

export const effects = {
  step: () => tone(330, 0.08, "triangle"),
  push: () => tone(110, 0.25, "sawtooth"),
  win: () => [392, 494, 587].forEach((hertz, beat) => tone(hertz, 0.5, "sine", beat * 0.15)),
};

/** @param {boolean} muted */
export function setMuted(muted) {
  isMuted = muted;
}

/** @param {boolean} plays */
export function setMusic(plays) {
  clearInterval(musicTimer);
  if (!plays) return;
  let beat = 0;
  const playNext = () => tone(TUNE[beat++ % TUNE.length], 0.7, "sine");
  playNext();
  musicTimer = window.setInterval(playNext, BEAT_MS);
}
