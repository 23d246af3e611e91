//! Writes a random TypeScript program twice, line for line. The twin logs each step before it takes it.
//! The plain one has no logging, which would change where V8 can stop.

mod statements;

use fastrand::Rng;

pub const LIBRARY: &str = "
export const steps: unknown[] = []
export const log = (line: number, call: number, variables: object) => steps.push({ line, call, variables })
let calls = 0
export const nextCall = () => ++calls
export const bump = (n: number): number => (n + 1) % 97
export const box = (n: number) => ({ n, inner: n % 2 ? { get: () => n } : undefined, plus: (m: number) => box(n + m) })
export const limit = 7
export const list = (n: number): any => (n ? { rest: list(n - 1), has: () => n > 1 } : undefined)
export const resource = () => ({ [Symbol.dispose]() {} })
export const check = (n: number) => { if (n % 2) throw n }
export class Base { base = 1 }
export const mixin = (_: number) => Base
";

const FUNCTIONS: usize = 8;
const NAMES: [&str; 6] = ["a", "b", "c", "d", "größe", "status"];

struct Variable {
    name: String,
    is_mutable: bool,
    is_ready: bool,
}

impl Variable {
    fn ready(name: &str, is_mutable: bool) -> Self {
        Self { name: name.into(), is_mutable, is_ready: true }
    }
}

struct Generator {
    random: Rng,
    plain: Vec<String>,
    twin: Vec<String>,
    /// The blocks of the current function, outermost first.
    blocks: Vec<Vec<Variable>>,
    function: usize,
    is_async: bool,
    /// Node runs the program itself, and only strips its types.
    is_native: bool,
    /// V8 compiles a function in parentheses together with the code around it.
    is_eager: bool,
    counters: usize,
}

/// The plain program and its twin. Each exports `main`.
pub fn program(seed: u64, is_native: bool) -> (String, String) {
    let (plain, twin, blocks) = Default::default();
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        plain,
        twin,
        blocks,
        function: 0,
        is_async: false,
        is_native,
        is_eager: false,
        counters: 0,
    };
    let imports = "Base, box, bump, check, limit as most, list, log, mixin, nextCall, resource";
    generator.open_function(&format!("import {{ {imports} }} from './library.ts';"));
    generator.step("let x = 3");
    generator.blocks.push(vec![Variable::ready("x", true)]);
    (0..4).for_each(|_| generator.simple_statement());
    generator.each_expression_body();
    generator.blocks.pop();
    (0..FUNCTIONS).for_each(|function| generator.function(function));
    generator.open_function("export async function main() {");
    let calls: Vec<_> = (0..FUNCTIONS).map(|function| format!("f{function}(1, 2), f{function}(4, 1)")).collect();
    generator.step(&format!("await Promise.all([{}])", calls.join(", ")));
    generator.line("}");
    (generator.plain.join("\n"), generator.twin.join("\n"))
}

impl Generator {
    fn line(&mut self, text: &str) {
        self.both(text, text);
    }

    fn both(&mut self, plain: &str, twin: &str) {
        let indent = "  ".repeat(self.blocks.len());
        self.plain.push(format!("{indent}{plain}"));
        self.twin.push(twin.to_owned());
    }

    /// What each name means here: the innermost variable of that name.
    fn visible(&self) -> Vec<&Variable> {
        let mut visible: Vec<&Variable> = Vec::new();
        for variable in self.blocks.iter().rev().flatten() {
            if visible.iter().all(|inner| inner.name != variable.name) {
                visible.push(variable);
            }
        }
        visible
    }

    fn log(&self) -> String {
        let entry = |one: &&Variable| {
            if one.is_ready { one.name.clone() } else { format!("{}: {{ type: 'unavailable' }}", one.name) }
        };
        format!(
            "log({}, call, {{ {} }})",
            self.plain.len() + 1,
            self.visible().iter().map(entry).collect::<Vec<_>>().join(", ")
        )
    }

    fn step(&mut self, text: &str) {
        let end = if text.ends_with(['{', '(']) { "" } else { ";" };
        self.both(&format!("{text}{end}"), &format!("{}; {text}{end}", self.log()));
    }

    fn open_function(&mut self, header: &str) {
        self.both(header, &format!("{header} const call = nextCall();"));
    }

    fn pick(&mut self, is_wanted: impl Fn(&Variable) -> bool) -> Option<String> {
        let names: Vec<_> = self
            .visible()
            .into_iter()
            .filter(|one| one.is_ready && is_wanted(one))
            .map(|one| one.name.clone())
            .collect();
        self.random.choice(names)
    }

