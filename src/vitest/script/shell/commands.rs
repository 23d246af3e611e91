//! Control flow: lists, pipelines, compound commands, function calls and simple commands.

use std::rc::Rc;

use brush_parser::Parser;
use brush_parser::ast::{
    AndOr, AndOrList, Assignment, AssignmentName, AssignmentValue, CaseClauseCommand, CaseItemPostAction, Command,
    CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, CompoundListItem, ForClauseCommand,
    IfClauseCommand, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, Pipeline, SeparatorOperator, SimpleCommand,
};

use super::expansion::expand_braces;
use super::pattern::matches_pattern;
use super::state::{Dialect, Jump, Shell};
use crate::vitest::script::evaluator::{Evaluator, mentions_vitest};
use crate::vitest::script::process::Status;
use crate::vitest::script::unknown::{create_placeholder, find_construct, find_first_construct, has_placeholder};

/// The parser is recursive, and backtracks at each level.
const MAX_BRACKET_DEPTH: usize = 12;
/// These builtins take `NAME=value` arguments as assignments.
const DECLARATION_BUILTINS: [&str; 5] = ["declare", "export", "local", "readonly", "typeset"];

impl<'a> Evaluator<'a> {
    /// Evaluates `code` as the whole input of `shell`, and returns the shell's exit status.
    pub fn run_shell(&mut self, code: &str, shell: &mut Shell<'a>) -> Status {
        self.run_code(code, shell, true);
        self.has_early_failure |= shell.status.is_failure() && mentions_vitest(code);
        shell.get_exit_status()
    }

    /// `is_last` means that `shell` exits after `code`.
    pub(super) fn run_code(&mut self, code: &str, shell: &mut Shell<'a>, is_last: bool) {
        let parse = || Parser::new(code.as_bytes(), &shell.dialect.get_parser_options()).parse_program().ok();
        let Some(program) = (measure_bracket_depth(code) <= MAX_BRACKET_DEPTH).then(parse).flatten() else {
            let construct = "shell code that does not parse";
            if mentions_vitest(code) {
                self.add_unknown_start(construct, &shell.process);
            }
            self.add_possible_start(construct, &shell.process);
            shell.process.mark_unsupported(construct);
            shell.status = Status::Unknown(construct.into());
            return;
        };
        let items = CompoundList(program.complete_commands.into_iter().flat_map(|list| list.0).collect());
        self.run_list(&items, shell, is_last);
    }

    fn run_list(&mut self, list: &CompoundList, shell: &mut Shell<'a>, is_last: bool) {
        for (index, CompoundListItem(and_or_list, separator)) in list.0.iter().enumerate() {
            match separator {
                _ if shell.jump.is_some() => return,
                SeparatorOperator::Sequence => {
                    self.run_and_or(and_or_list, shell, is_last && index + 1 == list.0.len())
                }
                SeparatorOperator::Async => {
                    self.run_and_or(and_or_list, &mut shell.create_subshell(), true);
                    shell.output += &create_placeholder("the output of a background job");
                    shell.status = Status::SUCCESS;
                }
            }
        }
    }

