//! Whether the workspace's configs leave test discovery alone, so that a path can be judged by itself.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, ObjectProperty, ObjectPropertyKind, StaticMemberExpression, VariableDeclarator};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::SourceType;

use crate::workspace::Workspace;

const CONFIG_STEMS: [&str; 3] = ["vitest.config", "vitest.workspace", "vite.config"];
const CONFIG_ENDINGS: [&str; 7] = ["ts", "mts", "cts", "js", "mjs", "cjs", "json"];
/// The second also finds `DefaultDiscoverStrategy`.
const DISCOVERY_MARKERS: [&str; 3] = ["discoverStrategy", "DiscoverStrategy", ".addProject("];

/// Why a path cannot be judged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct NoVerdict(pub(super) String);

/// Fails when the workspace has no config, or one that is unreadable or changes which files are tests.
pub fn check_applies(workspace: &Workspace) -> Result<(), NoVerdict> {
    let names = CONFIG_STEMS.iter().flat_map(|stem| CONFIG_ENDINGS.map(|ending| format!("{stem}.{ending}")));
    let mut configs =
        names.map(|name| workspace.root().join(name)).filter(|path| path.symlink_metadata().is_ok()).peekable();
    if configs.peek().is_none() {
        return Err(NoVerdict("the workspace has no vitest.config.*, vitest.workspace.* or vite.config.*".into()));
    }
    configs.try_for_each(|path| {
        check_config(&path).map_err(|problem| NoVerdict(format!("{} {problem}", workspace.relative(&path))))
    })
}

fn check_config(path: &Path) -> Result<(), String> {
    if !path.is_file() {
        return Err("is not a file".into());
    }
    let text = fs::read_to_string(path).map_err(|error| format!("cannot be read: {error}"))?;
    if let Some(marker) = DISCOVERY_MARKERS.iter().find(|marker| text.contains(**marker)) {
        return Err(format!("changes discovery with `{marker}`"));
    }
    let text = if path.extension().is_some_and(|ending| ending == "json") { format!("({text}\n)") } else { text };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, &text, SourceType::ts()).parse();
    if parsed.fatal_error {
        return Err("cannot be parsed".into());
    }
    let mut search = OwnDiscovery::default();
    search.visit_program(&parsed.program);
    if search.found { Err("sets its own `test.include` or `test.dir`".into()) } else { Ok(()) }
}

/// Looks for `test.include` and `test.dir`. Only the syntax tree tells them from `test.coverage.include`.
#[derive(Default)]
struct OwnDiscovery {
    /// The variables that hold an object with one of the two options.
    holders: HashSet<String>,
    found: bool,
}

fn is_discovery_option(name: &str) -> bool {
    matches!(name, "include" | "dir")
}

impl OwnDiscovery {
    fn holds_option(&self, options: &Expression) -> bool {
        match options.get_inner_expression() {
            Expression::ObjectExpression(object) => object.properties.iter().any(|property| match property {
                ObjectPropertyKind::ObjectProperty(property) => {
                    property.key.static_name().is_some_and(|name| name.as_str().is_some_and(is_discovery_option))
                }
                ObjectPropertyKind::MethodProperty(_) => false,
                ObjectPropertyKind::SpreadProperty(spread) => self.holds_option(&spread.argument),
            }),
            Expression::Identifier(variable) => self.holders.contains(variable.name.as_str()),
            Expression::ConditionalExpression(choice) => {
                self.holds_option(&choice.consequent) || self.holds_option(&choice.alternate)
            }
            Expression::LogicalExpression(choice) => {
                self.holds_option(&choice.left) || self.holds_option(&choice.right)
            }
            Expression::CallExpression(call) => call
                .arguments
                .iter()
                .filter_map(|argument| argument.as_expression())
                .any(|argument| self.holds_option(argument)),
            _ => false,
        }
    }
}

impl<'a> Visit<'a> for OwnDiscovery {
    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if let (Some(name), Some(value)) = (declarator.id.get_identifier_name(), &declarator.init)
            && self.holds_option(value)
        {
            self.holders.insert(name.to_string());
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        self.found |= property.key.is_specific_static_name("test") && self.holds_option(&property.value);
        walk::walk_object_property(self, property);
    }

    fn visit_static_member_expression(&mut self, member: &StaticMemberExpression<'a>) {
        let owner = member.object.get_inner_expression().as_member_expression();
        self.found |= is_discovery_option(&member.property.name)
            && owner.is_some_and(|owner| owner.static_property_name() == Some("test".into()));
        walk::walk_static_member_expression(self, member);
    }
}
