//! `relay URL` serves one connection to that URL's host and port with no delayed ACKs, which Node cannot turn off.
//! It prints the URL to use instead.

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let target = std::env::args().nth(1).ok_or_else(|| anyhow::anyhow!("usage: relay URL"))?;
    let (url, relaying) = vitrace::dap::relay(&target).await?;
    println!("{url}");
    Ok(relaying.await??)
}
