// Applies vitrace's reply to a script. Vitest's main process loads this file too, so it imports nothing.

/** Returns `text` with the insertions of `reply`, and where each of them ends in that. @param {string} text @param {import('./scripts.js').Reply} reply */
export function applyInsertions(text, { texts, tables: { offsets, textIndexes } }) {
  const parts = []
  const ends = []
  let copied = 0
  let added = 0
  for (let index = 0; index < offsets.length; index++) {
    const inserted = texts[textIndexes[index]]
    parts.push(text.slice(copied, (copied = offsets[index])), inserted)
    ends.push(copied + (added += inserted.length))
  }
  parts.push(text.slice(copied))
  return { code: parts.join(''), ends }
}
