//! Makes a tree's nodes of the parser's.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionBody, PropertyKey, UnaryOperator};
use oxc_parser::{ParseOptions, Parser};
use oxc_semantic::{NodeId, Semantic, SemanticBuilder};
use oxc_span::{GetSpan, SourceType, Span};

use super::syntax::{Id, Key, Node, Symbol, Syntax};
use crate::facts::Value;
use crate::source::outline::with_parser_stack;

pub fn lower(text: &str, language: SourceType) -> Option<(Vec<Node>, Vec<Symbol>)> {
    let lower = || {
        let allocator = Allocator::default();
        let options =
            ParseOptions { allow_return_outside_function: true, preserve_parens: false, ..ParseOptions::default() };
        let parsed = Parser::new(&allocator, text, language).with_options(options).parse();
        let semantic = SemanticBuilder::new().with_build_nodes(true).build(&parsed.program).semantic;
        (!parsed.fatal_error).then(|| (nodes(&semantic), symbols(&semantic)))
    };
    with_parser_stack(lower).ok().flatten()
}

fn nodes(semantic: &Semantic) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::with_capacity(semantic.nodes().len());
    for node in semantic.nodes().iter() {
        let parent = semantic.nodes().parent_id(node.id()).index();
        let function = nodes.get(parent).map_or(0, |above| match above.syntax {
            Syntax::Function { .. } | Syntax::Field { .. } => parent,
            _ => above.function,
        });
        let span = match node.kind() {
            AstKind::BindingIdentifier(name) => Span::sized(name.span.start, name.name.len() as u32),
            kind => kind.span(),
        };
        nodes.push(Node { span, parent, function, end: nodes.len() + 1, syntax: syntax(node.kind(), semantic) });
    }
    for id in (1..nodes.len()).rev() {
        let Node { parent, end, .. } = nodes[id];
        nodes[parent].end = nodes[parent].end.max(end);
    }
    nodes
}

fn symbols(semantic: &Semantic) -> Vec<Symbol> {
    let scoping = semantic.scoping();
    let writes = |symbol| scoping.get_resolved_references(symbol).filter(|used| used.is_write());
    let symbol =
        |symbol| Symbol { declaration: 0, targets: writes(symbol).map(|used| used.node_id().index()).collect() };
    let mut symbols: Vec<_> = scoping.symbol_ids().map(symbol).collect();
    for node in semantic.nodes().iter() {
        // An interface may share its name with a value.
        if let AstKind::BindingIdentifier(name) = node.kind()
            && !is_type(semantic.nodes().parent_kind(node.id()))
            && let Some(symbol) = name.symbol_id.get().map(|symbol| &mut symbols[symbol.index()])
        {
            symbol.targets.push(node.id().index());
            symbol.declaration = node.id().index();
        }
    }
    symbols
}

fn is_type(kind: AstKind) -> bool {
    kind.is_type()
        || matches!(kind, AstKind::TSTypeAnnotation(_) | AstKind::TSTypeParameterInstantiation(_))
        || matches!(kind, AstKind::TSInterfaceDeclaration(_) | AstKind::TSTypeAliasDeclaration(_))
        || matches!(kind, AstKind::TSTypeParameterDeclaration(_))
}

fn key(key: &PropertyKey) -> Key {
    let name = key.private_name().map(|name| format!("#{name}"));
    let name = name.or_else(|| Some(key.static_name()?.into_cow_str()?.into_owned()));
    name.map_or_else(|| Key::Computed(key.node_id().index()), Key::Name)
}

