//! Each stack with its real compiler: stops on both engines, a recording, an explanation and a check of its maps.

use serde_json::{Value, json};

use crate::support::captured::Captured;
use crate::support::{Ran, Sandbox, select_majors};

const ENGINES: [&str; 2] = ["--via=cdp", "--via=recorder"];

/// The exit code of 0 also says that no stop or watch changed a test.
fn on_both_engines(sandbox: &Sandbox, test: &str, stops: &[&str], more: &[&str], check: impl Fn(&Captured)) {
    for via in ENGINES {
        check(&sandbox.capture(test, stops, &[more, &[via]].concat(), 0));
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part} in:\n{text}");
    }
}

/// Requires sound maps, and a recording with no notice that shows these parts.
#[track_caller]
fn assert_checks_and_records(sandbox: &Sandbox, tests: &[&str], parts: &[&str]) {
    sandbox.run(&[&["check-maps"], tests].concat()).exits(0);
    let recorded = sandbox.run(&[&["record"], tests].concat()).exits(0).stdout;
    assert!(!recorded.contains("Note:"), "{recorded}");
    assert_has(&sandbox.run(&["show"]).exits(0).stdout, parts);
}

fn why(sandbox: &Sandbox, tests: &[&str]) -> String {
    sandbox.run(&[&["why"], tests].concat()).exits(1).stdout
}

fn stack_lines(fact: &Value) -> Vec<u64> {
    fact["stack"].as_array().unwrap().iter().map(|frame| frame["line"].as_u64().unwrap()).collect()
}

fn proxy(target: Value) -> Value {
    json!({ "type": "proxy", "fields": { "target": target } })
}

#[test]
fn nest_with_swc() {
    let (sandbox, stop) = (Sandbox::stack("nest-swc"), "src/notes.controller.ts:14");
    on_both_engines(&sandbox, "src/notes.spec.ts", &[stop], &[], |captured| {
        captured.assert_variables(stop, json!([{ "id": "7" }]));
    });
    assert_checks_and_records(&sandbox, &["src/notes.spec.ts"], &["return this.notes.findOne(+id)"]);
    sandbox.write("src/notes.spec.ts", sandbox.read("src/notes.spec.ts").replace("findOne: () => 2", "findOne: 2"));
    assert_has(&why(&sandbox, &["src/notes.spec.ts"]), &["1. src/notes.controller.ts:14 in Notes.findOne"]);
}

#[test]
fn casts_on_vite_8_0() {
    let sandbox = Sandbox::stack("cast-statement");
    on_both_engines(&sandbox, "p.test.ts", &["p.ts:2", "p.ts:4"], &[], |captured| {
        captured
            .assert_variables("p.ts:2", json!([{ "key": "a" }]))
            .assert_variables("p.ts:4", json!([{ "key": "a" }]));
    });
    assert_checks_and_records(&sandbox, &["p.test.ts"], &["(o as any).ref = 2"]);
    sandbox.write("p.test.ts", sandbox.read("p.test.ts").replace("{})", "null)"));
    assert_has(&why(&sandbox, &["p.test.ts"]), &["> 4 │"]);
}

#[test]
fn react_compiler() {
    let sandbox = Sandbox::stack("react-compiler");
    let stops @ [handler, callback, result] = ["src/Basket.tsx:27", "src/Basket.tsx:31", "src/Basket.tsx:33"];
    on_both_engines(&sandbox, "src/Basket.test.tsx", &stops, &[], |captured| {
        captured
            .assert_variables(handler, json!([{ "next": 2, "count": 1 }]))
            .assert_variables(callback, json!([{ "item": { "fields": { "name": "tea" } } }, { "upper": "BUN" }]))
            .assert_variables(result, json!([{ "total": 8 }, { "total": 15 }]));
    });
    assert_checks_and_records(&sandbox, &["src/Panel.test.tsx"], &["usePrice(base: 2", "const extra = base * rate"]);
    assert_has(
        &why(&sandbox, &["src/failing.test.tsx", "src/markup.failing.test.tsx"]),
        &["item = {name: null, price: 4}", "src/Basket.tsx:29 in Basket", "1. src/Tags.tsx:12 in Tags"],
    );
}

