//! The objects of SARIF 2.1.0 that we write, under the standard's names.
//!
//! Fields are in the alphabetical order of their keys. That is their order in the log, so logs of
//! different releases can be compared as text.

use std::rc::Rc;

use serde::Serialize;

use crate::{Severity, printable};

/// Declares structs that are written with keys in camel case.
macro_rules! objects {
    ($($object:item)*) => {
        $(#[derive(Serialize)] #[serde(rename_all = "camelCase")] $object)*
    };
}

objects! {
    pub struct Log<'a> {
        #[serde(rename = "$schema")]
        pub schema: &'static str,
        pub runs: [Run<'a>; 1],
        pub version: &'static str,
    }

    pub struct Run<'a> {
        pub column_kind: &'static str,
        pub invocations: [Invocation; 1],
        pub results: Vec<Result<'a>>,
        pub tool: Tool,
    }

    pub struct Invocation {
        pub execution_successful: bool,
        pub tool_execution_notifications: Vec<Notification>,
    }

    pub struct Notification {
        pub level: Level,
        pub message: Message,
    }

    pub struct Tool {
        pub driver: ToolComponent,
    }

    pub struct ToolComponent {
        pub name: &'static str,
        pub rules: Vec<ReportingDescriptor>,
        pub semantic_version: &'static str,
    }

    pub struct ReportingDescriptor {
        pub default_configuration: ReportingConfiguration,
        pub full_description: Message,
        pub help: Message,
        pub id: &'static str,
        pub short_description: Message,
    }

    pub struct ReportingConfiguration {
        pub level: Level,
    }

    #[derive(Clone, Copy)]
    pub enum Level {
        Error,
        Warning,
        Note,
    }

    /// Only [`Message::new`] makes one, so its text is always escaped.
    pub struct Message {
        text: String,
    }

    pub struct Result<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub baseline_state: Option<BaselineState>,
        pub code_flows: Vec<CodeFlow<'a>>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub fixes: Vec<Fix<'a>>,
        pub level: Level,
        pub locations: [Location<'a>; 1],
        pub message: Message,
        pub partial_fingerprints: Fingerprints<'a>,
        pub properties: Properties<'a>,
        pub related_locations: Vec<Location<'a>>,
        pub rule_id: &'static str,
        pub rule_index: usize,
        pub stacks: Vec<Stack<'a>>,
        pub suppressions: Vec<Suppression<'a>>,
    }

    pub enum BaselineState {
        New,
        Unchanged,
        Updated,
        Absent,
    }

    pub struct Fingerprints<'a> {
        #[serde(rename = "forebodeId/v1")]
        pub id: &'a str,
        pub primary_location_line_hash: String,
    }

    /// The standard leaves these keys to the tool.
    pub struct Properties<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub bug: Option<&'a str>,
        pub targets: &'a [String],
        pub variable: Option<&'a str>,
        pub verdict: Severity,
    }

    pub struct Suppression<'a> {
        pub justification: &'a str,
        pub kind: &'static str,
    }

    pub struct Stack<'a> {
        pub frames: Vec<StackFrame<'a>>,
        pub message: Message,
    }

    pub struct StackFrame<'a> {
        pub location: Location<'a>,
    }

    pub struct CodeFlow<'a> {
        pub message: Message,
        pub thread_flows: Vec<ThreadFlow<'a>>,
    }

    pub struct ThreadFlow<'a> {
        pub id: String,
        pub locations: Vec<ThreadFlowLocation<'a>>,
    }

    pub struct ThreadFlowLocation<'a> {
        pub execution_order: u64,
        pub importance: &'static str,
        pub location: Location<'a>,
    }

    pub struct Location<'a> {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub id: Option<u32>,
        pub logical_locations: [LogicalLocation<'a>; 1],
        pub message: Message,
        pub physical_location: PhysicalLocation,
    }

    pub struct LogicalLocation<'a> {
        pub fully_qualified_name: &'a str,
        pub kind: &'static str,
    }

    pub struct PhysicalLocation {
        pub artifact_location: Rc<ArtifactLocation>,
        pub region: Region,
    }

    pub struct ArtifactLocation {
        pub uri: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub uri_base_id: Option<&'static str>,
    }

    /// Lines and columns count from 1, and the end column is the first that is outside.
    pub struct Region {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub end_column: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub end_line: Option<usize>,
        pub start_column: usize,
        pub start_line: usize,
    }

    pub struct Fix<'a> {
        pub artifact_changes: Vec<ArtifactChange<'a>>,
        pub description: Message,
    }

    pub struct ArtifactChange<'a> {
        pub artifact_location: Rc<ArtifactLocation>,
        pub replacements: Vec<Replacement<'a>>,
    }

    pub struct Replacement<'a> {
        pub deleted_region: Region,
        pub inserted_content: ArtifactContent<'a>,
    }

    pub struct ArtifactContent<'a> {
        pub text: &'a str,
    }
}

impl Message {
    /// Shows `text` as it is, although in SARIF braces make a placeholder and `](` makes a link.
    pub fn new(text: &str) -> Message {
        Message { text: printable(text).replace('{', "{{").replace('}', "}}").replace("](", "] (") }
    }
}
