//! Which statements bind, whether a map is taken for shifted, and the lines of frames.

use vitrace::source::{Compilation, FrameTable, GeneratedOffset, Link, Miss, Position, Source};

use super::fixture::{Fixture, bound, link, offset};

/// For each statement of the source, the first line of the script's that a stop binds to.
fn bindings(link: &Link) -> Vec<Option<&str>> {
    let code = |generated: usize| link.outline.statements[generated].span.source_text(&link.text).lines().next();
    (0..link.source.outline.statements.len()).map(|original| link.counterpart(original).ok().and_then(code)).collect()
}

#[test]
fn sound_maps_lose_only_the_statements_that_were_compiled_away() {
    for fixture in Fixture::all() {
        let link = fixture.link();
        assert!(link.shift().is_none(), "{}: {:?}", fixture.source, link.shift());
        let statements = link.source.outline.statements.iter().enumerate();
        let lost = statements.filter(|(index, one)| one.is_step() && link.counterpart(*index).is_err());
        let lost: Vec<_> = lost.map(|(_, one)| link.source.lines.line_column(one.span.start).line).collect();
        let compiled_away: &[u32] = match fixture.source.rsplit('/').next().unwrap() {
            "Basket.tsx" => &[15],
            "Panel.tsx" => &[6, 14],
            "BookShelf.vue" => &[2],
            _ => &[],
        };
        assert_eq!(lost, compiled_away, "{}", fixture.source);
    }
}

#[test]
fn a_shift_of_all_the_code_is_caught_and_no_statement_binds() {
    for fixture in Fixture::all() {
        for count in [1, 2, 3, 7] {
            let mut shifted = fixture.clone();
            shifted.lines.splice(1..1, vec![String::new(); count]);
            let link = shifted.link();
            let is_refused = link.shift().is_some() || link.bindable_statements().0 == 0;
            assert!(is_refused, "{} by {count}: {:?}", fixture.source, bindings(&link));
        }
    }
}

#[test]
fn a_shift_from_any_line_on_binds_no_stop_to_other_code() {
    let mut wrong = Vec::new();
    for fixture in Fixture::all() {
        let sound = fixture.link();
        let right = bindings(&sound);
        // The fewer lines follow a shift, the harder it is to see.
        for line in (1..fixture.lines.len()).rev().take(30) {
            let mut shifted = fixture.clone();
            shifted.lines.insert(line, String::new());
            let link = shifted.link();
            let others =
                bindings(&link).into_iter().zip(&right).filter(|(found, right)| found.is_some() && found != *right);
            wrong.extend(
                others.map(|(found, right)| format!("{} from {line}: {found:?} for {right:?}", fixture.source)),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn decorated_parameters_and_casts_cost_nothing() {
    assert_eq!(bound(&link("notes.controller.ts"), 14), Ok("return this.notes.findOne(+id);"));
    let cast = link("p.ts");
    assert_eq!([4, 5].map(|line| bound(&cast, line)), [Ok("o[key] = 1;"), Ok("o.ref = 2;")]);
}

#[test]
fn a_statement_that_react_took_apart_starts_at_a_part_that_always_runs() {
    let (basket, tags) = (link("Basket.tsx"), link("Tags.tsx"));
    assert_eq!(bound(&basket, 29), Ok("if ($[6] !== items) {"));
    assert_eq!(bound(&basket, 33), Ok("if ($[8] !== names) {"));
    assert_eq!(bound(&basket, 15), Err(Miss::NoCode));
    assert_eq!(bound(&tags, 12), Ok("const t2 = state + text;"));
    assert_eq!(bound(&tags, 9), Ok("size = { n: tags.length };"));
}

#[test]
fn a_frame_is_on_its_true_line_or_has_none() {
    for (name, code, past, line) in [
        ("Score.tsx", ".createComponent)(", 17, Some(16)),
        ("Score.tsx", "\t})();\n};", 3, Some(13)),
        ("Card.tsx", ".className)(", 11, Some(9)),
        ("BookShelf.vue", ".renderList)(", 12, Some(16)),
        ("Basket.tsx", "map(_temp)", 0, Some(29)),
        ("Toc.astro", ".slug)(", 6, Some(11)),
        ("Board.svelte", "append($$anchor, fragment)", 0, None),
        ("notes.controller.ts", ".Post)(", 6, None),
    ] {
        let link = link(name);
        let place = link.frame_place(vitrace::source::GeneratedOffset(offset(&link, code) + past));
        assert_eq!(place.map(|at| link.source.line_column(at).line), line, "{code} in {name}");
    }
}

#[test]
fn a_frame_table_agrees_with_its_link_at_every_offset() {
    let link_without_map = |source: &str, script: String| {
        let compilation = Compilation { origin: Position::default(), is_module: false };
        Link::new(Source::new("/a.ts".as_ref(), source).into(), script, compilation, None).unwrap()
    };
    let plain = "const größe = f(1)\nfunction f(a) {\n  return g(a,\n 2) }\nf(2)";
    let typed = "let a: number = f<T>(1,\n 2); f(a as B)\nf(\n a as B,\n 3)\n";
    let blanked = [": number", "<T>", "as B"]
        .iter()
        .fold(typed.to_owned(), |text, part| text.replace(part, &" ".repeat(part.len())));
    let unmapped = [
        link_without_map(plain, plain.into()),
        link_without_map(plain, format!("(function (exports) {{ {plain}\n}})")),
        link_without_map(typed, blanked),
    ];
    for link in Fixture::all().iter().map(Fixture::link).chain(unmapped) {
        let (table, outline) = (FrameTable::new(&link), &link.source.outline);
        for offset in (0..=link.text.len()).filter(|&offset| link.text.is_char_boundary(offset)) {
            let offset = GeneratedOffset(offset as u32);
            let expected = link.frame_place(offset);
            assert_eq!(table.find_source_offset(offset), expected, "{offset:?} of {}", link.source.path.display());
            if let Some(original) = expected {
                assert_eq!(table.get_function_name(original), outline.function_name(outline.function_at(original.0)));
            }
        }
    }
}
