//! The decisions that pick a Vitest root, given what each Vitest says.

use crate::facts::{RootClaim, RootReason};

/// `selections` counts the workspace's projects that select the test, and is `None` if its listing failed.
pub(super) fn root_claim(selections: Option<usize>) -> RootClaim {
    match selections {
        None => RootClaim::ListingFailed,
        Some(0) => RootClaim::NotSelected,
        Some(1) => RootClaim::SelectedOnce,
        Some(_) => RootClaim::SeveralProjects,
    }
}

/// Why the root is what it is, for a test whose walk stopped below the workspace.
/// `package_fails` says whether the config there fails to load or to select the test.
pub(super) fn root_reason(claim: RootClaim, package_fails: impl FnOnce() -> bool) -> RootReason {
    match claim {
        RootClaim::SelectedOnce => RootReason::RootClaim,
        RootClaim::SeveralProjects if package_fails() => RootReason::RootFallback,
        _ => RootReason::NearestConfig,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_workspace_wins_by_one_selection_or_as_the_fallback() {
        let reason = |selections, package_selects: bool| root_reason(root_claim(selections), || !package_selects);
        assert_eq!(reason(Some(1), true), RootReason::RootClaim);
        assert_eq!(reason(Some(2), true), RootReason::NearestConfig);
        assert_eq!(reason(Some(2), false), RootReason::RootFallback);
        assert_eq!(reason(Some(0), false), RootReason::NearestConfig);
        assert_eq!(reason(None, false), RootReason::NearestConfig);
    }
}
