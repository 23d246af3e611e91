//! Adds the values of one chunk to a [`ValueGraph`]. It returns the same values as `values.rs`, but shares their parts.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::chunk::Chunk;
use super::values::{CYCLE, MAX_DEPTH, MAX_VARIABLE, MISSING};
use crate::facts::{Detail, Kind, Value, ValueRef};
use crate::replay::graph::{NodeId, Template, ValueGraph};

/// The path of a root value, which has no container.
const ROOT_PATH: usize = usize::MAX;

/// Caches for one chunk.
#[derive(Default)]
pub struct NodeCache {
    /// Maps the JSON of an object version to its parsed form. Many objects have equal versions.
    versions: FxHashMap<Box<str>, Rc<ObjectVersion>>,
    /// Maps `(container's path, object id, depth)` to a path, which indexes `latest_nodes`.
    ///
    /// A node depends on the path to its object, because a reference to any container on it is a cycle.
    paths: FxHashMap<(usize, u64, u32), usize>,
    latest_nodes: Vec<Option<CachedNode>>,
    /// Maps a reason to the node of the unavailable value that has it.
    unavailable: FxHashMap<&'static str, NodeId>,
}

struct CachedNode {
    node: NodeId,
    valid_times: Range<u32>,
    /// The capacity that it was truncated to, or `None` if it is complete.
    truncated_to: Option<i64>,
}

struct ObjectVersion {
    template: Template,
    members: Vec<Member>,
    is_proxy: bool,
}

#[derive(Clone, Copy)]
enum Member {
    Primitive(NodeId),
    /// With `is_summary`, none of the object's members are shown.
    Reference {
        id: u64,
        is_summary: bool,
    },
}

/// Builds the nodes of values as they were at `time`.
pub struct NodeBuilder<'a> {
    chunk: &'a Chunk,
    cache: &'a mut NodeCache,
    graph: &'a mut ValueGraph,
    time: u32,
    /// The ids of the objects whose members are being built.
    containers: Vec<u64>,
    /// The times at which all that was read for the current value has the same version.
    valid_times: Range<u32>,
    is_truncated: bool,
}

pub fn intersect(left: &Range<u32>, right: &Range<u32>) -> Range<u32> {
    left.start.max(right.start)..left.end.min(right.end)
}

impl<'a> NodeBuilder<'a> {
    pub fn new(chunk: &'a Chunk, cache: &'a mut NodeCache, graph: &'a mut ValueGraph, time: u32) -> Self {
        Self { chunk, cache, graph, time, containers: Vec::new(), valid_times: 0..u32::MAX, is_truncated: false }
    }

    /// Returns the node of `value` with `depth` levels of members, and the times at which it has that node.
    pub fn build_node(&mut self, value: ValueRef, depth: u32) -> (NodeId, Range<u32>) {
        self.valid_times = 0..u32::MAX;
        let node = match value {
            ValueRef::Object(id) => self.build_object(id, depth.min(MAX_DEPTH), ROOT_PATH, MAX_VARIABLE as i64),
            ValueRef::Json(json) => self.graph.add_json(json),
        };
        (node, self.valid_times.clone())
    }

    pub fn add_unavailable(&mut self, reason: &'static str) -> NodeId {
        *self.cache.unavailable.entry(reason).or_insert_with(|| self.graph.add_value(&Value::unavailable(reason)))
    }

