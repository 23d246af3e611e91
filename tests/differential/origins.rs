//! Random programs that hand values around, against where their generator knows that each value was made.
//!
//! There are only three different values, so an origin that went by value would soon be wrong.

use fastrand::Rng;
use vitrace::replay::Replay;

use crate::support::Sandbox;

const HELPERS: &str = "\
const same = (x: any) => x
function second(_: any, x: any) { const kept = x; return kept }
function last(...all: any[]) { return all[all.length - 1] }
function pick({ inner: { x = 0 } }: any) { return x }
function fallback(given: any, x = given) { return x }
async function later(x: any) { await null; return x }
const remember = (x: any) => () => x
function fail(x: any): never { throw x }
class Cell {
  #held: any
  others = []
  constructor(public first: any) {}
  get held() { return this.#held }
  set held(x) { this.#held = x }
}
const probe = (_: any) => {}
export async function main(zero: number) {
  const record: any = {}, list: any[] = [], map = new Map(), cell = new Cell(0)
  let shared: any
  const share = (x: any) => { shared = x }";

/// `$a` and `$b` are variables. Each gives the value of `$a`.
const COPIES: &[&str] = &[
    "$a",
    "$a as number",
    "same($a)",
    "second($b, $a)",
    "second(...[$b, $a])",
    "second.call(null, $b, $a)",
    "second.apply(null, [$b, $a])",
    "last($b, $b, $a)",
    "pick({ other: $b, inner: { x: $a } })",
    "fallback($b, $a)",
    "await later($a)",
    "await Promise.resolve($a)",
    "await new Promise((resolve) => resolve($a))",
    "await later($b).then(() => $a)",
    "await later($a).then((x) => x)",
    "(await Promise.all([later($b), later($a)]))[1]",
    "remember($a)()",
    "zero ? $b : $a",
    "$a || $b",
    "$b && $a",
    "record.missing ?? $a",
    "({ x: $b, ...{ x: $a }, y: $b }).x",
    "[$b, ...[$b, $a]][2]",
    "[$b, $a].map((x) => x)[1]",
    "[$b, $a].reduce((_, x) => x)",
    "new Cell($a).first",
    "[$b, $a].slice(1)[0]",
    "Object.assign({ x: $b }, { x: $a }).x",
];

/// Each declares `$new` with the value of `$a`.
const STATEMENTS: &[&str] = &[
    "const [, $new] = [$b, $a]",
    "const { $new } = { $new: $a }",
    "let $new\nfor (const { x } of [{ x: $b }, { x: $a }]) $new = x",
    "const { x: $new, y: _$new } = { y: $b, x: $a }",
    "const { y: _$new, ...rest$new } = { x: $a, y: $b }\nconst $new = rest$new.x",
    "let $new = $b\n$new = $a",
    "let $new, _$new\n;[$new, _$new] = [$a, $b]",
    "let $new\nfor (const each of [$b, $a]) $new = each",
    "let $new\n;[$b, $a].forEach((each) => { $new = each })",
    "let $new\ntry { fail($a) } catch (thrown) { $new = thrown }",
    "const box$new = { deep: { x: $b } }\nbox$new.deep.x = $a\nconst $new = box$new.deep.x",
];

/// Each of its lists holds, for each value, the line that made it.
#[derive(Default)]
struct Program {
    lines: Vec<String>,
    variables: Vec<usize>,
    list: Vec<usize>,
    /// `record.a`, `map.get('a')` and the other places that hold one value, by the expression that reads them.
    places: Vec<(String, usize)>,
}

impl Program {
    fn write(&mut self, code: &str) {
        self.lines.extend(code.lines().map(|line| format!("  {line}")));
    }

    fn declare(&mut self, code: &str, made_at: usize) {
        self.write(&code.replace("$new", &format!("v{}", self.variables.len())));
        self.variables.push(made_at);
    }

    fn statement(&mut self, random: &mut Rng) {
        let (value, line) = (random.u8(1..4), self.lines.len() + 1);
        if self.variables.len() < 3 || random.u8(..6) == 0 {
            let made = if random.bool() { format!("{value}") } else { format!("zero + {value}") };
            return self.declare(&format!("const $new = {made}"), line);
        }
        let [a, b] = [(); 2].map(|()| random.usize(..self.variables.len()));
        let fill = |code: &str| code.replace("$a", &format!("v{a}")).replace("$b", &format!("v{b}"));
        let (made_at, key, index) = (self.variables[a], random.char('a'..='c'), random.usize(..=self.list.len()));
        match random.u8(..12) {
            0..4 => self.declare(&format!("const $new = {}", fill(random.choice(COPIES).unwrap())), made_at),
            4 | 5 => self.declare(&fill(random.choice(STATEMENTS).unwrap()), made_at),
            6 | 7 => {
                let ways = [
                    (format!("record.{key} = $a"), format!("record.{key}")),
                    (format!("record['{key}'] = $a"), format!("record.{key}")),
                    (format!("Object.assign(record, {{ {key}: $a }})"), format!("record.{key}")),
                    (format!("map.set('{key}', $a)"), format!("map.get('{key}')")),
                    ("cell.held = $a".into(), "cell.held".into()),
                    ("share($a)".into(), "shared".into()),
                ];
                let (write, read) = random.choice(ways).unwrap();
                self.write(&fill(&write));
                self.places.retain(|(other, _)| *other != read);
                self.places.push((read, made_at));
            }
            8 if let Some((read, made_at)) = random.choice(self.places.clone()) => {
                self.declare(&format!("const $new = {read}"), made_at)
            }
            9 | 10 if index < self.list.len() => {
                let (read, made_at) = match random.u8(..4) {
                    0 => ("list.pop()".into(), self.list.pop().unwrap()),
                    1 => ("list.shift()".into(), self.list.remove(0)),
                    _ => (format!("list[{index}]"), self.list[index]),
                };
                self.declare(&format!("const $new = {read}"), made_at)
            }
            _ => {
                let ways = [
                    ("push($a)".into(), self.list.len()),
                    ("unshift($a)".into(), 0),
                    (format!("splice({index}, 0, $a)"), index),
                ];
                let (call, index) = random.choice(ways).unwrap();
                self.write(&fill(&format!("list.{call}")));
                self.list.insert(index, made_at);
            }
        }
    }
}

pub fn check(major: u32, seed: u64) {
    let mut program = Program { lines: HELPERS.lines().map(Into::into).collect(), ..Program::default() };
    let mut random = Rng::with_seed(seed);
    (0..250).for_each(|_| program.statement(&mut random));
    let first_probe = program.lines.len() + 1;
    (0..program.variables.len()).for_each(|index| program.write(&format!("probe(v{index})")));
    let sandbox = Sandbox::new(major);
    let test = "import { test } from 'vitest'\nimport { main } from './flow'\ntest('runs', () => main(0))";
    sandbox.write("flow.ts", program.lines.join(";\n").replace("{;", "{") + "\n}").write("a.test.ts", test);
    sandbox.run(&["record", "a.test.ts", "-o", "run.jsonl"]).exits(0);

    let replay = Replay::open(&sandbox.path("run.jsonl")).unwrap();
    let step_at = |line: usize| {
        let is_there =
            |&fact: &usize| &*replay.place(fact).file == "flow.ts" && replay.place(fact).line as usize == line;
        replay.hit((0..replay.fact_count()).find(is_there).unwrap())
    };
    let (mut proven, mut problems) = (0, Vec::new());
    for (index, &made_at) in program.variables.iter().enumerate() {
        let origin =
            vitrace::explain::origin(&replay, &format!("v{index}"), step_at(first_probe + index)).unwrap().origin;
        let last = origin.last().unwrap();
        let is_proven = origin.iter().all(|link| !link.inferred && link.note.is_none());
        proven += usize::from(is_proven);
        let way = || {
            origin
                .iter()
                .map(|link| format!("\n  {} {} {} {:?}", link.line, link.expression, link.inferred, link.note))
                .collect::<String>()
        };
        assert!(origin.iter().all(|link| link.value == last.value), "v{index} changes its value:{}", way());
        assert!(last.inputs.is_some() && origin.is_sorted_by_key(|link| link.inputs.is_some()));
        if (is_proven && last.line as usize != made_at) || last.note.is_some() {
            problems.push(format!("v{index} was made on line {made_at}:{}", way()));
        }
    }
    assert!(
        problems.is_empty(),
        "seed {seed}: {} are wrong\n{}",
        problems.len(),
        problems[..problems.len().min(6)].join("\n")
    );
    assert!(
        proven * 10 >= program.variables.len() * 8,
        "seed {seed}: only {proven} of {} are proven",
        program.variables.len()
    );
}
