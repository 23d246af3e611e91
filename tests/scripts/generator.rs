//! Generates random shell scripts that start Vitest.

use super::stub::Runner;

const VARIABLES: [&str; 6] = ["V_A", "V_B", "V_C", "V_OWN", "V_EMPTY", "local_value"];
const LITERALS: [&str; 18] = [
    "unit",
    "a.b.env",
    "3",
    "'x  y'",
    "\"p q\"",
    "''",
    r"a\ b",
    r"\$V_A",
    "'$V_A'",
    r#""\"q\" \n""#,
    "src/*.js",
    "'src/*'",
    "src/[ab]*",
    "*/d?ep/*",
    "none*",
    "~/x",
    "{a,b}",
    "a=b:~/c",
];
const SUBSTITUTIONS: [&str; 13] = [
    "$(pwd)",
    "\"$PWD\"",
    "$(echo a  b)",
    "`echo c`",
    "$(dirname src/deep/d)",
    "$(basename \"$PWD\")",
    "$((1 + 2 * 3))",
    "$1",
    "\"$2\"",
    "$#",
    "\"$@\"",
    "\"$*\"",
    "${1:-none}",
];
const OPERATORS: [&str; 12] = [":-", "-", ":+", "+", ":=", "=", "%", "%%", "#", "##", ":-", "-"];
const PATTERNS: [&str; 6] = [".*", "*.", "?", "'*'", "[a-m]", "* "];
const BASH_WORDS: [&str; 8] = [
    "\"${list[@]}\"",
    "${list[1]}",
    "${#list[@]}",
    "${V_OWN^^}",
    "${V_OWN/ /-}",
    "x{1..3}",
    r"$'a\tb'",
    "\"${BASH_SOURCE[0]}\"",
];
const FLAGS: [&str; 6] = ["--mode staging", "--retry=2", "--globals", "src", "-- --bail 1", "--no-isolate"];

pub struct Generator {
    rng: fastrand::Rng,
    runner: Runner,
    /// Whether the code being generated is for Bash.
    is_bash: bool,
    /// Whether the code being generated may run `bin/run` and the script `unit`.
    is_entry_script: bool,
    function_count: usize,
    /// Whether any script runs a program whose exit status vitrace cannot know.
    pub has_unknown_status: bool,
}

