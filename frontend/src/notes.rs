//! Lines of text in a module's metadata, which the bitcode that is saved with evidence keeps.

use inkwell::module::Module;

use crate::Error;

pub(crate) fn record(module: &Module<'_>, name: &str, lines: &[String]) -> Result<(), Error> {
    let context = module.get_context();
    lines.iter().try_for_each(|line| {
        let node = context.metadata_node(&[context.metadata_string(line).into()]);
        let added = module.add_global_metadata(name, &node);
        added.map_err(|cause| Error::Unsupported(cause.to_string()))
    })
}

pub(crate) fn recorded_in(module: &Module<'_>, name: &str) -> Vec<String> {
    let nodes = module.get_global_metadata(name).into_iter();
    let values = nodes.flat_map(|node| node.get_node_values().unwrap_or_default());
    let strings = values.filter(|value| value.is_metadata_value()).filter_map(|value| {
        Some(String::from_utf8_lossy(value.into_metadata_value().get_string_value()?).into_owned())
    });
    strings.collect()
}
