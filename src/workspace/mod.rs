//! The workspace on disk: its root, the walk to a config, the Vitest lookup and test layout.
//! It knows nothing of debuggers.

mod cache;
mod config;
#[doc(hidden)]
pub mod dotenv;
mod env_files;
mod fingerprint_key;
pub mod layout;
mod node;
mod package;
mod paths;
mod revision;
pub(crate) mod search;
mod vitest_package;

pub(crate) use cache::{CacheKey, DiskCache};
pub use config::{ConfigFiles, Walk};
pub(crate) use env_files::EnvFiles;
pub(crate) use fingerprint_key::fingerprint_key;
pub use node::Node;
pub use package::Package;
pub use paths::Workspace;
pub(crate) use paths::real_place;
pub use revision::Revision;
pub use vitest_package::VitestPackage;
