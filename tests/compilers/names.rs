//! How each compiler's names are read.

use vitrace::source::Scope;

use super::fixture::{Fixture, link, read, scope, scope_at};

const REMOVED: &str = "<removed by the compiler>";
const OUT_OF_REACH: &str = "<out of reach in the compiled code>";
const NOT_YET: &str = "<not initialised yet>";

#[track_caller]
fn assert_reads(scope: &Scope, expected: &[(&str, &str)]) {
    for (name, way) in expected {
        assert_eq!(read(scope, name), *way, "{name}");
    }
}

fn shown(scope: &Scope) -> Vec<String> {
    scope.variables().into_iter().map(|(name, _)| name.into()).collect()
}

#[test]
fn svelte_state_props_and_stores() {
    assert_reads(
        &scope(&link("Board.svelte"), 31),
        &[
            ("made", "SvelteSignal(made)"),
            ("rows", "SvelteSignal(rows)"),
            ("raw", "SvelteSignal(raw)"),
            ("total", "SvelteSignal(total)"),
            ("name", "SvelteSignal(name)"),
            ("user", "user"),
            ("title", "SvelteProp($$props.title)"),
            ("caption", "SvelteProp($$props.label)"),
            ("size", "SvelteAccessor(size)"),
            ("note", "SvelteAccessor(note)"),
            ("rest", "rest"),
            ("$level", "SvelteStore($$stores.$level)"),
        ],
    );
    assert_reads(
        &scope(&link("Legacy.svelte"), 9),
        &[("count", "SvelteSignal(count)"), ("product", "SvelteSignal(product)"), ("name", "SvelteAccessor(name)")],
    );
}

#[test]
fn svelte_markup() {
    let board = link("Board.svelte");
    assert_reads(
        &scope_at(&board, "String("),
        &[("index", "SvelteSignal(index)"), ("width", "SvelteSignal(width)"), ("cells", "SvelteAccessor(cells)")],
    );
    assert!(!shown(&scope_at(&board, "String(")).contains(&"p".into()), "an element is no variable");
    // A snippet that uses nothing of its component is moved out of it.
    assert_reads(&scope_at(&board, "toUpperCase"), &[("text", "SvelteAccessor(text)"), ("caption", OUT_OF_REACH)]);
    assert_eq!(shown(&scope(&board, 39)), ["next", "raw"]);
}

#[test]
fn vue_templates() {
    let (shelf, table, options) = (link("BookShelf.vue"), link("BookTable.vue"), link("BookSlot.vue"));
    assert_reads(
        &scope_at(&shelf, "toUpperCase"),
        &[("tag", "tag"), ("step", "VueProp(import.step)"), ("books", "VueName(import.books)")],
    );
    assert_reads(
        &scope_at(&table, "repeat("),
        &[("id", "id"), ("index", "index"), ("picked", "VueName(import.picked)"), ("pad", "VueMember(import.pad)")],
    );
    assert_reads(&scope_at(&table, "toUpperCase"), &[("word", "word")]);
    // A handler runs when nothing is being rendered.
    assert_reads(&scope_at(&table, "clicks +="), &[("picked", "VueMember($setup.picked)"), ("$event", "global")]);
    assert_eq!(shown(&scope_at(&options, "concat")), ["prefix", "loud", "word"]);
}

#[test]
fn vue_scripts_and_auto_imports() {
    assert_reads(
        &scope(&link("BookShelf.vue"), 9),
        &[("step", "__props.step"), ("books", "books"), ("pad", "import.pad")],
    );
    let composable = link("useShelf.ts");
    assert_eq!(shown(&scope(&composable, 7)), ["n", "next", "books", "limit", "pad"]);
    assert_reads(&scope(&composable, 7), &[("RangeError", "global")]);
    assert_reads(&scope(&link("BookShelf.vue"), 9), &[("toDisplayString", "global")]);
}

#[test]
fn astro_frontmatter_and_markup() {
    let toc = link("Toc.astro");
    assert_eq!(shown(&scope(&toc, 12)), ["titles", "links", "title", "id", "heading", "slug"]);
    assert_reads(&scope(&toc, 12), &[("id", "id"), ("slug", "import.slug"), ("heading", NOT_YET)]);
    assert_eq!(shown(&scope(&toc, 21)), ["link", "href"]);
}

#[test]
fn react_variables_that_were_renamed_or_moved() {
    let (basket, panel, tags) = (link("Basket.tsx"), link("Panel.tsx"), link("Tags.tsx"));
    assert_reads(&scope(&basket, 18), &[("item", "item"), ("unit", REMOVED)]);
    assert_reads(&scope(&basket, 31), &[("item", "item_0"), ("count", OUT_OF_REACH)]);
    assert_reads(&scope(&panel, 23), &[("row", "row_1"), ("mode", "mode_0"), ("title", "title")]);
    assert_reads(&scope(&panel, 18), &[("row", "row"), ("mode", "mode")]);
    // `let seen;` comes before the statement, and the first value of `state` was dropped.
    assert_reads(&scope(&tags, 4), &[("seen", NOT_YET), ("state", OUT_OF_REACH)]);
    assert_reads(&scope(&tags, 7), &[("seen", "seen")]);
}

#[test]
fn an_unknown_compiler_gets_no_guess() {
    let mut disguised = Fixture::named("Board.svelte");
    disguised.lines.iter_mut().for_each(|line| *line = line.replace("/svelte/", "/vessel/"));
    assert_reads(&scope(&disguised.link(), 31), &[("rows", "rows"), ("size", "size"), ("caption", OUT_OF_REACH)]);
}
