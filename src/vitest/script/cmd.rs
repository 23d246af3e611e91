//! Translates a line for Windows' `cmd` to the POSIX script that does the same.

use std::iter::Peekable;
use std::str::Chars;

use super::evaluator::{Evaluator, mentions_vitest};
use super::process::{Process, Status};
use super::shell::{Dialect, Shell, quote_literal};
use super::unknown::create_placeholder;

impl<'a> Evaluator<'a> {
    pub fn run_cmd(&mut self, line: &str, process: Process<'a>) -> Status {
        let mut shell = Shell::new(process, Dialect::Posix, "cmd", &[]);
        let code = translate_line(line, &|name| shell.get_variable(name));
        self.run_shell(&code, &mut shell)
    }
}

/// Redirections are dropped.
fn translate_line(line: &str, look_up: &dyn Fn(&str) -> Option<String>) -> String {
    let line = expanded(line.lines().next().unwrap_or_default(), look_up);
    let (mut code, mut chars, mut depth) = (String::new(), line.chars().peekable(), 0);
    loop {
        while chars.next_if(|&c| c.is_whitespace() || c == '@').is_some() {}
        let Some(&first) = chars.peek() else { return code };
        if !("&|(".contains(first) || first == ')' && depth > 0) {
            let text = command_text(&mut chars, depth > 0);
            let keyword = text.split_whitespace().next().unwrap_or_default().to_lowercase();
            if keyword == "rem" {
                return code + ":";
            }
            // These extend to the end of the line.
            if keyword == "if" || keyword == "for" {
                let may_start_vitest = mentions_vitest(&String::from_iter(text.chars().chain(chars)));
                let placeholder = create_placeholder(&format!("the `{keyword}` command of `cmd`"));
                return format!(
                    "{code}{placeholder}{}{}",
                    if may_start_vitest { " vitest" } else { "" },
                    "; }".repeat(depth)
                );
            }
            code += &Vec::from_iter(translate_command(&text).iter().map(|word| quote_literal(word))).join(" ");
            continue;
        }
        chars.next();
        depth = depth + usize::from(first == '(') - usize::from(first == ')');
        code += match first {
            '(' => "{ ",
            ')' => "\n}",
            '&' if chars.next_if_eq(&'&').is_some() => " && ",
            '|' if chars.next_if_eq(&'|').is_some() => " || ",
            '|' => " | ",
            _ => "\n",
        };
    }
}

/// `cmd` replaces each `%NAME%` before it runs any of the line, and leaves one that is not set.
fn expanded(line: &str, look_up: &dyn Fn(&str) -> Option<String>) -> String {
    let (mut text, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('%') {
        let known = after.split_once('%').and_then(|(name, after)| {
            Some((look_up(if name.eq_ignore_ascii_case("CD") { "PWD" } else { name })?, after))
        });
        let (value, after) = known.unwrap_or_else(|| ("%".into(), after));
        text.extend([before, &value]);
        rest = after;
    }
    text + rest
}

/// Up to the next operator, with its quotes, and without carets and redirections.
fn command_text(chars: &mut Peekable<Chars>, is_in_group: bool) -> String {
    let (mut text, mut is_quoted) = (String::new(), false);
    let ends = |c: char| c == '&' || c == '|' || c == ')' && is_in_group;
    while let Some(c) = chars.next_if(|&c| is_quoted || !ends(c)) {
        match c {
            '^' if !is_quoted => text.extend(chars.next()),
            '<' | '>' if !is_quoted => {
                if text.strip_suffix(|c: char| c.is_ascii_digit()).is_some_and(|before| before.ends_with(' ')) {
                    text.pop();
                }
                while chars.next_if(|&c| ">& ".contains(c)).is_some() {}
                while let Some(c) = chars.next_if(|&c| is_quoted || !(c.is_whitespace() || ends(c))) {
                    is_quoted ^= c == '"';
                }
            }
            c => {
                is_quoted ^= c == '"';
                text.push(c);
            }
        }
    }
    text
}

fn translate_command(text: &str) -> Vec<String> {
    let (name, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    match name.to_lowercase().as_str() {
        "set" => {
            // Without quotes, the value takes in the space before an `&&`.
            let rest = rest.trim_start();
            let assignment =
                rest.strip_prefix('"').map_or(rest, |rest| rest.rsplit_once('"').map_or(rest, |(inside, _)| inside));
            match assignment.split_once('=') {
                Some((name, "")) => vec!["unset".into(), name.into()],
                Some((name, _)) if !name.starts_with('/') => vec!["export".into(), assignment.into()],
                _ => vec!["export".into(), create_placeholder("an option of `set`")],
            }
        }
        "cd" | "chdir" | "pushd" => {
            let directory = rest.trim().trim_start_matches("/d ").trim_start_matches("/D ");
            vec!["cd".into(), directory.trim().replace('"', "")]
        }
        "call" => translate_command(rest.trim_start()),
        _ => arguments(text),
    }
}

/// As a program's C runtime splits its command line.
fn arguments(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if !is_quoted && (c == ' ' || c == '\t') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match c {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&'\\')).count();
                let is_before_quote = chars.peek() == Some(&'"');
                word.push_str(&r"\".repeat(if is_before_quote { count / 2 } else { count }));
                word.extend(chars.next_if(|_| is_before_quote && count % 2 == 1));
            }
            '"' if is_quoted && chars.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => is_quoted = !is_quoted,
            c => word.push(c),
        }
    }
    words.into_iter().chain(word).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn translate(line: &str) -> String {
        translate_line(line, &|name| (name == "A").then(|| "one two".to_owned()))
    }

    #[test]
    fn set_keeps_the_space_before_an_operator_unless_it_is_quoted() {
        let expected = "'export' 'A=1 ' && 'export' 'b=2' && 'export' 'C=x & y' && 'unset' 'D'";
        assert_eq!(translate(r#"set A=1 && SET b=2&& set "C=x & y" && set D="#), expected);
    }

    #[test]
    fn variables_are_those_from_before_the_line() {
        let expected = "'export' 'A=new' && 'a' 'one' 'two' 'one two' '%NONE%' '5%' '$A'";
        assert_eq!(translate(r#"set A=new&& a %A% "%A%" %NONE% 5% $A"#), expected);
    }

    #[test]
    fn backslashes_and_single_quotes_are_plain_text() {
        let line = r#"cd /d my app\web && (call .\bin\a 'b x^&y>"a log" 2>&1 || d) & rem e & f"#;
        assert_eq!(translate(line), "'cd' 'my app\\web' && { '.\\bin\\a' ''\\''b' 'x&y' || 'd'\n}\n:");
    }

    #[test]
    fn a_conditional_that_mentions_vitest_is_an_unknown_wrapper() {
        let placeholder = create_placeholder("the `if` command of `cmd`");
        assert_eq!(translate("a && if exist b (set A=1) & vitest run"), format!("'a' && {placeholder} vitest"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        #[cfg(windows)]
        fn a_quoted_word_is_read_back(words in prop::collection::vec(r#"[aA "'\\^&|<>()%ö]{0,8}"#, 0..4)) {
            let quoted: Vec<_> = words.iter().map(|word| crate::process::quote_word(word)).collect();
            prop_assert_eq!(&shlex::split(&translate(&format!("first {}", quoted.join(" ")))).unwrap()[1..], words);
        }

        #[test]
        fn every_translation_has_balanced_quotes(line in r#"(set|cd|call|[a=% "'^\\()<>&|@2ö]){0,30}"#) {
            prop_assert!(shlex::split(&translate(&line)).is_some());
        }
    }
}
