//! Bytes as a chunk's record holds them: compressed with zlib, in base64.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

const MAX_BYTES: usize = 256 << 20;
const LEVEL: u32 = 2;

pub fn compress(bytes: &[u8]) -> std::io::Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(LEVEL));
    encoder.write_all(bytes)?;
    Ok(BASE64_STANDARD.encode(encoder.finish()?))
}

pub fn decompress(compressed: &str) -> Option<Vec<u8>> {
    let compressed = BASE64_STANDARD.decode(compressed).ok()?;
    let mut bytes = Vec::with_capacity(MAX_BYTES.min(8 * compressed.len()));
    ZlibDecoder::new(&compressed[..]).take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() <= MAX_BYTES).then_some(bytes)
}