#[test]
fn solid() {
    let (sandbox, stop) = (Sandbox::stack("solid"), "src/Score.tsx:19");
    on_both_engines(&sandbox, "src/Score.test.tsx", &[stop], &["--watch=points()"], |captured| {
        captured.assert_variables(stop, json!([{ "name": "red", "initial": "r" }, { "name": "blue" }]));
        assert_eq!(stack_lines(&captured.facts(stop)[0])[..3], [19, 16, 13]);
    });
    assert_checks_and_records(&sandbox, &["src/Card.test.tsx"], &["const next = !open()"]);
    assert_has(&why(&sandbox, &["src/failing.test.tsx"]), &["name = 7", "src/Score.tsx:16 in Score"]);
}

#[test]
fn astro() {
    let (sandbox, stop) = (Sandbox::stack("astro-container"), "src/components/Toc.astro:12");
    on_both_engines(&sandbox, "src/toc.test.ts", &[stop], &["--watch=slug('A b')"], |captured| {
        let first =
            json!({ "variables": { "id": "first-day", "title": "First Day" }, "watches": { "slug('A b')": "a-b" } });
        captured.assert_facts(stop, json!([first, { "variables": { "id": "last-day" } }]));
    });
    assert_checks_and_records(
        &sandbox,
        &["src/toc.test.ts"],
        &["const id = slug(title)", "const href = '#' + link.id"],
    );
    assert_has(
        &why(&sandbox, &["src/failing.test.ts"]),
        &["Toc.astro:10  for (const title of titles)", "title = null"],
    );
}

#[test]
fn a_function_that_gives_astro_markup_has_its_own_frame_and_throws() {
    let sandbox = Sandbox::stack("astro-container");
    let component = "---\nconst { tags } = Astro.props\n---\n{tags.map((tag) => (\n  <li>\n    \
                     <a href={`/${tag.toLowerCase()}`}>{tag}</a>\n  </li>\n))}\n";
    let test = "import { experimental_AstroContainer as Container } from 'astro/container'\nimport { test } from 'vitest'\n\
                import Tags from './Tags.astro'\n\
                test('tags', async () => (await Container.create()).renderToString(Tags, { props: { tags: ['A', 1] } }))\n";
    sandbox.write("src/Tags.astro", component).write("src/tags.test.ts", test);
    let document = sandbox
        .run(&["capture", "src/tags.test.ts", "--at", "src/Tags.astro:6", "--on-throw", "--json"])
        .exits(1)
        .json();
    let fact = |stop, tag: Value| json!({ "stop": stop, "line": 6, "variables": { "tag": tag } });
    crate::support::assert_includes(
        &document["facts"],
        &json!([fact(0, json!("A")), fact(0, json!(1)), fact(1, json!(1))]),
    );
}

#[test]
fn a_vue_component_that_is_only_options_has_a_sound_map() {
    let sandbox = Sandbox::case(5, "vue-with-style");
    let component =
        "<template>\n  <b>99+</b>\n</template>\n\n<script>\nexport default {\n  props: ['count'],\n};\n</script>\n";
    sandbox.write("Badge.vue", component).run(&["check-maps", "badge.test.ts"]).exits(0);
}

#[test]
fn svelte_conditions_and_explanations() {
    let (sandbox, stop) = (Sandbox::stack("svelte-runes"), "src/Stepper.svelte:11");
    on_both_engines(
        &sandbox,
        "src/Stepper.test.ts",
        &[stop],
        &["--if=count > 1", "--watch=count + step"],
        |captured| {
            let variables = json!({ "before": 2, "count": 2, "step": 2, "tally": { "fields": { "#marks": proxy(json!({ "items": [2] })) } } });
            captured.assert_facts(stop, json!([{ "variables": variables, "watches": { "count + step": 4 } }]));
        },
    );
    assert_has(
        &why(&sandbox, &["src/failing.test.ts", "src/markup.failing.test.ts"]),
        &["src/Stepper.svelte:11  count += step", "count = 8", "1. src/Family.svelte:22", "word = 7"],
    );
}

