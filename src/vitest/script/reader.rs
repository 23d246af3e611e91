//! Evaluates every execution path of a script, and turns the starts of Vitest on which they agree into calls.

use std::cell::OnceCell;

use super::call::{Program, ScriptCall, Unsupported, Wrapper};
use super::evaluator::{EnvFileCache, Evaluator, MAX_COMMAND_COUNT, VitestStart};
use super::managers::Manager;
use super::process::{Process, ScriptFrame, Variables};
use super::unknown::{elide_placeholders, find_construct, find_first_construct, has_placeholder};
use crate::process::{is_same_variable, quote_word};
use crate::workspace::{Package, Workspace};

/// Each independent branch on an unknown exit status doubles the number of paths.
const MAX_PATH_COUNT: usize = 1024;
const MAX_TOTAL_COMMAND_COUNT: usize = 10 * MAX_COMMAND_COUNT;

/// Reads the scripts of one package.
pub struct ScriptReader<'a> {
    workspace: &'a Workspace,
    package: &'a Package,
    base: &'a Variables,
    overrides: &'a [(String, String)],
    env_file_cache: EnvFileCache,
    /// The calls that the `test` script of an enclosing package makes in this package.
    inherited_calls: OnceCell<Vec<ScriptCall>>,
}

/// A call, with the index of the first of its frames that is a script of the reader's package.
struct FramedCall {
    call: ScriptCall,
    own_frame_index: Option<usize>,
    is_workspace_job: bool,
}

impl<'a> ScriptReader<'a> {
    /// `base` is the user's environment. `overrides` are the `--env` variables, which replace those of a script.
    pub fn new(
        workspace: &'a Workspace,
        package: &'a Package,
        base: &'a Variables,
        overrides: &'a [(String, String)],
    ) -> Self {
        Self {
            workspace,
            package,
            base,
            overrides,
            env_file_cache: Default::default(),
            inherited_calls: OnceCell::new(),
        }
    }

    /// Returns the starts of Vitest by `script`, in execution order. If the `test` script of an enclosing package runs
    /// `script`, they have the variables and arguments of that run.
    pub fn find_calls(&self, script: &str) -> Vec<ScriptCall> {
        let inherited_calls = self.inherited_calls.get_or_init(|| self.find_inherited_calls());
        let is_own = |call: &&ScriptCall| call.package == self.package.folder && call.name() == script;
        match Vec::from_iter(inherited_calls.iter().filter(is_own).cloned()) {
            calls if calls.is_empty() => self.evaluate(self.package, script).into_iter().map(|it| it.call).collect(),
            calls => calls,
        }
    }

    /// Returns the calls that an enclosing `test` script makes here without a script of this package, as with
    /// `pnpm -r exec vitest`.
    pub fn find_exec_calls(&self) -> impl Iterator<Item = ScriptCall> {
        let inherited_calls = self.inherited_calls.get_or_init(|| self.find_inherited_calls());
        inherited_calls.iter().filter(|call| call.package != self.package.folder).cloned()
    }

    /// For a `script` without calls, returns a notice if it may be meant to start Vitest nonetheless.
    pub fn explain_missing_call(&self, script: &str) -> Option<String> {
        let Evaluator { unknown_program, has_early_failure, .. } =
            self.evaluate_path(self.package, script, None, Vec::new());
        let cause = match unknown_program {
            Some(program) => {
                let command = Manager::detect(self.workspace, &self.package.folder).format_command(script);
                format!(
                    "runs `{program}`, which vitrace does not evaluate. If that starts Vitest, add --command {}",
                    quote_word(&command)
                )
            }
            None if has_early_failure => "fails before it starts Vitest".into(),
            None => return None,
        };
        Some(format!("The script `{script}` was not used, because it {cause}."))
    }

    fn find_inherited_calls(&self) -> Vec<ScriptCall> {
        let directories = self.workspace.upwards(&self.package.folder).skip(1);
        let owners = directories.filter_map(|directory| self.workspace.package_in(directory).ok()?);
        let rebase = |FramedCall { mut call, own_frame_index, is_workspace_job }| match own_frame_index {
            Some(index) => {
                call.scripts.drain(..index);
                Some(ScriptCall { package: self.package.folder.clone(), ..call })
            }
            None => is_workspace_job.then_some(call),
        };
        owners
            .map(|owner| Vec::from_iter(self.evaluate(&owner, "test").into_iter().filter_map(rebase)))
            .find(|calls| !calls.is_empty())
            .unwrap_or_default()
    }

    fn evaluate(&self, owner: &Package, script: &str) -> Vec<FramedCall> {
        // Reading an env file that is a FIFO may prompt for a password, so that is done only on the way to Vitest.
        let calls = self.evaluate_all_paths(owner, script, None);
        if calls.iter().flat_map(|framed| &framed.call.env_files).all(|path| path.is_file() || !path.exists()) {
            return calls;
        }
        self.evaluate_all_paths(owner, script, Some(&self.env_file_cache))
    }

