//! The fields in which Node and Vitest keep their own times and counters. They differ in any two runs.

const TIMER_CLASSES: [&str; 2] = ["Timeout", "Immediate"];
const TIMER_FIELDS: [&str; 6] = [
    "_idlePrev",
    "_idleNext",
    "_idleStart",
    "[Symbol(asyncId)]",
    "[Symbol(triggerId)]",
    "[Symbol(kAsyncContextFrame)]",
];
/// A test, suite or file of Vitest has all of these.
const TASK_MARKS: [&str; 6] = ["id", "fullName", "type", "mode", "meta", "file"];
const TASK_FIELDS: [&str; 2] = ["result", "environmentLoad"];

/// Returns a predicate for the names of such fields, in an object of `class` that has `field_names`.
pub fn get_bookkeeping_filter(class: Option<&str>, field_names: &[String]) -> fn(&str) -> bool {
    let has_field = |expected: &str| field_names.iter().any(|name| name == expected);
    if class.is_some_and(|class| TIMER_CLASSES.contains(&class)) && has_field("_idlePrev") {
        |name| TIMER_FIELDS.contains(&name)
    } else if TASK_MARKS.into_iter().all(has_field) {
        |name| TASK_FIELDS.contains(&name) || name.contains("Duration")
    } else {
        |_| false
    }
}
