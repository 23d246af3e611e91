//! A plan, for people.

use std::io::Write;

use crate::facts::{EnvironmentKind, Plan, RootClaim, RootReason, printable};

pub fn plan(out: &mut dyn Write, plan: &Plan) -> anyhow::Result<()> {
    let list = |items: &[String]| if items.iter().all(String::is_empty) { "none".into() } else { items.join(", ") };
    let config = match plan.vitest_config_files.as_slice() {
        [used, unused @ ..] if !unused.is_empty() => format!("{used} (which Vitest prefers to {})", list(unused)),
        one_or_none => list(one_or_none),
    };
    let rows = [
        ("Test", list(&plan.files)),
        ("Vitest root", format!("{} ({})", plan.vitest_root, reason(plan.vitest_root_reason))),
        ("Root claim", claim(plan.root_claim).into()),
        ("Config", config),
        ("Passed over", list(&plan.skipped_config_files)),
        ("Vitest", format!("{} at {}", plan.vitest_version, plan.vitest_path)),
        ("Projects", list(&plan.projects)),
        (
            "Script",
            plan.script
                .as_ref()
                .zip(plan.script_file.as_ref())
                .map_or("none".into(), |(name, file)| format!("{name} in {file}")),
        ),
        ("Environment", environment(plan)),
    ];
    for (label, text) in rows {
        writeln!(out, "{label:<12} {}", printable(&text))?;
    }
    writeln!(out, "\nTo run it by hand from the workspace:")?;
    Ok(writeln!(out, "  {}", printable(&plan.command))?)
}

fn environment(plan: &Plan) -> String {
    match plan.environment {
        EnvironmentKind::Inherited if plan.script_env.is_empty() => "yours".into(),
        EnvironmentKind::Inherited => format!("yours, and from the script {}", plan.script_env.join(" ")),
        _ => plan.env.join(" "),
    }
}

fn reason(reason: RootReason) -> &'static str {
    match reason {
        RootReason::NoConfig => "no-config: there is no config from the test up to the workspace",
        RootReason::RootConfig => "root-config: the nearest config is the workspace's",
        RootReason::RootClaim => "root-claim: the workspace's config runs this test",
        RootReason::NearestConfig => "nearest-config: this folder holds the config nearest to the test",
        RootReason::RootFallback => "root-fallback: the nearest config fails or does not select the test",
        RootReason::GivenConfig => "given-config: the folder of --config, or of its package",
        RootReason::PackageScript => "package-script: the package's script runs Vitest in this folder",
    }
}

fn claim(claim: RootClaim) -> &'static str {
    match claim {
        RootClaim::NotApplicable => "not-applicable: the workspace's Vitest was not asked",
        RootClaim::SelectedOnce => "selected-once: the workspace's config selects the test in one project",
        RootClaim::NotSelected => "not-selected: the workspace's config does not select the test",
        RootClaim::SeveralProjects => "several-projects: the workspace's config selects the test more than once",
        RootClaim::ListingFailed => "listing-failed: the workspace's Vitest did not list its tests",
    }
}
