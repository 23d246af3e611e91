//! Saved recordings, and the chunks in them.

use std::io::{Read, Seek, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::{ZlibDecoder, ZlibEncoder};
use vitrace::facts::{ChunkHeader, convert_text_log};
use vitrace::replay::{Record, Writer};

use super::project_path;

/// Returns the text of `tests/fixtures/NAME.jsonl`.
pub fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(project_path(&format!("tests/fixtures/{name}.jsonl"))).unwrap()
}

/// Decodes the `log` or `index` of a chunk. Returns no bytes if `field` is corrupt.
pub fn decompress_field(field: &str) -> Vec<u8> {
    let mut decoder = ZlibDecoder::new(Vec::new());
    let compressed = BASE64_STANDARD.decode(field).unwrap_or_default();
    decoder.write_all(&compressed).and_then(|()| decoder.finish()).unwrap_or_default()
}

pub fn compress_field(bytes: &[u8]) -> String {
    let mut encoder = ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    BASE64_STANDARD.encode(encoder.finish().unwrap())
}

/// Rewrites the format 2 recording `text` in format 3. With `merges_chunks`, each worker gets a single chunk.
pub fn upgrade_recording(text: &str, merges_chunks: bool) -> String {
    let mut file = tempfile::tempfile().unwrap();
    let mut writer = Writer::for_recording(file.try_clone().unwrap(), None).unwrap();
    let mut chunks = Vec::<(ChunkHeader, Vec<u8>)>::new();
    for line in text.lines() {
        match serde_json::from_str(line).unwrap() {
            Record::VitraceReplay(_) | Record::Recording {} | Record::End { .. } => {}
            Record::Function { id, function } => writer.function(id, function).unwrap(),
            Record::Chunk { header, log, .. } => {
                let events = convert_text_log(str::from_utf8(&decompress_field(&log)).unwrap()).unwrap();
                match chunks.iter_mut().find(|(earlier, _)| merges_chunks && earlier.worker == header.worker) {
                    Some((merged, merged_events)) => {
                        *merged = ChunkHeader { steps_before: 0, kept: merged.kept + header.kept, ..header };
                        merged_events.extend(events);
                    }
                    None => chunks.push((header, events)),
                }
            }
            record => writer.record(&record).unwrap(),
        }
    }
    chunks.into_iter().for_each(|(header, events)| writer.chunk(header, events).unwrap());
    writer.seal(true).unwrap();
    let mut upgraded = String::new();
    file.rewind().and_then(|()| file.read_to_string(&mut upgraded)).unwrap();
    upgraded
}
