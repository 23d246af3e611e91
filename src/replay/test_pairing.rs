//! Matches the tests of two replays. Vitest's ids are positional, so they change when a test is inserted above.

use std::collections::HashMap;

use crate::facts::{TestKey, TestResult};

/// Maps the task path of each test in one replay to that of the same test in another.
pub struct TestPairing<'a> {
    task_paths: HashMap<TestKey<'a>, &'a str>,
}

impl<'a> TestPairing<'a> {
    /// Tests match by file, project and name. Several of one name match in declaration order if `source` and
    /// `target` have equally many, and otherwise by id. All match if `target` has no ids.
    pub fn new(source: &'a [TestResult], target: &'a [TestResult]) -> Self {
        let target_groups = group_by_name(target);
        let mut task_paths = HashMap::new();
        for (name, keys) in group_by_name(source) {
            let Some(target_keys) = target_groups.get(&name) else { continue };
            if target_keys[0].task_path.is_empty() {
                task_paths.extend(keys.into_iter().map(|key| (key, "")));
            } else if keys.len() == target_keys.len() {
                task_paths.extend(keys.into_iter().zip(target_keys.iter().map(|key| key.task_path)));
            }
        }
        Self { task_paths }
    }

    /// Returns the task path in the target replay of the source replay's test `key`.
    pub fn get_task_path(&self, key: TestKey<'a>) -> &'a str {
        self.task_paths.get(&key).copied().unwrap_or(key.task_path)
    }
}

/// Groups the keys of `tests` by a key with no task path. Each group is in declaration order.
fn group_by_name(tests: &[TestResult]) -> HashMap<TestKey<'_>, Vec<TestKey<'_>>> {
    let mut keys: Vec<_> = tests.iter().map(TestResult::key).collect();
    keys.sort_by_cached_key(|key| Vec::from_iter(key.task_path.split('_').map(|index| index.parse::<u32>().ok())));
    let mut groups = HashMap::<_, Vec<_>>::new();
    keys.into_iter().for_each(|key| groups.entry(TestKey { task_path: "", ..key }).or_default().push(key));
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_results(ids: &[Option<&str>]) -> Vec<TestResult> {
        let create =
            |id: &Option<&str>| TestResult { id: id.map(Into::into), name: "works".into(), ..Default::default() };
        ids.iter().map(create).collect()
    }

    fn map_task_paths(source: &[Option<&str>], target: &[Option<&str>]) -> Vec<String> {
        let (source, target) = (create_results(source), create_results(target));
        let pairing = TestPairing::new(&source, &target);
        source.iter().map(|test| pairing.get_task_path(test.key()).to_owned()).collect()
    }

    #[test]
    fn equally_many_tests_of_one_name_match_in_declaration_order() {
        assert_eq!(map_task_paths(&[Some("f_10"), Some("f_9")], &[Some("g_8"), Some("g_9")]), ["9", "8"]);
    }

    #[test]
    fn a_subset_of_the_tests_of_one_name_matches_by_id() {
        assert_eq!(map_task_paths(&[Some("f_1")], &[Some("f_0"), Some("f_1")]), ["1"]);
    }

    #[test]
    fn a_replay_without_ids_matches_by_name() {
        assert_eq!(map_task_paths(&[Some("f_0"), Some("f_1")], &[None]), ["", ""]);
    }
}
