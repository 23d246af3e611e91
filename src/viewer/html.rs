//! The page around the data: markup, style, script and the policy that lets nothing else load or run.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use memchr::memmem;
use sha2::{Digest, Sha256};

const GENERATOR: &str = r#"<meta name="generator" content="vitrace view">"#;
const BODY: &str = include_str!("page/body.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = include_str!("../../bundles/viewer.js");

pub fn is_page(start: &[u8]) -> bool {
    memmem::find(start, GENERATOR.as_bytes()).is_some()
}

pub fn write_start(out: &mut impl Write) -> io::Result<()> {
    let hash = |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        hash(SCRIPT),
        hash(STYLE),
    );
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
{GENERATOR}
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>vitrace</title>
<style>{STYLE}</style>
{BODY}"#
    )
}

pub fn write_end(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, r#"<script type="module">{SCRIPT}</script>"#)
}
