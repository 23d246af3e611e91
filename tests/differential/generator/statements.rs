//! The shapes of statement that programs are made of.

use super::{Generator, Variable};

/// Most of these change `v` as they go, so a stop that comes late shows.
const BODIES: [&str; 66] = [
    "box(v).inner?.get()",
    "v.toFixed(v++).concat(`${v++}`)",
    "v.toFixed(v++).length",
    "v.toFixed(v++)[v++]",
    "v + v++ + box(v).n",
    "v.toFixed(v++) + v + bump(v++)",
    "v.toFixed(v++).length > v++",
    "v && v++",
    "v.toFixed(v++).trim() || v++ || v",
    "v.toFixed(v++).trim() ? v++ : 0",
    "box(v++).plus(v++).n",
    "Math.max(v++, bump(v++))",
    "!v.toFixed(v++).trim()",
    "(v++, bump(v++), v)",
    "v.toFixed(v++) ?? v++",
    "v.toFixed(v++) ?? Number(v++)",
    "v.toFixed(v++) ?? (Number(v++) || v)",
    "v.toFixed(v++).length ?? v++ ?? v",
    "v.toFixed(v++) || Number(v++)",
    "v.toFixed(v++) instanceof Object",
    "v.toFixed(v++).length ** Number(v++)",
    "v.toFixed(v++).length << 1 << v++",
    "Object(v++).n ??= Number(v++)",
    "v.toFixed(v++).trim`${v++}`",
    "new (Object(v++).constructor)(v++)",
    "v.toFixed(v++).length + bump(v++) + v++",
    "(v.toFixed(v++).trim() || v++) && v++ && v++",
    "++Object(v++).n",
    "Object(v++).n++",
    "(v++, v.toFixed(v++), v).toFixed(v++)",
    "(v.toFixed(v++).length, v.toFixed(v++).length)",
    "(v.toFixed(v++).length, v++, v)",
    "(v.toFixed(v++), v)",
    "(v.toFixed(v++), bump(v++))",
    "(bump(v++), v.toFixed(v++).length)",
    "new (mixin(v++))()",
    "!bump(v++) && v++",
    "1 + 2 + v++ + bump(v++)",
    "`${v++}${bump(v++)}`",
    "[v++, bump(v++)]",
    "({ a: v++, [bump(v++)]: v })",
    "new Set([v++, bump(v++)])",
    "new Set([v++]).add(v++).size",
    "typeof bump(v++)",
    "-v++ * bump(v++) * v++",
    "v++ ** 2 - bump(v++) - v++",
    "list(v++)?.rest ?? v++",
    "list(v)?.rest ?? list(v) ?? v",
    "v++ in [bump(v++)]",
    "v++ !== bump(v++)",
    "v.toFixed(v++).length != v++",
    "v += bump(v++)",
    "v &&= bump(v++)",
    "[v] = [bump(v++)]",
    "++v + bump(v++)",
    "box(v++).n++",
    "box(v++).n = v++",
    "(v++ ? box : list)(v++)",
    "String.raw`${v++}`.concat(`${v++}`)",
    "(box(v++).inner?.get ?? Number)()",
    "[...v.toFixed(v++)]",
    "box(v++)[`n`]",
    "(v++ || v++) && bump(v++)",
    "delete (box(v++) as any).n",
    "v++ + v++ + v++ - bump(v++)",
    "v++ * v++ + bump(v++) + v++",
];

/// Each gets a name that nothing else has, a number, and how deep its blocks may go.
const SHAPES: [fn(&mut Generator, &str, &str, u32); 14] = [
    Generator::counted_loop,
    Generator::loop_over,
    Generator::while_loop,
    Generator::loop_with_no_test_first,
    Generator::loop_over_chain,
    Generator::labelled_loops,
    Generator::try_statement,
    Generator::switch,
    Generator::branch,
    Generator::disposal,
    Generator::class,
    Generator::enumeration,
    Generator::function_that_starts_with_a_loop,
    Generator::generator,
];

impl Generator {
    pub fn statement(&mut self, depth: u32) {
        if self.random.u8(..8) == 0 {
            let filler = self.random.choice(["", "// a comment 🙂", "{ type Unused = { n: number } }"]).unwrap();
            self.line(filler);
        }
        if self.random.u8(..if depth == 0 { 12 } else { 2 }) > 0 && (depth == 0 || self.random.u8(..3) == 0) {
            return self.simple_statement();
        }
        self.counters += 1;
        let (name, value) = (format!("i{}", self.counters), self.number(1));
        self.random.choice(SHAPES).unwrap()(self, &name, &value, depth.max(1));
    }

