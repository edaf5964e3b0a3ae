// Shortens a page's structure, which is a tree of lines that begin with `- role`.

const SHORT_CHARACTERS = 2_500;
const KEPT_IN_A_ROW = 3;
const REPEATED_ROLE = /^(?<indent> *)- '?(?<role>listitem|row|option|article|cell|gridcell)\b/;

/**
 * In a long structure, keeps the first few of each run of rows, list items and the like, and counts the rest.
 * @param {string} structure
 */
export function foldRepeats(structure) {
  return structure.length <= SHORT_CHARACTERS ? structure : fold(structure.split("\n")).join("\n");
}

/**
 * @param {string[]} lines Sibling nodes, each followed by its children.
 * @returns {string[]}
 */
function fold(lines) {
  const depth = (/** @type {string} */ line) => line.search(/\S/);
  const starts = lines.flatMap((line, at) => (depth(line) <= depth(lines[0]) ? [at] : []));
  const nodes = starts.map((start, nth) => lines.slice(start, starts[nth + 1]));
  const kinds = nodes.map(([head]) => REPEATED_ROLE.exec(head)?.groups);
  let inARow = 0;
  return nodes.flatMap(([head, ...children], nth) => {
    const kind = kinds[nth];
    inARow = kind && kind.role === kinds[nth - 1]?.role ? inARow + 1 : 1;
    // The cells of a table's row differ from each other, unlike those of a grid.
    const kept = kind?.role === "cell" ? 4 * KEPT_IN_A_ROW : KEPT_IN_A_ROW;
    if (!kind || inARow <= kept) return [head, ...fold(children)];
    return kind.role === kinds[nth + 1]?.role ? [] : [`${kind.indent}- [${inARow - kept} more: ${kind.role}]`];
  });
}