    fn evaluate_path<'b>(
        &'b self,
        owner: &Package,
        script: &str,
        cache: Option<&'b EnvFileCache>,
        forced_outcomes: Vec<bool>,
    ) -> Evaluator<'b> {
        let target = (owner.folder != self.package.folder).then_some(self.package);
        let mut evaluator = Evaluator::new(self.workspace, target, cache);
        evaluator.forced_outcomes = forced_outcomes;
        let manager = Manager::detect(self.workspace, &owner.folder);
        evaluator.run_entry_script(manager, owner, script, Process::new(self.base, &owner.folder));
        evaluator
    }

    /// A path may end early, as after a failed build, but it must not start Vitest differently from the others.
    fn evaluate_all_paths(&self, owner: &Package, script: &str, cache: Option<&EnvFileCache>) -> Vec<FramedCall> {
        let (mut longest, mut conflicts) = (Vec::<VitestStart>::new(), Vec::new());
        let mut first_conflict: Option<(usize, String)> = None;
        let (mut possible_start, mut path_count, mut command_count) = (None, 0, 0);
        let mut pending_paths = vec![(Vec::new(), String::new())];
        while let Some((forced_outcomes, last_branch)) = pending_paths.pop() {
            path_count += 1;
            if path_count > MAX_PATH_COUNT || command_count > MAX_TOTAL_COMMAND_COUNT {
                first_conflict.get_or_insert((0, "too many branches on exit statuses".into()));
                break;
            }
            let path = self.evaluate_path(owner, script, cache, forced_outcomes);
            command_count += path.command_count;
            for (index, construct) in path.branches.iter().enumerate().skip(path.forced_outcomes.len()) {
                let mut outcomes = path.forced_outcomes.clone();
                outcomes.resize(index, true);
                outcomes.push(false);
                pending_paths.push((outcomes, construct.clone()));
            }
            possible_start = possible_start.or(path.possible_start);
            let differs = |(first, second): (&VitestStart, &VitestStart)| {
                !self.create_call(first, 0).call.runs_like(&self.create_call(second, 0).call)
            };
            match longest.iter().zip(&path.starts).position(differs) {
                Some(index) if first_conflict.as_ref().is_none_or(|(first_index, _)| index < *first_index) => {
                    first_conflict = Some((index, last_branch));
                    conflicts.extend(path.starts.into_iter().skip(index));
                }
                Some(_) => {}
                None if path.starts.len() > longest.len() => longest = path.starts,
                None => {}
            }
        }
        let conflict_start = longest.len();
        if let Some((index, construct)) = first_conflict {
            longest.extend(conflicts);
            longest[index..].iter_mut().for_each(|start| start.process.mark_unsupported(&construct));
        }
        // Many other scripts run code that mentions Vitest without starting it.
        if let Some(process) = possible_start.filter(|_| longest.is_empty() && script.starts_with("test")) {
            longest.push(VitestStart { process, program: Program::Unknown, arguments: Default::default() });
        }
        let starts = longest.iter().enumerate();
        starts.map(|(index, start)| self.create_call(start, if index < conflict_start { index } else { 0 })).collect()
    }

    /// `start_index` is the number of starts before `start` on its path.
    fn create_call(&self, start: &VitestStart, start_index: usize) -> FramedCall {
        let VitestStart { mut process, mut program, mut arguments } = start.clone();
        let unknown_variables = self.remove_unknown_variables(&mut process);
        let node_flags = if let Program::Node(flags) = &program { &flags[..] } else { &[] };
        let tool_line = if let Program::Tool(tool) = &program { Some(&tool.line) } else { None };
        let unknown_argument = find_first_construct(arguments.get_effective_words().chain(node_flags).chain(tool_line));
        if unknown_argument.is_some() || process.is_directory_unknown {
            (program, arguments) = (Program::Unknown, Default::default());
        }
        arguments.words.iter_mut().for_each(|word| *word = elide_placeholders(word));

        let cause = match process.unsupported.take().or(unknown_argument) {
            Some(construct) => Some((construct, Vec::new())),
            None => unknown_variables.first().map(|(_, construct)| {
                (construct.clone(), unknown_variables.iter().map(|(name, _)| name.clone()).collect())
            }),
        };
        let unsupported = cause.map(|(construct, variables)| {
            let is_first_start = |frame: &ScriptFrame| frame.earlier_call_count == start_index;
            let mut frames = process.frames.iter();
            // Other packages' jobs are not evaluated, and any of them may start a Vitest first.
            let direct_frame = frames.find(|frame| {
                frame.is_standalone
                    && is_first_start(frame)
                    && (!process.is_workspace_job || frame.package == self.package.folder)
            });
            let frame = direct_frame.unwrap_or(&process.frames[0]);
            Unsupported {
                construct,
                variables,
                command: frame.manager.format_command(&frame.name),
                directory: frame.package.clone(),
                has_earlier_vitest: direct_frame.is_none(),
            }
        });
        let own_frame_index = process.frames.iter().position(|frame| frame.package == self.package.folder);
        let call = ScriptCall {
            package: process.frames[0].package.clone(),
            scripts: process.frames.into_iter().map(|frame| frame.name).collect(),
            folder: process.directory,
            variables: process.variables,
            npm_variables: process.manager_variables,
            env_files: process.env_files,
            wrappers: process.wrappers,
            program,
            arguments,
            unsupported,
        };
        FramedCall { call, own_frame_index, is_workspace_job: process.is_workspace_job }
    }

    /// Removes the variables with unknown values from `process`. Returns the name and construct of each one that
    /// `overrides` does not replace.
    fn remove_unknown_variables(&self, process: &mut Process) -> Vec<(String, String)> {
        let exported = process.variables.extract_if(.., |_, value| value.as_deref().is_some_and(has_placeholder));
        let mut removed = Vec::from_iter(exported.filter_map(|(name, value)| Some((name, value?))));
        removed.extend(process.manager_variables.extract_if(.., |_, value| has_placeholder(value)));
        process.wrappers.retain(|wrapper| !matches!(wrapper, Wrapper::Set(_, Some(value)) if has_placeholder(value)));
        removed.retain(|(name, _)| !self.overrides.iter().any(|(given, _)| is_same_variable(given, name)));
        removed.into_iter().filter_map(|(name, value)| Some((name, find_construct(&value)?))).collect()
    }
}
