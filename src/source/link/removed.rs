//! Tells a variable that the compiler removed from one that vitrace only cannot find.

use std::collections::HashSet;

use super::Link;
use super::names::without_suffix;

impl Link {
    /// Whether nothing in the script has the name of one of the source's bindings, or stands for its declaration or a use.
    pub fn is_removed(&self, original: usize) -> bool {
        !self.survivors.get_or_init(|| self.find_survivors()).contains(&original)
    }

    fn find_survivors(&self) -> HashSet<usize> {
        let (mut names, mut places) = (HashSet::new(), HashSet::new());
        for (index, generated) in self.outline.bindings.iter().enumerate() {
            places.extend(generated.offsets().filter_map(|at| self.original_of_own(at)));
            if self.declared_from(index).is_none() {
                names.extend([generated.name.as_str(), without_suffix(&generated.name)]);
                let members = generated.references.iter().filter_map(|reference| reference.member.as_deref());
                names.extend(members.filter(|_| !self.names.contains(&generated.name)));
            }
        }
        let survives = |&index: &usize| {
            let binding = &self.source.outline.bindings[index];
            let statement = self.source.outline.statement_at(binding.span.start).filter(|_| !binding.is_import());
            if statement.is_some_and(|one| {
                self.counterparts.contains_key(&one) && self.source.outline.statements[one].function == binding.function
            }) {
                return true;
            }
            self.amendments.declared.get(&index).is_some_and(|all| !all.is_empty())
                || names.contains(binding.name.as_str())
                || binding.offsets().any(|at| places.contains(&at))
        };
        (0..self.source.outline.bindings.len()).filter(survives).collect()
    }
}
