/** @template T @param {string} key @param {T} otherwise @param {(value: any) => boolean} isValid @returns {T} */
export function load(key, otherwise, isValid) {
  try {
    const value = JSON.parse(localStorage.getItem(`quay-${key}`) ?? "null");
    return value !== null && isValid(value) ? value : otherwise;
  } catch {
    return otherwise;
  }
}

/** @param {string} key @param {unknown} value */
export function save(key, value) {
  try {
    localStorage.setItem(`quay-${key}`, JSON.stringify(value));
  } catch (error) {
    console.warn("The browser keeps nothing, so this lasts only until the page is closed.", error);
  }
}

/** The fewest moves in which a quay was cleared, or 0. @param {number} level */
export const bestOf = (level) => load(`best-${level}`, 0, Number.isInteger);

/** @param {number} level @param {number} moves */
export function record(level, moves) {
  if (!bestOf(level) || moves < bestOf(level)) save(`best-${level}`, moves);
}
