//! What compilers make of a source. `maps` and `names` read saved output and start no process; the rest run real tools.

mod bundles;
mod fixture;
mod maps;
mod names;
mod stacks;