    /// `capacity` is the number of JSON bytes after which no further member is added.
    fn build_object(&mut self, id: u64, depth: u32, container_path: usize, capacity: i64) -> NodeId {
        if self.containers.contains(&id) {
            return self.graph.add_json(CYCLE);
        }
        if self.containers.len() >= 4 * MAX_DEPTH as usize {
            return self.graph.add_json(MISSING);
        }
        let NodeCache { paths, latest_nodes, .. } = &mut *self.cache;
        let path = *paths.entry((container_path, id, depth)).or_insert_with(|| {
            latest_nodes.push(None);
            latest_nodes.len() - 1
        });
        let is_valid = |cached: &&CachedNode| {
            let fits = || self.graph.get_json_size(cached.node) as i64 <= capacity;
            cached.valid_times.contains(&self.time) && cached.truncated_to.map_or_else(fits, |limit| limit == capacity)
        };
        if let Some(cached) = latest_nodes[path].as_ref().filter(is_valid) {
            self.valid_times = intersect(&self.valid_times, &cached.valid_times);
            self.is_truncated |= cached.truncated_to.is_some();
            return cached.node;
        }

        let (json, version_times) = self.chunk.object(id, depth > 0, self.time);
        let outer_times = std::mem::replace(&mut self.valid_times, version_times);
        let was_truncated = std::mem::take(&mut self.is_truncated);
        let version = self.parse_version(json.unwrap_or(MISSING));
        self.containers.push(id);
        let node = self.build_version(&version, depth, path, capacity);
        self.containers.pop();
        let (valid_times, truncated_to) = (self.valid_times.clone(), self.is_truncated.then_some(capacity));
        self.valid_times = intersect(&outer_times, &valid_times);
        self.is_truncated |= was_truncated;
        self.cache.latest_nodes[path] = Some(CachedNode { node, valid_times, truncated_to });
        node
    }

    fn build_version(&mut self, version: &ObjectVersion, depth: u32, path: usize, mut capacity: i64) -> NodeId {
        let template = version.template;
        let first_entry = self.graph.get_layout(template).get_item_range().end;
        let member_depth = depth.saturating_sub(u32::from(!version.is_proxy));
        let mut nodes = Vec::with_capacity(version.members.len());
        for (index, &member) in version.members.iter().enumerate() {
            let is_entry_value = index >= first_entry && (index - first_entry) % 2 == 1;
            if capacity <= 0 && !is_entry_value {
                self.is_truncated = true;
                return self.add_truncated(template, &nodes, version.members.len());
            }
            let node = match member {
                Member::Primitive(node) => node,
                Member::Reference { id, is_summary } => {
                    self.build_object(id, if is_summary { 0 } else { member_depth }, path, capacity)
                }
            };
            let name = self.graph.get_layout(template).get_field_names().get(index);
            capacity -= (name.map_or(0, |name| name.len() + 2) + self.graph.get_json_size(node)) as i64;
            nodes.push(node);
        }
        self.graph.add_node(template, &nodes)
    }

    /// Adds a value that has only `nodes` of the `member_count` members of `template`.
    fn add_truncated(&mut self, template: Template, nodes: &[NodeId], member_count: usize) -> NodeId {
        let head = self.graph.get_head(template).cloned().unwrap_or_default();
        let length = head.length.or((head.kind == Kind::Object).then_some(member_count as u64));
        let layout = self.graph.get_layout(template).truncate(nodes.len());
        let template = self.graph.add_template(Detail { cut: true, length, ..head }, layout);
        self.graph.add_node(template, nodes)
    }

    fn parse_version(&mut self, json: &str) -> Rc<ObjectVersion> {
        if let Some(version) = self.cache.versions.get(json) {
            return version.clone();
        }
        let value = Value::from_json(json).unwrap_or_else(|_| Value::unavailable("damaged in the replay"));
        let (template, members) = self.graph.split_value(&value);
        let is_proxy = self.graph.get_head(template).is_some_and(|head| head.kind == Kind::Proxy);
        let members = members.iter().map(|member| match ValueRef::from_json(member.json()) {
            ValueRef::Object(id) => Member::Reference { id, is_summary: member.json().ends_with(",0]") },
            ValueRef::Json(json) => Member::Primitive(self.graph.add_json(json)),
        });
        let version = Rc::new(ObjectVersion { template, members: members.collect(), is_proxy });
        self.cache.versions.insert(json.into(), version.clone());
        version
    }
}
