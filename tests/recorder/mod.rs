//! `vitrace record`: what a recording holds, and that no test can tell that it is being recorded.

#[cfg(unix)]
mod cache;
mod contents;
mod endings;
mod reach;
mod recorded;
mod secrets;
mod units;
mod unseen;
mod versions;
