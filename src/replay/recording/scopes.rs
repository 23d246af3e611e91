//! Caches which variables of a function are in scope at an offset.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::facts::FunctionPart;

/// The result of [`FunctionPart::visible`].
pub struct Scope {
    /// Ascending indexes into [`FunctionPart::variables`].
    pub indexes: Vec<usize>,
    pub names: Rc<[Arc<str>]>,
}

/// The functions that it is used with must outlive it, since it identifies them by address.
#[derive(Default)]
pub struct ScopeCache {
    functions: FxHashMap<*const FunctionPart, FunctionScopes>,
}

struct FunctionScopes {
    /// The sorted offsets at which the scope of a variable starts or ends.
    boundaries: Vec<u32>,
    /// One for each range between boundaries.
    scopes: Vec<Option<Rc<Scope>>>,
}

impl ScopeCache {
    /// Offsets at which the same variables are in scope mostly return the same `Rc`.
    pub fn get_scope(&mut self, function: &FunctionPart, offset: u32) -> Rc<Scope> {
        let FunctionScopes { boundaries, scopes } = self.functions.entry(function).or_insert_with(|| {
            let mut boundaries = Vec::from_iter(function.variables.iter().flat_map(|it| [it.scope.0, it.scope.1]));
            boundaries.sort_unstable();
            boundaries.dedup();
            FunctionScopes { scopes: vec![None; boundaries.len() + 1], boundaries }
        });
        let scope = scopes[boundaries.partition_point(|&boundary| boundary <= offset)].get_or_insert_with(|| {
            let visible = function.visible(offset).filter_map(|variable| function.variables.element_offset(variable));
            let indexes: Vec<_> = visible.collect();
            Rc::new(Scope {
                names: indexes.iter().map(|&index| function.variables[index].name.clone()).collect(),
                indexes,
            })
        });
        scope.clone()
    }
}