    fn run_and_or(&mut self, list: &AndOrList, shell: &mut Shell<'a>, is_last: bool) {
        self.run_pipeline(&list.first, shell, !list.additional.is_empty());
        for (index, operand) in list.additional.iter().enumerate() {
            if shell.jump.is_some() {
                return;
            }
            let (AndOr::And(pipeline) | AndOr::Or(pipeline)) = operand;
            let remaining = &list.additional[index..];
            // Two common forms need no branch: a final `a && b`, and `a || true`.
            if let Status::Unknown(construct) = &shell.status {
                if is_last && remaining.iter().all(|operand| matches!(operand, AndOr::And(_))) {
                    shell.possible_failure = Some(construct.clone());
                    shell.status = Status::SUCCESS;
                } else if matches!(operand, AndOr::Or(_)) && ["true", ":"].contains(&&*pipeline.to_string()) {
                    shell.status = Status::SUCCESS;
                }
            }
            if self.resolve_status(&mut shell.status) == matches!(operand, AndOr::And(_)) {
                self.run_pipeline(pipeline, shell, remaining.len() > 1);
            }
        }
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline, shell: &mut Shell<'a>, is_condition: bool) {
        let was_in_condition = shell.is_in_condition;
        shell.is_in_condition |= is_condition || pipeline.bang;
        if let [command] = &pipeline.seq[..] {
            self.run_command(command, shell);
        } else {
            let (mut status, mut output) = (Status::SUCCESS, String::new());
            for command in &pipeline.seq {
                let mut subshell = shell.create_subshell();
                self.run_command(command, &mut subshell);
                status =
                    if shell.options.pipefail { status } else { Status::SUCCESS }.combine(subshell.get_exit_status());
                output = subshell.output;
            }
            shell.status = status;
            shell.output += &output;
        }
        if pipeline.bang && shell.jump.is_none() {
            shell.status = shell.status.clone().negate();
        }
        // Within a compound command other than a subshell, `errexit` has already been applied.
        let is_checked = !matches!(
            &pipeline.seq[..],
            [Command::Compound(command, _)] if !matches!(
                command,
                CompoundCommand::Subshell(_) | CompoundCommand::ExtendedTest(_) | CompoundCommand::Arithmetic(_)
            )
        );
        if shell.options.errexit && !shell.is_in_condition && is_checked && shell.jump.is_none() {
            if let Status::Unknown(construct) = &shell.status {
                shell.possible_failure = Some(construct.clone());
                shell.status = Status::SUCCESS;
            }
            shell.jump = shell.status.is_failure().then_some(Jump::Exit);
        }
        shell.is_in_condition = was_in_condition;
    }

    fn run_command(&mut self, command: &Command, shell: &mut Shell<'a>) {
        let result = self.run_nested(|evaluator| match command {
            Command::Simple(command) => evaluator.run_simple_command(command, shell),
            Command::Compound(command, redirects) => {
                let redirects = Vec::from_iter(redirects.iter().flat_map(|list| &list.0));
                evaluator.run_redirected(&redirects, shell, |evaluator, shell| evaluator.run_compound(command, shell));
            }
            Command::Function(definition) => {
                shell.functions.insert(definition.fname.value.clone(), Rc::new(definition.body.clone()));
                shell.status = Status::SUCCESS;
            }
        });
        if let Err(construct) = result {
            self.add_possible_start(&construct, &shell.process);
            shell.process.mark_unsupported(&construct);
            shell.output += &create_placeholder(&construct);
            (shell.status, shell.jump) = (Status::Unknown(construct), Some(Jump::Exit));
        }
    }

