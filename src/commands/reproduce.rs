//! `forebode reproduce`

use std::path::{Path, PathBuf};

use forebode_native::reproducer::{self, Expected, LEFT_THE_TRACE};

use super::status;

#[derive(clap::Args)]
pub struct Reproduce {
    /// A trace, as a report names it
    evidence: PathBuf,
    /// The executable to write
    #[arg(short, long, value_name = "EXE")]
    output: PathBuf,
}

impl Reproduce {
    pub fn run(self) -> anyhow::Result<u8> {
        let (trace, subject) = crate::loader::load_trace(&self.evidence)?;
        let inputs = [trace.find_bitcode(&self.evidence)?, self.evidence];
        refuse_to_overwrite(&self.output, &inputs)?;
        let bar = crate::analysis::spinner("building");
        let ending = match reproducer::build(&trace, &subject, &self.output)? {
            Expected::Exit { status, .. } => format!("exit status {status}"),
            Expected::Failure(kind) => format!("a failure ({kind})"),
            Expected::Cut => format!("exit status {LEFT_THE_TRACE}, where the trace is cut off"),
        };
        bar.finish_and_clear();
        crate::messages::tell(&format!(
            "`{}` takes no arguments, and should end with {ending}.\n\
             It runs the program's code on this machine, so start it in a scratch folder.\n",
            self.output.display()
        ));
        Ok(status::CLEAN)
    }
}

pub fn refuse_to_overwrite(output: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let Ok(real) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.iter().any(|input| input.canonicalize().is_ok_and(|own| own == real));
    anyhow::ensure!(!is_input, "`{}` is an input, and would be lost", output.display());
    anyhow::ensure!(real.is_file(), "`{}` exists, and is not a file", output.display());
    Ok(())
}
