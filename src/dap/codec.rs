//! Frames: a `Content-Length` header, a blank line, and that many bytes of JSON.

use std::io;

use bytes::{Buf, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

use super::Message;
use crate::transport::json::{self, LoneSurrogate};

const HEADER_END: &[u8] = b"\r\n\r\n";

#[derive(Clone, Copy, Debug, Default)]
pub struct Codec;

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("a header is longer than {} bytes", Codec::MAX_HEADER_BYTES)]
    HeaderTooLong,
    #[error("a header has no valid Content-Length")]
    NoLength,
    #[error("a message of {0} bytes is over the limit of {limit}", limit = Codec::MAX_BODY_BYTES)]
    TooLarge(usize),
    #[error("a frame holds no DAP message: {0}")]
    NotAMessage(#[from] serde_json::Error),
    #[error("the input ends inside a message")]
    CutShort,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Codec {
    pub const MAX_HEADER_BYTES: usize = 1024;
    pub const MAX_BODY_BYTES: usize = 64 << 20;
}

impl Decoder for Codec {
    type Item = Message;
    type Error = FrameError;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Message>, FrameError> {
        let start = &input[..input.len().min(Self::MAX_HEADER_BYTES)];
        let Some(header_length) = memchr::memmem::find(start, HEADER_END) else {
            return if start.len() < Self::MAX_HEADER_BYTES { Ok(None) } else { Err(FrameError::HeaderTooLong) };
        };
        let length = content_length(&start[..header_length]).ok_or(FrameError::NoLength)?;
        if length > Self::MAX_BODY_BYTES {
            return Err(FrameError::TooLarge(length));
        }
        let body_start = header_length + HEADER_END.len();
        if input.len() < body_start + length {
            return Ok(None);
        }
        input.advance(body_start);
        let body = input.split_to(length);
        Ok(Some(json::parse(&body, LoneSurrogate::SpellOut)?))
    }

    fn decode_eof(&mut self, input: &mut BytesMut) -> Result<Option<Message>, FrameError> {
        match self.decode(input)? {
            None if !input.trim_ascii().is_empty() => Err(FrameError::CutShort),
            message => Ok(message),
        }
    }
}

impl Encoder<Message> for Codec {
    type Error = FrameError;

    fn encode(&mut self, message: Message, output: &mut BytesMut) -> Result<(), FrameError> {
        let body = serde_json::to_vec(&message)?;
        output.extend_from_slice(format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes());
        output.extend_from_slice(&body);
        Ok(())
    }
}

fn content_length(header: &[u8]) -> Option<usize> {
    let mut fields = str::from_utf8(header).ok()?.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(name, _)| name.eq_ignore_ascii_case("content-length"))?.1.trim().parse().ok()
}