    pub fn simple_statement(&mut self) {
        let value = self.number(2);
        let target = self.pick(|variable| variable.is_mutable).unwrap();
        match self.random.u8(..12) {
            0 | 1 if self.is_async => self.step(&format!("{target} = await Promise.resolve({value}) + await 1")),
            2 | 3 => self.arrow_function(&target, None),
            4 => self.step(&format!("bump({value})")),
            5 => self.step(&format!("bump({target}++)")),
            6 => self.step(&format!("box({target}++).inner?.get()")),
            7 => self.step(&format!("void ([{target} = 1, x] = [{value}, x++])")),
            9 => self.step(&format!("new (mixin({target}++))()")),
            8 => self.step(&format!("{target} &&= {value}")),
            // With its register optimiser on, V8 compiles the copy of an equal value to nothing.
            _ if self.is_native => self.step(&format!("{target} = {value} + 0")),
            _ => self.step(&format!("{target} = {value}")),
        }
    }

    pub fn each_expression_body(&mut self) {
        BODIES.iter().for_each(|body| self.arrow_function("x", Some(body)));
    }

    fn arrow_function(&mut self, target: &str, body: Option<&str>) {
        let outer = std::mem::replace(&mut self.blocks, vec![vec![Variable::ready("v", false)]]);
        let body = body.map_or_else(|| self.number(2), Into::into);
        self.blocks = outer;
        let log = self.log_of_own_call(vec![Variable::ready("v", false)]);
        let line = |body: &str| format!("{target} = [1, 2].map((v) => {body}).length;");
        self.both(&line(&body), &format!("{}; {}", self.log(), line(&format!("({log}, {body})"))));
    }

    /// A loop's body, which may be left by one of these jumps or a `return`.
    fn body(&mut self, variables: Vec<Variable>, depth: u32, jumps: &[&str]) {
        self.block(variables, depth, |this| this.may_leave(jumps));
    }

    fn may_leave(&mut self, jumps: &[&str]) {
        if self.random.u8(..3) == 0 {
            self.step("if (x % 2) {");
            match jumps.get(self.random.usize(..=jumps.len())) {
                Some(jump) => self.step(jump),
                None => self.return_of("x + 1"),
            }
            self.line("}");
        }
    }

    fn counted_loop(&mut self, name: &str, _: &str, depth: u32) {
        self.step(&format!("for (let {name} = 0; {name} < 2; {name}++) {{"));
        self.body(vec![Variable::ready(name, false)], depth, &["break", "continue"]);
        self.line("}");
    }

    fn loop_over(&mut self, name: &str, value: &str, depth: u32) {
        let digits = "x.toFixed(x++ % 2).slice(0, 1).concat('1').split('').map(Number)";
        let mut variables = vec![Variable::ready(name, false)];
        match self.random.u8(..4) {
            0 | 1 if self.is_async => self.step(&format!("for await (const {name} of {digits}) {{")),
            1 => self.step(&format!("for (const {{ n: {name} = bump(1) }} of [box({value}), box(x++)]) {{")),
            2 => {
                variables.clear();
                self.step(&format!("for (const {name} in {digits}) {{"));
            }
            _ => self.step(&format!("for (const {name} of {digits}) {{")),
        }
        self.body(variables, depth, &["break", "continue"]);
        self.line("}");
    }

    fn while_loop(&mut self, name: &str, value: &str, depth: u32) {
        self.step(&format!("let {name} = {value} % 3"));
        let test =
            self.random.choice(["N-- > 0", "N--", "bump(N--) > 1", "N-- && bump(x++) < 99", "!(--N < 0)"]).unwrap();
        let header = if self.random.bool() { format!("while ({test}) {{") } else { format!("for (; {test}; ) {{") };
        self.step(&header.replace('N', name));
        self.body(Vec::new(), depth, &["break", "continue"]);
        self.line("}");
    }

    /// A name that the body declares must not hide an outer one from the header.
    fn loop_with_no_test_first(&mut self, name: &str, _: &str, depth: u32) {
        self.step(&format!("let {name} = 0"));
        let header = self.random.choice(["do {", "while (true) {", "for (;;) {"]).unwrap();
        self.step(header);
        if header == "do {" {
            self.body(Vec::new(), depth, &["break", "continue"]);
            return self.line(&format!("}} while (++{name} < 2)"));
        }
        self.block(Vec::new(), depth, |this| {
            this.step(&format!("if (++{name} > 1) {{"));
            this.step("break");
            this.line("}");
        });
        self.line("}");
    }

    fn loop_over_chain(&mut self, name: &str, value: &str, depth: u32) {
        self.step(&format!("let {name} = list({value} % 4)"));
        let member = self.random.choice(["rest", "has()", "rest?.rest"]).unwrap();
        self.step(&format!("while ({name}?.{member}) {{"));
        self.block(Vec::new(), depth, |this| {
            this.step(&format!("{name} = {name}.rest"));
            this.may_leave(&["break", "continue"]);
        });
        self.line("}");
        self.simple_statement();
    }

