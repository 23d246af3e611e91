//! What is shipped. `scripts/test-installs` also checks the two Cargo installs, which are too slow for here.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::mpsc;

use crate::support::{Ran, Sandbox, assert_includes, copy_tree, node, project_path};
use regex::Regex;
use serde_json::json;
use vitrace::process::RealPath;

#[test]
fn the_npm_tarballs_install_and_capture() {
    let sandbox = Sandbox::empty();
    let mut command = sandbox.program(project_path("scripts/test-installs"));
    let ran = Ran::of(command.arg("npm").env("VITRACE_BINARY", crate::support::binary())).exits(0);
    assert_eq!(ran.stdout, "ok   npm\n");
}

#[test]
fn each_platform_gets_a_package_that_the_main_one_names() {
    let sandbox = Sandbox::empty();
    sandbox.write("some binary", "");
    let pack = |arguments: &[&str]| Ran::of(sandbox.program(project_path("scripts/pack-npm")).args(arguments));
    let packed = pack(&["out", "darwin-arm64=some binary", "linux-x64=some binary"]).exits(0);
    let manifest = |tarball| Ran::of(sandbox.program("tar").args(["-xzOf", tarball, "package/package.json"])).json();
    let version = env!("CARGO_PKG_VERSION");
    let expected = json!([
        { "version": version, "platformPackages": ["vitrace-darwin-arm64", "vitrace-linux-x64"] },
        { "name": "vitrace-darwin-arm64", "version": version, "os": ["darwin"], "cpu": ["arm64"] },
        { "name": "vitrace-linux-x64", "version": version, "os": ["linux"], "cpu": ["x64"] },
    ]);
    assert_includes(&packed.stdout.lines().map(manifest).collect(), &expected);
    assert!(pack(&["out", "aix-x64=some binary"]).exits(2).stderr.contains("PLATFORM is"));
}

/// Starts a registry on a loopback port that answers 404. Returns its URL and the request lines that it receives.
fn start_mock_registry() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let (sender, request_lines) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.into_iter().next().unwrap_or_default());
            let _ = stream.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    (url, request_lines)
}

#[test]
fn a_multi_platform_pack_installs_without_a_registry_request() {
    let sandbox = Sandbox::empty();
    let (registry_url, request_lines) = start_mock_registry();
    let run_script = |script: &str| {
        let mut command = sandbox.program("sh");
        command.env("npm_config_registry", &registry_url).env("npm_config_cache", sandbox.path("npm-cache"));
        command.env("npm_config_noproxy", "127.0.0.1").env("npm_config_offline", "false");
        command
            .env("npm_config_allow_git", "none")
            .env("npm_config_audit", "false")
            .env("npm_config_update_notifier", "false");
        Ran::of(command.env("PACK_NPM", project_path("scripts/pack-npm")).args(["-ec", script]))
    };
    sandbox.write("binary", "#!/bin/sh\necho binary started\n");
    run_script(r#""$PACK_NPM" dist linux-x64=binary linux-arm64=binary darwin-x64=binary darwin-arm64=binary"#)
        .exits(0);

    let version = env!("CARGO_PKG_VERSION");
    let own_platform = format!("./dist/vitrace-$(node -p 'process.platform + \"-\" + process.arch')-{version}.tgz");
    for install in [
        format!("npm install --save-dev ./dist/vitrace-{version}.tgz {own_platform}"),
        format!(
            "npm install --save-dev ./dist/vitrace-{version}.tgz; npm install --save-optional ./dist/vitrace-*-*.tgz"
        ),
    ] {
        sandbox.write("package.json", "{}");
        let script = format!("rm -rf node_modules package-lock.json; {install}; npm ci; node_modules/.bin/vitrace");
        run_script(&script).exits(0).assert_contains("binary started");
        assert_eq!(Vec::from_iter(request_lines.try_iter()), [""; 0], "{install}");
    }

    // Control: npm does send its requests to the mock.
    run_script("npm view vitrace").exits(1);
    assert_eq!(request_lines.try_recv().unwrap(), "GET /vitrace HTTP/1.1");
}

/// The launcher, with no platform package beside it.
fn launcher(sandbox: &Sandbox) -> Command {
    copy_tree(&project_path("npm"), &sandbox.path("node_modules/vitrace"), false);
    let manifest = json!({ "type": "module", "platformPackages": ["vitrace-other-cpu"] });
    sandbox.write("node_modules/vitrace/package.json", manifest.to_string());
    let mut command = sandbox.program(node());
    command.arg("node_modules/vitrace/vitrace.js");
    command
}

#[test]
fn the_launcher_explains_a_binary_that_cannot_run_and_dies_as_one_does() {
    let sandbox = Sandbox::empty();
    let mut launcher = launcher(&sandbox);
    assert!(Ran::of(&mut launcher).exits(2).stderr.contains("for this machine, only vitrace-other-cpu"));

    let platform = Ran::of(sandbox.program(node()).args(["-p", "process.platform + '-' + process.arch"])).stdout;
    let binary = format!("node_modules/vitrace-{}/vitrace", platform.trim());
    sandbox.write(&binary, "#!/bin/sh\nkill -s TERM $$\n");
    assert!(Ran::of(&mut launcher).exits(2).stderr.contains("Cannot start"));

    fs::set_permissions(sandbox.path(&binary), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(launcher.status().unwrap().signal(), Some(nix::sys::signal::SIGTERM as i32));
}

#[test]
fn the_crate_holds_every_embedded_file() {
    let manifest = fs::read_to_string(project_path("Cargo.toml")).unwrap();
    let include = manifest.lines().find(|line| line.starts_with("include = ")).unwrap();
    let included: Vec<_> = include.split('"').filter_map(|entry| entry.strip_prefix('/')).map(project_path).collect();
    let embeds = Regex::new(r#"include_(?:str|bytes)!\("([^"]+)"\)"#).unwrap();
    let mut checked = 0;
    for source in ignore::Walk::new(project_path("src")).map(|entry| entry.unwrap().into_path()) {
        for embed in embeds.captures_iter(&fs::read_to_string(&source).unwrap_or_default()) {
            let file = source.with_file_name(&embed[1]).real_path().unwrap();
            let is_included = included.iter().flat_map(|path| path.real_path()).any(|path| file.starts_with(path));
            assert!(is_included, "add {} to `include` in Cargo.toml", file.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}
