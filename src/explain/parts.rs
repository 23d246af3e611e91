//! Finds the member of a value that a printed comparison means.

use super::comparison::Difference;
use super::origin::Key;
use super::run::Run;
use crate::facts::ValueRef;
use crate::facts::{Kind, REDACTED, field_step};
use crate::replay::recording::log::ObservedValue;

const SEARCHED_MEMBERS: usize = 20_000;

impl<'a> Run<'a> {
    /// The keys that lead to the part that differs, as far as only one part fits.
    pub fn differing_path(
        &self,
        difference: &Difference,
        actual: ObservedValue<'a>,
        expected: Option<ObservedValue<'a>>,
    ) -> Vec<String> {
        if let Some(whole) = difference.path.iter().cloned().collect() {
            return whole;
        }
        let mut found = vec![(Vec::new(), actual, expected)];
        for key in &difference.path {
            let members =
                found.iter().flat_map(|(path, actual, expected): &(Vec<String>, _, Option<ObservedValue<'a>>)| {
                    let keys = key.clone().map_or_else(
                        || {
                            self.keys(*actual)
                                .into_iter()
                                .chain(expected.iter().flat_map(|&other| self.keys(other)))
                                .collect()
                        },
                        |key| indexmap::IndexSet::from([key]),
                    );
                    keys.into_iter().filter_map(move |key| {
                        let other = expected.and_then(|expected| Some(self.part_named(expected, &key)?.2));
                        Some((
                            [&path[..], std::slice::from_ref(&key)].concat(),
                            self.part_named(*actual, &key)?.2,
                            other,
                        ))
                    })
                });
            found = members.take(SEARCHED_MEMBERS).collect();
        }
        found.retain(|(_, actual, expected)| {
            let is_printed = match (&difference.received, actual.token) {
                (None, token) => token == ValueRef::UNDEFINED,
                (Some(text), ValueRef::Json(json)) => text == json || json.starts_with('{') || json.contains('\\'),
                (Some(text), ValueRef::Object(_)) => !text.starts_with('"') && text.parse::<f64>().is_err(),
            };
            is_printed && expected.is_none_or(|expected| self.log.value(expected) != self.log.value(*actual))
        });
        let Some((first, _, expected)) = found.first() else { return Vec::new() };
        let is_plainly_other =
            expected.is_some_and(|expected| expected.token.object().is_none() && expected.token != ValueRef::UNDEFINED);
        let is_shared =
            |index: &usize| is_plainly_other || found.iter().all(|(other, ..)| other[*index] == first[*index]);
        (0..first.len()).take_while(is_shared).map(|index| first[index].clone()).collect()
    }

    fn keys(&self, holder: ObservedValue<'a>) -> Vec<String> {
        let Some(snapshot) = self.log.snapshot(self.log.unwrapped(holder)) else { return Vec::new() };
        let entries = snapshot
            .entries
            .iter()
            .filter_map(|(key, _)| if let ValueRef::Json(json) = key { Some(json.to_string()) } else { None });
        (0..snapshot.items.len())
            .map(|index| index.to_string())
            .chain(entries)
            .chain(snapshot.fields.keys().map(ToString::to_string))
            .collect()
    }

    /// A member by its key in a printed comparison, with its step in a path. A missing one is `undefined`.
    pub fn part_named(&self, holder: ObservedValue<'a>, name: &str) -> Option<(Key<'a>, String, ObservedValue<'a>)> {
        let snapshot = self.log.snapshot(self.log.unwrapped(holder))?;
        let seen = |token| ObservedValue { token, depth: holder.depth - 1, ..holder };
        // A redacted `name` identifies a member only if no other key is redacted, and never proves one absent.
        let is_redacted = name.contains(REDACTED);
        let redacted_entries: Vec<_> = snapshot.entries.iter().filter(|(key, _)| key.is_redacted()).collect();
        if is_redacted
            && redacted_entries.len() + snapshot.fields.keys().filter(|key| key.contains(REDACTED)).count() != 1
        {
            return None;
        }
        let missing = (!snapshot.cut && !is_redacted).then_some(ValueRef::UNDEFINED);
        let is_index = name.parse::<usize>().is_ok();
        Some(match snapshot.kind {
            Kind::Map if is_redacted => {
                let &&(key, value) = redacted_entries.first()?;
                (Key::Entry(key), format!("[{name}]"), seen(value))
            }
            Kind::Map => {
                let key = ValueRef::Json(self.kept(name));
                (Key::Entry(key), format!("[{name}]"), seen(snapshot.entry(key).or(missing)?))
            }
            Kind::Array if name == "length" => (
                Key::Name(name.into()),
                ".length".into(),
                seen(ValueRef::Json(self.kept(&snapshot.length?.to_string()))),
            ),
            Kind::Array if is_index => {
                (Key::Name(name.into()), format!("[{name}]"), seen(snapshot.get(name).or(missing)?))
            }
            Kind::Object | Kind::Error if !is_index || snapshot.get(name).is_some() => {
                let member = snapshot
                    .get(name)
                    .or(missing.filter(|_| snapshot.kind == Kind::Object))
                    .filter(|member| !member.is_hidden())?;
                (Key::Name(name.into()), field_step(name), seen(member))
            }
            _ => return None,
        })
    }
}