impl Generator {
    pub fn new(seed: u64, runner: Runner, is_bash: bool) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            runner,
            is_bash,
            is_entry_script: false,
            function_count: 0,
            has_unknown_status: false,
        }
    }

    /// Returns the code of the script `unit`, of the file `bin/run` and of the script `test`.
    pub fn generate_scripts(&mut self) -> (String, String, String) {
        let is_bash = std::mem::take(&mut self.is_bash);
        let (unit, file) = (self.generate_script(1), self.generate_script(2));
        (self.is_bash, self.is_entry_script) = (is_bash, true);
        (unit, file, self.generate_script(4))
    }

    fn choose(&mut self, options: &[&'static str]) -> &'static str {
        options[self.rng.usize(..options.len())]
    }

    fn generate_script(&mut self, max_statement_count: usize) -> String {
        let mut code = String::new();
        for _ in 0..self.rng.usize(..=max_statement_count) {
            code += &self.generate_statement(2);
            code += self.choose(&["; ", "; ", "; ", "\n", "\n", " && ", " && "]);
        }
        code + &self.generate_vitest_command()
    }

    fn generate_word(&mut self) -> String {
        (0..self.rng.usize(1..3)).map(|_| self.generate_word_part()).collect()
    }

    fn generate_word_part(&mut self) -> String {
        let (name, operator) = (self.choose(&VARIABLES), self.choose(&OPERATORS));
        let part = match self.rng.u32(..100) {
            0 => return self.choose(&["$(succeed)", "$$"]).into(),
            1..=12 if self.is_bash => return self.choose(&BASH_WORDS).into(),
            1..=40 => return self.choose(&LITERALS).into(),
            41..=55 => return self.choose(&SUBSTITUTIONS).into(),
            56..=72 => format!("${{{name}}}"),
            73..=75 => format!("${{#{name}}}"),
            _ if operator.contains(['%', '#']) => format!("${{{name}{operator}{}}}", self.choose(&PATTERNS)),
            _ => format!(
                "${{{name}{operator}{}}}",
                self.choose(&["", "d", "d e", "\"d e\"", "'d'", "$V_OWN", "${V_B:-n}"])
            ),
        };
        if self.rng.bool() { format!("\"{part}\"") } else { part }
    }

    fn generate_assignment(&mut self) -> String {
        format!("{}={}", self.choose(&VARIABLES), self.generate_word())
    }

    fn generate_condition(&mut self) -> String {
        let name = self.choose(&VARIABLES);
        match self.rng.u32(..12) {
            0 => {
                self.has_unknown_status = true;
                self.choose(&["succeed", "fail", "! fail", "command -v succeed"]).into()
            }
            1 | 2 if self.is_bash => {
                format!("[[ ${name} == {} || -d none ]]", self.choose(&["m*", "'m*'", "unit", "?*"]))
            }
            1..=3 => self.choose(&["true", "false", "! true", "(exit 2)", "false | true", "[ $# -gt 1 ]"]).into(),
            4..=6 => format!("[ {} \"${name}\" ]", self.choose(&["-n", "-z", "! -z"])),
            7..=9 => {
                format!("test \"${name}\" {} {}", self.choose(&["=", "!="]), self.choose(&["unit", "'my own'", "''"]))
            }
            _ => {
                format!("[ {} {} ]", self.choose(&["-f", "-d", "-e", "-s"]), self.choose(&["src", "one.vars", "none"]))
            }
        }
    }

    fn generate_statement(&mut self, depth: usize) -> String {
        let name = self.choose(&VARIABLES);
        let kind = self.rng.u32(..if depth == 0 { 12 } else { 24 });
        let [first, second] =
            [(); 2].map(|()| if kind < 12 { String::new() } else { self.generate_statement(depth - 1) });
        match kind {
            0 if self.is_bash => format!("list{}=({} z)", self.choose(&["", "+"]), self.generate_word()),
            0..=2 => self.generate_assignment(),
            3..=5 => format!("export {}", self.generate_assignment()),
            6 => format!("{} {name}", self.choose(&["export", "unset"])),
            7 => format!("{} {}", self.generate_assignment(), self.choose(&["true", "echo >/dev/null", "false"])),
            8 => self.choose(&["set -a", "set +a", "set -e", "set -f", "set -- x 'y z'", "set -- \"$@\" w"]).into(),
            9 => self
                .choose(&["[ ! -f one.vars ] || . ./one.vars", "[ ! -d src ] || cd src", "[ $# = 0 ] || shift"])
                .into(),
            10 => self
                .choose(&["eval 'export V_C=$V_OWN'", ": $((count += 2)); export V_B=$count", "export V_A=$?"])
                .into(),
            11 => self.generate_vitest_command(),
            12 => format!("( {first}; {second} )"),
            13 => format!("{{ {first}; {second}; }}"),
            14 | 15 => format!("{} {} {{ {first}; }}", self.generate_condition(), self.choose(&["&&", "||"])),
            16 => format!("{} && {{ {first}; }} || {{ {second}; }}", self.generate_condition()),
            17 | 18 => format!("if {}; then {first}; else {second}; fi", self.generate_condition()),
            19 => format!(
                "for {name} in {} z; do {first}; {}; done",
                self.generate_word(),
                self.choose(&[":", "break", "continue"])
            ),
            20 => format!("case \"${name}\" in m*|unit) {first};; '') ;; *) {second};; esac"),
            21 => format!("{{ {first}; }} | true"),
            22 => format!(
                "index{depth}=0; while [ $index{depth} -lt 2 ]; do index{depth}=$((index{depth} + 1)); {first}; done"
            ),
            _ => {
                self.function_count += 1;
                let function = format!("function{}", self.function_count);
                let (local, argument) = (self.generate_assignment(), self.generate_word());
                let prefix = self.choose(&["", "V_C=prefix "]);
                format!("{function}() {{ local {local}; {first}; return 0; {second}; }}; {prefix}{function} {argument}")
            }
        }
    }

    fn generate_vitest_command(&mut self) -> String {
        let mut words = Vec::from_iter((0..self.rng.usize(..3)).map(|_| self.generate_assignment()));
        match self.rng.u32(..200) {
            ..=25 => words.push(format!("env {}V_B=env", self.choose(&["", "-u V_OWN "]))),
            26..=30 => words.push("timeout 100".into()),
            31..=32 => words.push(self.choose(&["cross-env V_A=cross 'V_B=$V_OWN'", "env-cmd -f two.vars --"]).into()),
            _ => {}
        }
        let manager_commands: &[&str] = match self.runner {
            Runner::Npm => &[
                "npm run unit",
                "npm run unit --",
                "npm -s run unit --v_flag=1 --",
                "npm --loglevel error run unit",
                "node --run unit --",
            ],
            Runner::Pnpm => &[
                "pnpm unit",
                "pnpm run unit",
                "pnpm run unit --",
                "pnpm --silent run unit",
                "pnpm exec vitest",
                "pnpm vitest",
            ],
            _ => &[],
        };
        let file_command = self.choose(&["\"$HOME/../bin/run\"", "sh \"$HOME/../bin/run\""]);
        words.push(match self.rng.u32(..6) {
            0 if self.is_entry_script => file_command.into(),
            1..=3 if self.is_entry_script && !manager_commands.is_empty() => self.choose(manager_commands).into(),
            1 => "sh -c 'V_C=$1 vitest run \"$@\"' name".into(),
            _ => "vitest run".into(),
        });
        for _ in 0..self.rng.usize(..3) {
            let argument = if self.rng.bool() { self.choose(&FLAGS).into() } else { self.generate_word() };
            words.push(argument);
        }
        words.join(" ")
    }
}
