//! What is particular to one compiler. A script that none of them recognises is read by its source map alone.

mod astro;
mod auto_imports;
mod interface;
mod react;
mod reading;
mod solid;
mod svelte;
mod vue;

use self::interface::Compiler;
use super::Link;

/// Several may have had a hand in one script.
const COMPILERS: [&dyn Compiler; 6] =
    [&astro::Astro, &react::React, &solid::Solid, &svelte::Svelte, &vue::Vue, &auto_imports::AutoImports];

impl Link {
    pub(super) fn refine_for_compilers(&mut self) {
        for compiler in COMPILERS {
            if self.has_map && compiler.recognises(self) {
                compiler.refine_mappings(self);
            }
        }
    }

    pub(super) fn amend_for_compilers(&mut self) {
        let mut amendments = std::mem::take(&mut self.amendments);
        for compiler in COMPILERS {
            if self.has_map && compiler.recognises(self) {
                compiler.pair_statements(self);
                compiler.amend(self, &mut amendments);
            }
        }
        self.amendments = amendments;
    }
}
