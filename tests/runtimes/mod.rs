//! Where tests run and what starts them: each version of Vitest, browsers, workerd, and tools such as `ng test`.

mod browsers;
mod in_source;
mod tools;
mod versions;
mod waits;
mod workers;
