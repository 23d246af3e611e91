//! All integration tests, as one program, so that it is linked once.

mod bundles;
mod caches;
mod cases;
mod cdp_subset;
mod check_maps;
mod compilers;
mod dap_client;
mod diff;
mod differential;
mod editor;
mod engine_choice;
mod eval;
mod explain;
#[cfg(unix)]
mod faults;
mod help;
#[cfg(unix)]
mod install;
mod kinds;
mod layers;
mod layout;
mod leaks;
mod lookup;
mod manual;
mod mcp;
mod mutation;
mod other_systems;
mod parallel;
mod reading;
mod recorder;
mod redaction;
#[cfg(unix)]
mod refusals;
#[cfg(unix)]
mod regressions;
mod replay_format;
mod roots;
mod runtimes;
mod scripts;
mod show;
mod source_map_spec;
mod spike;
mod status;
mod stops;
mod stops_without_location;
mod suite;
mod support;
mod test_line;
mod throws;
mod timeline;
mod traffic_log;
mod values;
mod verdicts;
mod via_dap;
mod viewer;
mod vscode;
mod why;
#[cfg(windows)]
mod windows;
