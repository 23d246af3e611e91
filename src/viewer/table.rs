//! Numbered rows of JSON, packed in blocks. `page/tables.js` reads them, and parses only the rows that it needs.

use std::io::{self, Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::bufread::ZlibEncoder;
use serde::Serialize;

/// Small enough to find its rows within a frame, and large enough to keep the elements few.
const BLOCK_BYTES: usize = 256 << 10;
const DEFLATE_LEVEL: u32 = 6;

pub struct Table {
    name: &'static str,
    rows: u32,
    /// The rows that are not packed yet, each on a line.
    open: Vec<u8>,
    /// Each with the number of rows up to its end.
    blocks: Vec<(u32, Vec<u8>)>,
}

impl Table {
    pub fn new(name: &'static str) -> Self {
        Self { name, rows: 0, open: Vec::new(), blocks: Vec::new() }
    }

    pub fn of(name: &'static str, rows: impl IntoIterator<Item: Serialize>) -> io::Result<Self> {
        let mut table = Self::new(name);
        rows.into_iter().try_for_each(|row| table.push(&row))?;
        Ok(table)
    }

    pub fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.open, row)?;
        self.open.push(b'\n');
        self.rows += 1;
        if self.open.len() >= BLOCK_BYTES {
            self.pack();
        }
        Ok(())
    }

    /// Base64 has no `<`, so no recorded text can end an element.
    pub fn write(mut self, out: &mut impl Write) -> io::Result<()> {
        if !self.open.is_empty() {
            self.pack();
        }
        self.blocks.iter().try_for_each(|(end, block)| {
            let (name, text) = (self.name, BASE64_STANDARD.encode(block));
            writeln!(out, r#"<script type="text/plain" class="table-{name}" data-end="{end}">{text}</script>"#)
        })
    }

    fn pack(&mut self) {
        let mut packed = Vec::new();
        let mut encoder = ZlibEncoder::new(&self.open[..], Compression::new(DEFLATE_LEVEL));
        encoder.read_to_end(&mut packed).expect("reading from memory does not fail");
        self.blocks.push((self.rows, packed));
        self.open.clear();
    }
}
