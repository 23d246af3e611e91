// Measures vitrace beside its peers, and prints a table in Markdown. `scripts/bench` builds what this needs.
// Usage: node benches/main.mjs [GROUP...]
import { cpus } from 'node:os'
import { groups as others } from './groups.mjs'
import { spread } from './measure.mjs'
import { repositories } from './repositories.mjs'
import { targets } from './targets.mjs'
import { timing } from './timing.mjs'

const groups = { ...repositories, ...timing, ...targets, ...others }
const wanted = process.argv.slice(2)
const unknown = wanted.filter((name) => !Object.hasOwn(groups, name))
if (unknown.length > 0) throw new Error(`No group ${unknown}. There are: ${Object.keys(groups).join(', ')}`)

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}\n`)
console.log('| work | vitrace | against | that | ratio |\n| --- | --- | --- | --- | --- |')
for (const [name, { rounds, round }] of Object.entries(groups)) {
  if (wanted.length > 0 && !wanted.includes(name)) continue
  // Both sides of each ratio are measured within one round, so that drift in the machine hits both.
  /** @type {import('./compare.mjs').Row[][]} */
  const results = []
  for (let index = 0; index < Number(process.env.ROUNDS ?? rounds); index++) results.push(await round(index))
  for (const [index, { work, against, unit = 'ms', isGain }] of results[0].entries()) {
    const rows = results.map((result) => result[index])
    const ratio = spread(rows.map(({ ours, theirs }) => (isGain ? theirs / ours : ours / theirs)))
    const [ours, theirs] = [rows.map((row) => row.ours), rows.map((row) => row.theirs)].map((values) => `${spread(values)} ${unit}`)
    console.log(`| ${work} | ${ours} | ${against} | ${theirs} | ${ratio}${isGain ? ' times less' : ''} |`)
  }
}
