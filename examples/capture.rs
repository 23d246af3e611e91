//! Captures one stop through the library, and prints its variables. See `docs/reference/interfaces.md`.

use std::path::Path;
use std::process::ExitCode;

use vitrace::capture::{self, Control, Request, StopRequest, Target};
use vitrace::facts::printable;
use vitrace::workspace::Workspace;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    let Ok([folder, test, stop]) = <[String; 3]>::try_from(std::env::args().skip(1).collect::<Vec<_>>()) else {
        anyhow::bail!("Usage: capture WORKSPACE TEST STOP");
    };
    let workspace = Workspace::at(Path::new(&folder))?;
    let request = Request {
        base: workspace.root().into(),
        tests: vec![test.into()],
        stops: vec![StopRequest::new(Target::At(stop))],
        ..Request::default()
    };

    // Ctrl-C ends Vitest, and keeps the facts so far.
    let control = Control::default();
    let cancel = control.cancel.clone();
    tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| cancel.cancel()) });

    let replay = capture::run(&workspace, &request, &control).await?;
    for fact in replay.facts() {
        let fact = fact?;
        println!("hit {} in {}", fact.hit, printable(fact.place.test.as_deref().unwrap_or("no test")));
        for (name, value) in &fact.variables {
            println!("  {name} = {}", printable(&value.preview(80)));
        }
    }
    Ok(ExitCode::from(replay.exit() as u8))
}