fn syntax(kind: AstKind, semantic: &Semantic) -> Syntax {
    macro_rules! id {
        ($node:expr) => {
            NodeId::index($node.node_id())
        };
    }
    macro_rules! ids {
        ($nodes:expr $(, $rest:expr)?) => {
            $nodes.iter().map(|node| id!(node))$(.chain($rest.iter().map(|node| id!(node))))?.collect::<Vec<Id>>()
        };
    }
    let literal = |json: &str| Syntax::Literal(Some(json.into()));
    let above = || semantic.nodes().ancestor_kinds(kind.node_id());
    let import = |name: &str| {
        let from = above().find_map(|above| above.as_import_declaration()?.source.value.as_str());
        Syntax::Import { name: name.into(), from: from.unwrap_or_default().into() }
    };
    let parameter = |default, is_field| {
        let list = above().find_map(AstKind::as_formal_parameters);
        let index = list.map_or(0, |list| list.items.partition_point(|one| one.span.start < kind.span().start));
        Syntax::Parameter { index, default, is_field }
    };
    match kind {
        AstKind::ChainExpression(chain) => Syntax::Wrapper(id!(chain.expression)),
        AstKind::TSAsExpression(it) => Syntax::Wrapper(id!(it.expression)),
        AstKind::TSSatisfiesExpression(it) => Syntax::Wrapper(id!(it.expression)),
        AstKind::TSNonNullExpression(it) => Syntax::Wrapper(id!(it.expression)),
        AstKind::TSTypeAssertion(it) => Syntax::Wrapper(id!(it.expression)),
        AstKind::TSInstantiationExpression(it) => Syntax::Wrapper(id!(it.expression)),
        AstKind::SequenceExpression(it) if let Some(last) = it.expressions.last() => Syntax::Wrapper(id!(last)),
        AstKind::IdentifierReference(it) => {
            let symbol = it.reference_id.get().and_then(|used| semantic.scoping().get_reference(used).symbol_id());
            match (it.name.as_str(), symbol) {
                ("undefined", None) => literal(r#"{"type":"undefined"}"#),
                (name, symbol) => Syntax::Name { name: name.into(), symbol: symbol.map(|symbol| symbol.index()) },
            }
        }
        AstKind::BindingIdentifier(it) => {
            Syntax::Name { name: it.name.to_string(), symbol: it.symbol_id.get().map(|symbol| symbol.index()) }
        }
        AstKind::ThisExpression(_) | AstKind::Super(_) => Syntax::This,
        AstKind::NullLiteral(_) => literal("null"),
        AstKind::BooleanLiteral(it) => literal(&it.value.to_string()),
        // Beyond these, JavaScript writes an exponent.
        AstKind::NumericLiteral(it) if it.value == 0.0 || (1e-6..1e21).contains(&it.value) => {
            literal(&it.value.to_string())
        }
        AstKind::StringLiteral(it) if let Some(text) = it.value.as_str().filter(|text| text.len() < 1000) => {
            literal(Value::string(text).json())
        }
        _ if kind.is_literal() => Syntax::Literal(None),
        AstKind::StaticMemberExpression(it) => {
            Syntax::Member { object: id!(it.object), key: Key::Name(it.property.name.to_string()) }
        }
        AstKind::PrivateFieldExpression(it) => {
            Syntax::Member { object: id!(it.object), key: Key::Name(format!("#{}", it.field.name)) }
        }
        AstKind::ComputedMemberExpression(it) => {
            Syntax::Member { object: id!(it.object), key: Key::Computed(id!(it.expression)) }
        }
        AstKind::CallExpression(it) => {
            Syntax::Call { callee: id!(it.callee), arguments: ids!(it.arguments), is_new: false }
        }
        AstKind::NewExpression(it) => {
            Syntax::Call { callee: id!(it.callee), arguments: ids!(it.arguments), is_new: true }
        }
        AstKind::TaggedTemplateExpression(it) => {
            let arguments = [id!(it.quasi)].into_iter().chain(ids!(it.quasi.expressions)).collect();
            Syntax::Call { callee: id!(it.tag), arguments, is_new: false }
        }
        AstKind::SpreadElement(it) => Syntax::Spread(id!(it.argument)),
        AstKind::BindingRestElement(it) => Syntax::Spread(id!(it.argument)),
        AstKind::AssignmentTargetRest(it) => Syntax::Spread(id!(it.target)),
        AstKind::YieldExpression(_) => Syntax::Yield,
        AstKind::AwaitExpression(it) => Syntax::Await(id!(it.argument)),
        AstKind::ConditionalExpression(it) => {
            Syntax::Conditional { test: id!(it.test), then: id!(it.consequent), otherwise: id!(it.alternate) }
        }
        AstKind::LogicalExpression(it) => {
            Syntax::Logical { left: id!(it.left), operator: it.operator.as_str(), right: id!(it.right) }
        }
        AstKind::AssignmentExpression(it) => {
            let is_optional = it.operator.is_logical();
            let is_copy = is_optional || it.operator.is_assign();
            Syntax::Assignment { target: id!(it.left), value: id!(it.right), is_copy, is_optional }
        }
        AstKind::VariableDeclarator(it) if let Some(value) = &it.init => {
            Syntax::Assignment { target: id!(it.id), value: id!(value), is_copy: true, is_optional: false }
        }
        AstKind::UpdateExpression(it) => Syntax::Update(id!(it.argument)),
        AstKind::UnaryExpression(it) if it.operator == UnaryOperator::Delete => Syntax::Delete(id!(it.argument)),
        AstKind::ObjectExpression(it) => Syntax::Object(ids!(it.properties)),
        AstKind::ObjectPattern(it) => Syntax::Object(ids!(it.properties, it.rest)),
        AstKind::ObjectAssignmentTarget(it) => Syntax::Object(ids!(it.properties, it.rest)),
        AstKind::ObjectProperty(it) => Syntax::Property { key: key(&it.key), value: id!(it.value) },
        AstKind::ObjectMethodProperty(it) => Syntax::Property { key: key(&it.key), value: id!(it.value) },
        AstKind::BindingProperty(it) => Syntax::Property { key: key(&it.key), value: id!(it.value) },
        AstKind::AssignmentTargetPropertyProperty(it) => {
            Syntax::Property { key: key(&it.name), value: id!(it.binding) }
        }
        AstKind::AssignmentTargetPropertyIdentifier(it) if it.init.is_none() => {
            Syntax::Property { key: Key::Name(it.binding.name.to_string()), value: id!(it.binding) }
        }
        AstKind::ArrayExpression(it) => Syntax::Array(ids!(it.elements)),
        AstKind::ArrayPattern(it) => Syntax::Array(ids!(it.elements, it.rest)),
        AstKind::ArrayAssignmentTarget(it) => Syntax::Array(ids!(it.elements, it.rest)),
        AstKind::AssignmentPattern(it) => Syntax::Default { value: id!(it.right) },
        AstKind::AssignmentTargetWithDefault(it) => Syntax::Default { value: id!(it.init) },
        AstKind::Function(it) => Syntax::Function { result: None, is_async: it.r#async, is_generator: it.generator },
        AstKind::ArrowFunctionExpression(it) => {
            let result = (!matches!(it.body, ArrowFunctionBody::FunctionBody(_))).then(|| id!(it.body));
            Syntax::Function { result, is_async: it.r#async, is_generator: false }
        }
        AstKind::StaticBlock(_) => Syntax::Function { result: None, is_async: false, is_generator: false },
        AstKind::FormalParameter(it) => {
            parameter(it.initializer.as_ref().map(|value| id!(value)), it.accessibility.is_some() || it.readonly)
        }
        AstKind::FormalParameterRest(_) => parameter(None, false),
        AstKind::CatchParameter(_) => Syntax::CatchParameter,
        AstKind::ImportSpecifier(it) => import(&it.imported.name()),
        AstKind::ImportDefaultSpecifier(_) => import("default"),
        AstKind::ImportNamespaceSpecifier(_) => import("*"),
        AstKind::Class(_) => Syntax::Class,
        AstKind::PropertyDefinition(it) => {
            Syntax::Field { key: key(&it.key), value: it.value.as_ref().map(|value| id!(value)) }
        }
        AstKind::IfStatement(it) => {
            let otherwise = it.alternate.as_ref().map(|other| id!(other));
            Syntax::If { test: id!(it.test), then: id!(it.consequent), otherwise }
        }
        AstKind::SwitchStatement(it) => Syntax::Switch(id!(it.discriminant)),
        AstKind::SwitchCase(_) => Syntax::Case,
        AstKind::WhileStatement(it) => Syntax::Loop { body: id!(it.body) },
        AstKind::DoWhileStatement(it) => Syntax::Loop { body: id!(it.body) },
        AstKind::ForStatement(it) => Syntax::Loop { body: id!(it.body) },
        AstKind::ForOfStatement(it) => Syntax::Each { items: id!(it.right), takes_keys: false, is_await: it.r#await },
        AstKind::ForInStatement(it) => Syntax::Each { items: id!(it.right), takes_keys: true, is_await: false },
        AstKind::CatchClause(_) => Syntax::Catch,
        AstKind::ReturnStatement(it) => Syntax::Return(it.argument.as_ref().map(|value| id!(value))),
        AstKind::ThrowStatement(it) => Syntax::Throw(id!(it.argument)),
        AstKind::BreakStatement(_) | AstKind::ContinueStatement(_) => Syntax::Jump,
        AstKind::Program(_) | AstKind::BlockStatement(_) | AstKind::FunctionBody(_) => Syntax::Block,
        AstKind::VariableDeclaration(_) => Syntax::Declaration,
        _ if is_type(kind) => Syntax::Type,
        _ if kind.is_statement() || kind.is_module_declaration() => Syntax::Statement,
        _ => Syntax::Other,
    }
}
