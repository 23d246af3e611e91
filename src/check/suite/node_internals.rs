//! The fields in which Node keeps its own state. They change between its releases, so no saved manifest expects them.

use crate::facts::Detail;

/// Node's classes whose fields are all internal. Its `fetch` may put `_` before a name.
const CLASSES: &str = "AbortController AbortSignal AsyncLocalStorage AsyncResource Blob BroadcastChannel ChildProcess \
    Cipheriv ClientRequest CryptoKey CustomEvent Decipheriv Dirent Duplex Event EventEmitter EventTarget File \
    FileHandle FormData Hash Headers Hmac Immediate IncomingMessage MessageEvent MessagePort PassThrough \
    PrivateKeyObject PublicKeyObject ReadStream Readable ReadableStream ReadableStreamDefaultController \
    ReadableStreamDefaultReader Request Response SecretKeyObject Server ServerResponse Socket TLSSocket TextDecoder \
    TextEncoder Timeout Transform TransformStream URL URLSearchParams WebSocket Worker Writable WritableStream \
    WritableStreamDefaultWriter WriteStream";

/// For a subclass of one of Node's: a field that shows its base class, and the fields that it gets from that.
const INHERITED: [(&str, &str); 5] = [
    ("[Symbol(kCapture)]", "_events _eventsCount _maxListeners _readableState _writableState"),
    ("[Symbol(kIsBeingDispatched)]", "#cancelable #bubbles #composed #defaultPrevented #propagationStopped #isTrusted"),
    ("#searchParams", "#context #searchParams #searchParamsModified #serialized"),
    ("#headersList", "#guard #headersList"),
    ("#headers", "#headers #state #signal #dispatcher"),
];

/// A field that shows one of Node's modules whose constants differ between systems: `path`, `os`, `fs` and `process`.
const MODULES: [&str; 4] = ["toNamespacedPath", "availableParallelism", "readFileSync", "execArgv"];

/// A user's class may share a name with one of Node's, so a field with an ordinary name is never internal.
/// One with a symbol for its key always is: that is how Node and DOM libraries hide theirs.
pub fn is_internal(object: &Detail, field: &str) -> bool {
    let lists = |names: &str, name: &str| names.split(' ').any(|listed| listed == name);
    let is_nodes = object.class.as_ref().is_some_and(|class| lists(CLASSES, class.trim_start_matches('_')));
    let has = |sign: &str| object.fields.as_ref().is_some_and(|fields| fields.contains_key(sign));
    field.starts_with("[Symbol(")
        || MODULES.into_iter().any(has)
        || is_nodes && field.starts_with(['#', '_'])
        || INHERITED.iter().any(|(sign, inherited)| has(sign) && lists(inherited, field))
}
