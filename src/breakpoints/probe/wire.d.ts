// Generated from wire.rs by `VITRACE_UPDATE=1 scripts/test`.

export type Settings = {
/**
 * One for each stop.
 */
quotas: Array<Quota>,
/**
 * The probe pauses before each CommonJS file that matches this pattern.
 */
watched: string, updateSnapshot: string,
/**
 * The probe says when a breakpoint has been passed this often.
 */
hotPasses: number, };

export type Quota = { depth: number, toRecord: number, toCount: number, };

export type Plan = {
/**
 * The most that V8 can take to start evaluating a condition here.
 */
allowanceMs: number,
/**
 * The script's names that the condition reads.
 */
names: Array<string>, expressions: Array<string>, uses: Array<Use>, };

export type Use = { stop: number,
/**
 * For each variable: an index into the plan's names, the member to take, and the view to read it through.
 */
reads: Array<[number, string | null, View | null]>,
/**
 * An index into the plan's expressions, as each watch is.
 */
condition: number | null, watches: Array<number>, };

export type View = "svelteSignal" | "svelteAccessor" | "svelteProp" | "svelteStore" | "vueName" | "vueProp" | "vueMember";
