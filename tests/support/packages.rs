//! Small packages and configs that leave a mark when they load or run.

use std::fs;
use std::path::Path;

use super::Sandbox;

pub const DOUBLE: &str = "export function double(n: number) {\n  const twice = n * 2\n  return twice\n}\n";

impl Sandbox {
    /// Writes `double.ts`, whose line 3 is worth a stop, and `double.test.ts`, which calls it with `n`.
    pub fn package(&self, folder: &str, n: u32) -> &Self {
        self.write(&format!("{folder}/double.ts"), DOUBLE).test(&format!("{folder}/double.test.ts"), "./double", n)
    }

    /// Writes a test that imports `double` from `module`. When it runs, `marks("ran")` gains its working folder.
    pub fn test(&self, path: &str, module: &str, n: u32) -> &Self {
        let (mark, twice) = (self.mark("ran"), n * 2);
        let text = format!(
            "import {{ expect, test }} from 'vitest'\nimport {{ double }} from '{module}'\n{mark}\n\
             test('doubles {n}', () => expect(double({n})).toBe({twice}))\n"
        );
        self.write(path, text)
    }

    /// Writes a config with these `test` options. For each process that loads it, `marks("loaded")` gains a line.
    pub fn config(&self, path: &str, options: &str) -> &Self {
        let mark = self.mark("loaded");
        self.write(
            path,
            format!(
                "if (!globalThis.marked) {mark}\nglobalThis.marked = true\nexport default {{ test: {{ {options} }} }}\n"
            ),
        )
    }

    /// A statement that leaves a mark of this name.
    pub fn mark(&self, name: &str) -> String {
        let file = self.path(&format!("{name}.log"));
        format!("process.getBuiltinModule('fs').appendFileSync({file:?}, `${{process.pid}} ${{process.cwd()}}\\n`);")
    }

    /// The process and working folder of each mark so far.
    pub fn marks(&self, name: &str) -> Vec<(u32, String)> {
        let text = fs::read_to_string(self.path(&format!("{name}.log"))).unwrap_or_default();
        let mark = |line: &str| {
            let (process, folder) = line.split_once(' ')?;
            Some((
                process.parse().ok()?,
                vitrace::process::posix(Path::new(folder).strip_prefix(self.root()).ok()?).into(),
            ))
        };
        text.lines().map(|line| mark(line).unwrap()).collect()
    }

    /// The working folder of each mark so far. The workspace is the empty string.
    pub fn marked_folders(&self, name: &str) -> Vec<String> {
        self.marks(name).into_iter().map(|(_, folder)| folder).collect()
    }

    pub fn link(&self, path: &str, target: impl AsRef<Path>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        super::system::link(target.as_ref(), &self.path(path));
        self
    }

    pub fn remove(&self, path: &str) -> &Self {
        fs::remove_file(self.path(path)).or_else(|_| fs::remove_dir_all(self.path(path))).unwrap();
        self
    }

    pub fn has_replay(&self) -> bool {
        fs::read_dir(self.path(".vitrace/runs")).is_ok_and(|mut entries| entries.next().is_some())
    }
}