/// These tests count how often their effects run and their derived values are computed.
#[test]
fn reading_svelte_state_neither_subscribes_nor_computes() {
    let sandbox = Sandbox::stack("svelte-runes");
    let stops @ [effect, teardown, child, grown, markup, legacy] = [
        "src/Family.svelte:11",
        "src/Family.svelte:13",
        "src/Child.svelte:6",
        "src/Board.svelte:31",
        "src/Board.svelte:43",
        "src/Legacy.svelte:9",
    ];
    on_both_engines(
        &sandbox,
        "src/Family.test.ts",
        &stops,
        &["src/Board.test.ts", "--watch=other + box.n"],
        |captured| {
            let stale = json!({ "reason": "not computed for its present inputs" });
            captured
            .assert_facts(effect, json!([{ "watches": { "other + box.n": 1 } }, { "watches": { "other + box.n": 6 } }]))
            .assert_variables(teardown, json!([{ "count": 1 }]))
            .assert_variables(child, json!([{ "count": 2, "twice": 4, "n": 2, "tone": "calm", "box": proxy(json!({ "fields": { "n": 2 } })) }]))
            .assert_variables(grown, json!([{ "note": "grown", "$level": 7, "total": stale, "raw": { "fields": { "n": 7 } } }]))
            .assert_variables(markup, json!([{ "id": 1, "width": 4, "size": 3, "note": "none", "caption": "L" }, { "index": 1, "unread": stale }]))
            .assert_variables(legacy, json!([{ "name": "old", "count": 2 }]));
        },
    );
    assert_checks_and_records(&sandbox, &["src/Family.test.ts", "src/Board.test.ts"], &["const next = raw.n + 1"]);
}

#[test]
fn nuxt() {
    let sandbox = Sandbox::stack("nuxt-env");
    Ran::of(sandbox.program("node_modules/.bin/nuxt").arg("prepare")).exits(0);
    let stops @ [item, slot] = ["app/components/BookShelf.vue:17", "app/components/BookTable.vue:18"];
    on_both_engines(
        &sandbox,
        "test/nuxt/shelf.test.ts",
        &stops,
        &["test/nuxt/table.test.ts", "--watch=pad(7)"],
        |captured| {
            let first = json!({ "variables": { "tag": "old", "step": 2, "books": 1, "label": "01 books" }, "watches": { "pad(7)": "07" } });
            captured.assert_facts(item, json!([first, {}, {}, { "variables": { "tag": "new", "books": 3 } }]));
            captured.assert_variables(slot, json!([{ "word": "slot", "picked": 0, "plain": 4, "title": "All" }]));
        },
    );
    assert_checks_and_records(&sandbox, &["test/nuxt/shelf.test.ts"], &["const next = books.value + n"]);
    assert_has(
        &why(&sandbox, &["test/nuxt/failing.test.ts", "test/nuxt/markup.failing.test.ts"]),
        &["1. app/composables/useShelf.ts:6 in add", "1. app/components/BookShelf.vue:17", "tag = 7"],
    );
}

const LIST: &str = r#"<script setup lang="ts">
import { computed, onUpdated, reactive, ref } from 'vue'
const { log } = defineProps<{ log: string[] }>()
const item = ref('outer')
const hidden = reactive({ n: 1 })
const unread = computed(() => log.push('computed'))
onUpdated(() => log.push('updated'))
</script>

<template>
  <i v-for="item in ['a']" @click="hidden.n++">{{ item.toUpperCase() }}</i>
  <b>{{ item.toUpperCase() }}</b>
</template>"#;
const LIST_TEST: &str = "import { expect, test } from 'vitest'
import { createApp, nextTick } from 'vue'
import List from './List.vue'

test('renders once', async () => {
  const log: string[] = []
  createApp(List, { log }).mount(document.body)
  document.querySelector('i')!.click()
  await nextTick()
  expect(log).toEqual([])
})";

#[test]
fn reading_vue_state_neither_subscribes_nor_computes() {
    for major in select_majors(4) {
        let sandbox = Sandbox::new(major);
        let config =
            "import vue from '@vitejs/plugin-vue'\nexport default { plugins: [vue()], test: { environment: 'jsdom' } }";
        sandbox.write("vitest.config.ts", config).write("List.vue", LIST).write("a.test.ts", LIST_TEST);
        on_both_engines(
            &sandbox,
            "a.test.ts",
            &["List.vue:11", "List.vue:12"],
            &["--watch=item + hidden.n"],
            |captured| {
                let unread = json!({ "reason": "not computed for its present inputs" });
                captured
                    .assert_facts(
                        "List.vue:11",
                        json!([{ "variables": { "item": "a" }, "watches": { "item + hidden.n": "a1" } }]),
                    )
                    .assert_variables("List.vue:12", json!([{ "item": "outer", "unread": unread }]));
            },
        );
    }
}
