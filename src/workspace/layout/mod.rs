//! Test files by package, kind and place.

mod convention;
mod find;
mod in_source;
mod kind;
mod place;

pub use convention::NoVerdict;
use convention::check_applies;
pub use find::{Inventory, Selection, Selector, TestFile, inventory, test_files};
pub use kind::{Kind, is_test_code};
pub use place::{Judgement, Verdict, explain, is_support_file, judge};