    fn labelled_loops(&mut self, name: &str, _: &str, depth: u32) {
        self.step(&format!("let {name} = 5"));
        let outer = if self.random.bool() { format!("while ({name}-- > 0)") } else { "for (const _ of [1, 2])".into() };
        self.step(&format!("{name}: {outer} {{"));
        self.step(&format!("while ({name}-- % 3 > 0) {{"));
        self.body(Vec::new(), depth, &[&format!("break {name}"), &format!("continue {name}")]);
        self.line("}}");
    }

    fn try_statement(&mut self, name: &str, _: &str, depth: u32) {
        self.line("try {");
        let catches = self.random.bool();
        if catches {
            let failure = self.random.choice(["throw x", "check(x)"]).unwrap();
            self.block(Vec::new(), depth, |this| this.step(failure));
            self.line(&format!("}} catch ({name}: any) {{"));
            self.block(vec![Variable::ready(name, false)], 1, |_| {});
        } else {
            self.body(Vec::new(), depth, &[]);
        }
        if !catches || self.random.bool() {
            self.line("} finally {");
            self.block(Vec::new(), 1, |_| {});
        }
        self.line("}");
    }

    fn switch(&mut self, _: &str, value: &str, depth: u32) {
        self.step(&format!("switch ({value} % 3) {{"));
        self.line("case 0: {");
        self.block(Vec::new(), depth, |this| {
            if this.random.bool() {
                this.step("break")
            }
        });
        self.line("} case bump(0):");
        self.simple_statement();
        self.line("default:");
        self.simple_statement();
        self.line("}");
    }

    fn branch(&mut self, _: &str, value: &str, depth: u32) {
        self.step(&format!("if ({value} % 2) {{"));
        self.block(Vec::new(), depth, |_| {});
        self.line("} else {");
        self.block(Vec::new(), 1, |_| {});
        self.line("}");
    }

    fn disposal(&mut self, name: &str, _: &str, depth: u32) {
        self.line("{");
        if !self.is_native {
            let waits = if self.is_async && self.random.bool() { "await " } else { "" };
            self.step(&format!("{waits}using {name} = resource()"));
        }
        self.line("{");
        self.body(Vec::new(), depth, &[]);
        self.line("}}");
    }

    fn class(&mut self, name: &str, value: &str, _: u32) {
        let base = self.random.choice(["", "extends Base", "extends mixin(x)"]).unwrap();
        let header = format!("class {name} {base} {{");
        self.step(&header);
        if base.is_empty() && self.random.bool() {
            self.open_function("static {");
            let outer = std::mem::take(&mut self.blocks);
            self.step("let x = 2");
            self.blocks.push(vec![Variable::ready("x", true)]);
            self.step("x = bump(x++)");
            self.blocks = outer;
            self.line("}");
        }
        for (field, value) in [("n", "bump(1)"), ("#own", "2")] {
            let log = self.log_of_own_call(Vec::new());
            self.both(&format!("{field} = {value};"), &format!("{field} = ({log}, {value});"));
        }
        self.inner_function("set size(x: number) {", false, |this| {
            this.simple_statement();
            this.step("this.#own = x");
        });
        self.open_function("get size() {");
        let outer = std::mem::take(&mut self.blocks);
        self.step("return this.#own + this.n");
        self.blocks = outer;
        self.line("}}");
        self.step(&format!("x = new {name}().size += {value}"));
    }

    fn enumeration(&mut self, name: &str, _: &str, _: u32) {
        if self.is_native {
            return self.simple_statement();
        }
        self.step(&format!("enum {name} {{ Low, High = bump(4) }}"));
        self.step(&format!("x += {name}.High"));
    }

    /// It is called again from the same place after a throw, or while it waits.
    fn function_that_starts_with_a_loop(&mut self, name: &str, value: &str, _: u32) {
        let is_async = self.is_async && self.random.bool();
        let (header, end) = self.random.choice([("while (x-- > 0) {", "}"), ("do {", "} while (x-- > 0)")]).unwrap();
        let (keyword, waits) =
            if is_async { ("async ", self.random.choice(["", "await "]).unwrap()) } else { ("", "") };
        self.inner_function(&format!("{keyword}function {name}(x: number) {{"), is_async, |this| {
            this.step(header);
            this.step(&format!("{waits}check(Number(x === 2))"));
            this.line(end);
        });
        let values = format!("[3, 4, {value} % 3, 1]");
        if is_async {
            return self.step(&format!("await Promise.allSettled({values}.map({name}))"));
        }
        self.step(&format!("for (const n of {values}) {{"));
        self.line("try {");
        self.step(&format!("{name}(n)"));
        self.line("} catch {}}");
    }

    /// Its calls overlap.
    fn generator(&mut self, name: &str, value: &str, _: u32) {
        self.inner_function(&format!("function* {name}(x: number) {{"), false, |this| {
            this.step("let left = x % 3");
            this.step("while (left--) {");
            this.step("yield x++");
            this.line("}");
            this.simple_statement();
        });
        self.step(&format!("const {name}Call = {name}({value})"));
        self.step(&format!("x = [{name}Call.next(), ...{name}(2), ...{name}Call].length"));
    }
}