    /// A whole number that is not negative.
    fn number(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.pick(|_| true).unwrap_or_else(|| "most".into());
        }
        let (left, right) = (self.number(depth - 1), self.number(depth - 1));
        match self.random.u8(..16) {
            0 => format!("({left} + {right}) % 50"),
            1 => format!("bump({left})"),
            2 => format!("box({left}).plus({right}).n"),
            3 => format!("({left} > {right} ? bump({left}) : {right})"),
            4 => format!("({left} && bump({right}))"),
            5 => format!("(box({left}).inner?.get() ?? {right})"),
            6 => format!("Math.max({left}, bump({right}))"),
            7 => format!("({left} as number)"),
            8 if self.function > 0 => format!("f{}({left}, 0)", self.random.usize(..self.function) / 2 * 2),
            9 => format!("({left} || Math.abs({right}) || most)"),
            10 => format!("`${{{left}}}-${{bump({right})}}`.length"),
            11 => format!("[...[{left}], {right}].length"),
            12 => format!("(box({left}).inner?.get?.() ?? list({right} % 2)?.rest ?? 1)"),
            13 => format!("new Set([{left}, {right}]).size"),
            _ => left,
        }
    }

    /// Odd functions are async. Each may call itself while `fuel` lasts.
    fn function(&mut self, function: usize) {
        (self.function, self.is_async) = (function, function % 2 == 1);
        let header = format!(
            "{}function f{function}(x: number, fuel{}) {{",
            if self.is_async { "async " } else { "" },
            if self.random.bool() { " = 0" } else { ": number" }
        );
        self.is_eager = self.random.bool();
        if self.is_eager {
            self.step(&format!("const f{function} = ("));
        }
        self.open_function(&header);
        self.block(vec![Variable::ready("x", true), Variable::ready("fuel", false)], 2, |this| {
            if this.random.bool() {
                this.step("if (fuel > 0) {");
                let call = format!("f{function}(x + 1, fuel - 1)");
                let waits = if this.is_async && this.random.bool() { "await " } else { "" };
                this.step(&format!("{waits}f{function}(1, fuel - 1), {call}"));
                this.line("}");
            }
            let depth = this.random.u32(..2);
            let value = this.number(depth);
            this.return_of(&value);
        });
        self.line(if self.is_eager { "});" } else { "}" });
    }

    /// A function within the current one. It has a variable `x` and uses none from outside.
    fn inner_function(&mut self, header: &str, is_async: bool, body: impl FnOnce(&mut Self)) {
        self.open_function(header);
        let blocks = std::mem::replace(&mut self.blocks, vec![vec![Variable::ready("x", true)]]);
        let was_async = std::mem::replace(&mut self.is_async, is_async);
        body(self);
        (self.blocks, self.is_async) = (blocks, was_async);
        self.line("}");
    }

    /// Logs a step that is a call of its own, and sees only these variables.
    fn log_of_own_call(&mut self, variables: Vec<Variable>) -> String {
        let outer = std::mem::replace(&mut self.blocks, vec![variables]);
        let log = self.log().replace("call", "nextCall()");
        self.blocks = outer;
        log
    }

    fn block(&mut self, mut variables: Vec<Variable>, depth: u32, ending: impl FnOnce(&mut Self)) {
        let first = variables.len();
        let count = self.random.usize(..3);
        let names = self.random.choose_multiple(NAMES, count);
        variables.extend(names.iter().map(|name| Variable {
            name: (*name).into(),
            is_mutable: self.random.bool(),
            is_ready: false,
        }));
        self.blocks.push(variables);
        for index in first..first + count {
            self.statement(depth - 1);
            let value = self.number(1);
            let variable = &self.blocks.last().unwrap()[index];
            let (keyword, name) = (if variable.is_mutable { "let" } else { "const" }, variable.name.clone());
            match self.random.u8(..6) {
                1 => self.step(&format!("{keyword} [, {name} = bump({value})] = [x++]")),
                2 => {
                    self.step(&format!("{keyword} {{ inner: {{ length: {name} }} = [{value}] as any }} = box(x++ * 2)"))
                }
                0 => self.step(&format!("{keyword} {{ n: {name} = bump(1) }} = box({value})")),
                _ => self.step(&format!("{keyword} {name}: number = {value}")),
            }
            self.blocks.last_mut().unwrap()[index].is_ready = true;
        }
        self.statement(depth - 1);
        ending(self);
        self.blocks.pop();
    }

    /// V8 compiles the return of a value that it has just stored in a way of its own.
    fn return_of(&mut self, value: &str) {
        // With its register optimiser on, V8 stops only at the return itself, where it shows no inner scope.
        if self.is_native && self.is_eager {
            return self.step(&format!("return bump({value})"));
        }
        if self.random.bool() {
            return self.step(&format!("return {value}"));
        }
        self.step(&format!("const escape = {value}"));
        self.blocks.push(vec![Variable::ready("escape", false)]);
        self.step("return escape");
        self.blocks.pop();
    }
}
