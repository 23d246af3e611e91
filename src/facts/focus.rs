//! Shortens a value by what does not matter, so that its preview keeps what does.

use super::{Detail, Kind, Value};

impl Value {
    /// As [`Self::preview`]. If that is cut, inner objects are closed first, and then the fields go that lead to none of `keys`.
    pub fn preview_around(&self, width: usize, keys: &[&str]) -> String {
        let fits = |value: &Value| Some(value.preview(width + 1)).filter(|preview| preview.chars().count() <= width);
        let leads = |keys: &[&str]| keys.iter().any(|key| has_key(self, key));
        // Fewer and fewer of the keys count, down to the one that matters most.
        let choices =
            (1..=keys.len()).rev().filter(|&count| count <= 3 || count == keys.len()).map(|count| &keys[..count]);
        let narrowed = choices.filter(|keys| leads(keys)).map(|keys| self.narrowed(keys, 0, true));
        let mut shortest = self.clone();
        let shallower = [2, 1].into_iter().map(|levels| self.narrowed(keys, levels, false));
        for value in [self.clone()].into_iter().chain(shallower).chain(narrowed) {
            if let Some(preview) = fits(&value) {
                return preview;
            }
            shortest = value;
        }
        shortest.preview(width)
    }

    /// Keeps `levels` levels of members, and all on the way to a key. With `is_alone`, nothing beside that way.
    fn narrowed(&self, keys: &[&str], levels: usize, is_alone: bool) -> Self {
        let Some(mut detail) = self.detail().filter(|detail| detail.kind != Kind::String) else { return self.clone() };
        let leads = |member: &Value| keys.iter().any(|key| has_key(member, key));
        let is_transparent = matches!(detail.kind, Kind::Proxy | Kind::Promise);
        let is_open = is_transparent || levels > 0 || (!is_alone && leads(self));
        let keep = |name: &str, member: &mut Value, is_needed: bool| {
            let is_named = keys.contains(&name);
            if !(is_open || is_named || is_needed || leads(member)) {
                return false;
            }
            let inner = if is_transparent { levels } else { levels.saturating_sub(1).max(is_named.into()) };
            *member = member.narrowed(keys, if is_alone && leads(member) { 0 } else { inner }, is_alone);
            true
        };
        let count = |Detail { fields, items, entries, .. }: &Detail| {
            fields.iter().flatten().count() + items.iter().flatten().count() + entries.iter().flatten().count()
        };
        let before = count(&detail);
        detail.fields.iter_mut().for_each(|fields| fields.retain(|name, member| keep(name, member, false)));
        // Leaving out some items would move the others.
        let has_way =
            detail.items.iter().flatten().chain(detail.entries.iter().flatten().map(|(_, entry)| entry)).any(leads);
        detail.items.iter_mut().for_each(|items| items.retain_mut(|item| keep("", item, has_way)));
        detail.entries.iter_mut().for_each(|entries| entries.retain_mut(|(_, entry)| keep("", entry, false)));
        detail.cut |= count(&detail) < before;
        detail.into()
    }
}

fn has_key(value: &Value, key: &str) -> bool {
    let has_it = || value.members().iter().any(|member| member.name == key || has_key(&member.value, key));
    value.json().contains(&format!("\"{key}\":")) && has_it()
}