    fn run_redirected(
        &mut self,
        redirects: &[&IoRedirect],
        shell: &mut Shell<'a>,
        run: impl FnOnce(&mut Self, &mut Shell<'a>),
    ) {
        let mut is_stdout_redirected = false;
        for redirect in redirects {
            use IoFileRedirectKind::{DuplicateInput, Read};
            let (descriptor, file) = match redirect {
                IoRedirect::File(_, Read | DuplicateInput, _)
                | IoRedirect::HereDocument(..)
                | IoRedirect::HereString(..) => {
                    continue;
                }
                IoRedirect::File(descriptor, _, IoFileRedirectTarget::Filename(file)) => (*descriptor, Some(file)),
                IoRedirect::File(descriptor, ..) => (*descriptor, None),
                IoRedirect::OutputAndError(file, _) => (None, Some(file)),
            };
            is_stdout_redirected |= descriptor.unwrap_or(1) == 1;
            if let Some(path) =
                file.map(|file| self.expand_text(&file.value, shell)).filter(|path| !has_placeholder(path))
            {
                self.add_written_file(&path, "a redirection", &shell.process);
            }
        }
        let output_length = shell.output.len();
        run(self, shell);
        if is_stdout_redirected {
            shell.output.truncate(output_length);
        }
    }

    fn run_compound(&mut self, command: &CompoundCommand, shell: &mut Shell<'a>) {
        match command {
            CompoundCommand::BraceGroup(group) => self.run_list(&group.list, shell, false),
            CompoundCommand::Subshell(command) => {
                let mut subshell = shell.create_subshell();
                self.run_list(&command.list, &mut subshell, true);
                shell.status = subshell.get_exit_status();
                shell.output += &subshell.output;
            }
            CompoundCommand::IfClause(clause) => self.run_if(clause, shell),
            CompoundCommand::CaseClause(clause) => self.run_case(clause, shell),
            CompoundCommand::ForClause(clause) => self.run_for(clause, shell),
            CompoundCommand::WhileClause(clause) => self.run_while(&clause.0, true, &clause.1.list, shell),
            CompoundCommand::UntilClause(clause) => self.run_while(&clause.0, false, &clause.1.list, shell),
            CompoundCommand::ExtendedTest(test) => shell.status = self.evaluate_extended_test(&test.expr, shell),
            CompoundCommand::Arithmetic(command) => {
                let value = self.evaluate_arithmetic(&command.expr.value, shell);
                shell.status = value.map_or_else(Status::Unknown, |value| Status::from_bool(value != 0));
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                shell.process.mark_unsupported("an arithmetic `for` loop");
                self.run_list(&clause.body.list, shell, false);
                finish_iteration(shell);
            }
            CompoundCommand::Coprocess(coprocess) => {
                shell.process.mark_unsupported("`coproc`");
                self.run_command(&coprocess.body, &mut shell.create_subshell());
            }
        }
    }

    fn run_condition(&mut self, condition: &CompoundList, shell: &mut Shell<'a>) -> bool {
        let was_in_condition = std::mem::replace(&mut shell.is_in_condition, true);
        self.run_list(condition, shell, false);
        shell.is_in_condition = was_in_condition;
        self.resolve_status(&mut shell.status)
    }

    fn run_if(&mut self, clause: &IfClauseCommand, shell: &mut Shell<'a>) {
        let alternatives = clause.elses.iter().flatten().map(|branch| (branch.condition.as_ref(), &branch.body));
        for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(alternatives) {
            if condition.is_none_or(|condition| self.run_condition(condition, shell)) || shell.jump.is_some() {
                return self.run_list(body, shell, false);
            }
        }
        shell.status = Status::SUCCESS;
    }

    fn run_case(&mut self, clause: &CaseClauseCommand, shell: &mut Shell<'a>) {
        let subject = self.expand_text(&clause.value.value, shell);
        let (mut status, mut falls_through) = (Status::SUCCESS, false);
        for item in &clause.cases {
            let is_selected = falls_through
                || item.patterns.iter().any(|pattern| {
                    let pattern = self.expand_pattern(&pattern.value, shell);
                    self.resolve_status(
                        &mut matches_pattern(&pattern, &subject).map_or_else(Status::Unknown, Status::from_bool),
                    )
                });
            if !is_selected {
                continue;
            }
            status = item.cmd.as_ref().map_or(Status::SUCCESS, |body| {
                self.run_list(body, shell, false);
                shell.status.clone()
            });
            falls_through = matches!(item.post_action, CaseItemPostAction::UnconditionallyExecuteNextCaseItem);
            if matches!(item.post_action, CaseItemPostAction::ExitCase) {
                break;
            }
        }
        shell.status = status;
    }

    fn run_for(&mut self, clause: &ForClauseCommand, shell: &mut Shell<'a>) {
        let values = match &clause.values {
            Some(words) => words.iter().flat_map(|word| self.expand_fields(&word.value, shell)).collect(),
            None => shell.positionals.clone(),
        };
        // An unknown value can stand for any number of iterations.
        let unknown_iterations = find_first_construct(&values).map(|construct| (shell.clone(), construct));
        if values.is_empty() {
            shell.status = Status::SUCCESS;
        }
        for value in values {
            shell.assign_variable(&clause.variable_name, value);
            self.run_list(&clause.body.list, shell, false);
            if !finish_iteration(shell) {
                break;
            }
        }
        if let Some((earlier, construct)) = unknown_iterations {
            shell.invalidate_changes(&earlier, &construct);
        }
    }

    fn run_while(&mut self, condition: &CompoundList, expected: bool, body: &CompoundList, shell: &mut Shell<'a>) {
        let mut status = Status::SUCCESS;
        let mut branching_iteration_count = 0;
        loop {
            let (earlier, branch_count) = (shell.clone(), self.branches.len());
            if self.run_condition(condition, shell) != expected && shell.jump.is_none() {
                shell.status = status;
                return;
            }
            self.run_list(body, shell, false);
            status = shell.status.clone();
            if !finish_iteration(shell) {
                return;
            }
            // A polling loop has no bound. What still changes in its second iteration depends on the iteration count.
            if let Some(construct) = self.branches.get(branch_count) {
                branching_iteration_count += 1;
                if branching_iteration_count == 2 {
                    return shell.invalidate_changes(&earlier, construct);
                }
            }
        }
    }

    fn run_simple_command(&mut self, command: &SimpleCommand, shell: &mut Shell<'a>) {
        let (mut assignments, mut redirects, mut argv) = (Vec::new(), Vec::new(), Vec::new());
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => assignments.push(assignment),
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::Word(_) | Item::ProcessSubstitution(..) => {
                    shell.process.mark_unsupported("a process substitution")
                }
            }
        }
        let name_source = command.word_or_name.as_ref().map_or("", |word| &word.value);
        argv.extend(self.expand_fields(name_source, shell));
        // Such as `$(which vitest)`.
        if argv.first().is_some_and(|program| has_placeholder(program)) && mentions_vitest(name_source) {
            self.add_unknown_start(&find_construct(&argv[0]).unwrap_or_default(), &shell.process);
            shell.status = Status::SUCCESS;
            return;
        }
        let is_declaration = argv.first().is_some_and(|name| DECLARATION_BUILTINS.contains(&name.as_str()));
        let mut array_declarations = Vec::new();
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                // Brace expansion turns an assignment into ordinary words.
                Item::AssignmentWord(assignment, word)
                    if is_declaration && expand_braces(&word.value, shell.dialect).len() == 1 =>
                {
                    match (&assignment.name, &assignment.value) {
                        (AssignmentName::VariableName(name), AssignmentValue::Scalar(value)) => {
                            argv.push(format!(
                                "{name}={}",
                                self.expand_assigned_value(assignment, name, &value.value, shell)
                            ));
                        }
                        (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _), _) => {
                            argv.push(name.clone());
                            array_declarations.push(assignment);
                        }
                    }
                }
                Item::AssignmentWord(_, word) | Item::Word(word) => argv.extend(self.expand_fields(&word.value, shell)),
                Item::IoRedirect(redirect) => redirects.push(redirect),
                Item::ProcessSubstitution(..) => argv.push(create_placeholder("a process substitution")),
            }
        }
        self.run_redirected(&redirects, shell, |evaluator, shell| {
            evaluator.run_with_assignments(&assignments, &argv, shell);
            array_declarations.into_iter().for_each(|assignment| evaluator.run_assignment(assignment, shell));
        });
    }

    fn run_with_assignments(&mut self, assignments: &[&Assignment], argv: &[String], shell: &mut Shell<'a>) {
        let Some(program) = argv.first() else {
            // The status is that of the last command substitution, which sets it as a side effect.
            let command_count = self.command_count;
            assignments.iter().for_each(|assignment| self.run_assignment(assignment, shell));
            shell.status = if self.command_count == command_count { Status::SUCCESS } else { shell.status.clone() };
            return;
        };
        // Shells differ in whether these are exported, and in whether they persist.
        let is_special =
            [".", ":", "eval", "export", "readonly", "set", "shift", "source", "unset"].contains(&&**program);
        if is_special && !assignments.is_empty() {
            shell.process.mark_unsupported(format!("an assignment before `{program}`"));
        }
        let mut saved_variables = Vec::new();
        for assignment in assignments {
            let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) = &assignment.name;
            saved_variables.push(shell.save_variable(name));
            self.run_assignment(assignment, shell);
            shell.export_variable(name);
            shell.temporary_names.push(name.clone());
        }
        match shell.functions.get(program).cloned() {
            Some(function) => {
                let positionals = std::mem::replace(&mut shell.positionals, argv[1..].to_vec());
                let redirects = Vec::from_iter(function.1.iter().flat_map(|list| &list.0));
                shell.scopes.push(Vec::new());
                self.run_redirected(&redirects, shell, |evaluator, shell| evaluator.run_compound(&function.0, shell));
                let shadowed_variables = shell.scopes.pop().unwrap_or_default();
                shell.restore_variables(shadowed_variables);
                shell.positionals = positionals;
                shell.jump.take_if(|jump| *jump != Jump::Exit);
            }
            None => shell.status = self.run_builtin_or_program(argv, shell),
        }
        shell.temporary_names.truncate(shell.temporary_names.len() - saved_variables.len());
        shell.restore_variables(saved_variables);
    }

    fn run_assignment(&mut self, assignment: &Assignment, shell: &mut Shell<'a>) {
        if shell.dialect != Dialect::Bash
            && (assignment.append || matches!(assignment.value, AssignmentValue::Array(_)))
        {
            shell.process.mark_unsupported("a Bash assignment in another shell");
        }
        match (&assignment.name, &assignment.value) {
            (AssignmentName::VariableName(name), AssignmentValue::Scalar(value)) => {
                let value = self.expand_assigned_value(assignment, name, &value.value, shell);
                shell.assign_variable(name, value);
            }
            (AssignmentName::VariableName(name), AssignmentValue::Array(elements))
                if elements.iter().all(|(index, _)| index.is_none()) =>
            {
                let mut array = shell.arrays.get(name).filter(|_| assignment.append).cloned().unwrap_or_default();
                array.extend(elements.iter().flat_map(|(_, word)| self.expand_fields(&word.value, shell)));
                shell.arrays.insert(name.clone(), array);
            }
            (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _), _) => {
                shell.arrays.insert(name.clone(), vec![create_placeholder("an assignment to an array index")]);
            }
        }
    }

    fn expand_assigned_value(
        &mut self,
        assignment: &Assignment,
        name: &str,
        source: &str,
        shell: &mut Shell<'a>,
    ) -> String {
        let prefix = shell.get_variable(name).filter(|_| assignment.append).unwrap_or_default();
        prefix + &self.expand_assignment(source, shell)
    }
}

/// Consumes one level of a pending `break` or `continue`. Returns whether the loop has another iteration.
fn finish_iteration(shell: &mut Shell) -> bool {
    let (jump, is_continued) = match shell.jump {
        None | Some(Jump::Continue(..=1)) => (None, true),
        Some(Jump::Break(..=1)) => (None, false),
        Some(Jump::Break(count)) => (Some(Jump::Break(count - 1)), false),
        Some(Jump::Continue(count)) => (Some(Jump::Continue(count - 1)), false),
        jump => (jump, false),
    };
    shell.jump = jump;
    is_continued
}

fn measure_bracket_depth(code: &str) -> usize {
    let depths = code.chars().scan(0usize, |depth, character| {
        *depth = (*depth + usize::from("({".contains(character))).saturating_sub(usize::from(")}".contains(character)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
