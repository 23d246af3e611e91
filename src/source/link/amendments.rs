//! What is known of a script's names beyond its source map, as plain data.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use oxc_span::Span;
use serde::Serialize;

#[derive(Default)]
pub struct Amendments {
    /// For some of the source's bindings, all the ways to read them, the best first.
    pub declared: HashMap<usize, Vec<Holding>>,
    /// The names that the source uses and does not declare in its code. The first that can be seen hides a top-level one.
    pub added: Vec<AddedName>,
    /// Where any other name is looked up, as a member.
    pub any_name: Vec<Holding>,
    /// The imported modules through which a watch can read state without subscribing to it.
    pub frameworks: Vec<(usize, Framework)>,
    /// The source's offsets of calls that the compiler turns into something with another value.
    pub macros: HashSet<u32>,
    /// For a statement of the source that the compiler took apart, the script's statement that runs first.
    pub starts: HashMap<usize, usize>,
    /// The script's calls that stand for an assignment.
    pub writes: HashMap<Span, Write>,
}

#[derive(Clone, Copy)]
pub struct Write {
    /// In the source.
    pub target: Span,
    /// What must be added to the call's result to get the value that was written.
    pub step: i8,
}

pub struct AddedName {
    pub name: String,
    /// The best first.
    pub holdings: Vec<Holding>,
    /// It is among the variables of every place in the markup that sees it.
    pub is_of_markup: bool,
}

/// One way to get a variable's value from the script.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holding {
    /// The script's binding.
    pub binding: usize,
    pub member: Option<String>,
    pub view: Option<View>,
    /// The script's functions in which this way is right, if not in all that see the binding.
    pub only_in: Option<Arc<[usize]>>,
    /// For a variable that the compiler moved: the script's offset from which it has the source's value.
    pub moved_to: Option<u32>,
}

impl Holding {
    pub fn of(binding: usize) -> Self {
        Self { binding, ..Self::default() }
    }

    pub fn member(binding: usize, member: &str) -> Self {
        Self { member: Some(member.into()), ..Self::of(binding) }
    }

    pub fn through(self, view: View) -> Self {
        Self { view: Some(view), ..self }
    }
}

/// How a value is taken out of what a framework keeps it in. `probe/views.js` has a function for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum View {
    SvelteSignal,
    SvelteAccessor,
    SvelteProp,
    SvelteStore,
    VueName,
    VueProp,
    VueMember,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Framework {
    Solid,
    Svelte,
    Vue,
}
