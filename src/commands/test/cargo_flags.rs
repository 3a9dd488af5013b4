//! Cargo's own flags for choosing packages, targets and features.

use std::path::PathBuf;

use anyhow::Context;
use forebode_projects::cargo;

#[derive(clap::Args)]
#[command(next_help_heading = "Cargo")]
pub struct CargoFlags {
    /// The Cargo.toml of the package or workspace
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// Only this package
    #[arg(long, short, value_name = "SPEC")]
    package: Vec<String>,
    /// All packages of the workspace
    #[arg(long, alias = "all")]
    workspace: bool,
    /// But not this package
    #[arg(long, value_name = "SPEC")]
    exclude: Vec<String>,
    /// Only the library's unit tests
    #[arg(long)]
    lib: bool,
    /// Only this program's unit tests
    #[arg(long, value_name = "NAME")]
    bin: Vec<String>,
    /// Only the unit tests of all programs
    #[arg(long)]
    bins: bool,
    /// Only this integration test
    #[arg(long, value_name = "NAME")]
    test: Vec<String>,
    /// All unit and integration tests
    #[arg(long)]
    tests: bool,
    /// Benchmarks and examples too
    #[arg(long)]
    all_targets: bool,
    /// Turn these features on
    #[arg(long, short = 'F', value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn all features on
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    no_default_features: bool,
    /// Judge the optimised build
    #[arg(long, short, conflicts_with = "profile")]
    release: bool,
    /// Build with this profile
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// Leave Cargo.lock as it is
    #[arg(long)]
    locked: bool,
    /// Download nothing
    #[arg(long)]
    offline: bool,
    /// Both --locked and --offline
    #[arg(long)]
    frozen: bool,
}

impl CargoFlags {
    pub fn for_build(&self) -> cargo::Flags {
        let switches = [
            ("--workspace", self.workspace),
            ("--lib", self.lib),
            ("--bins", self.bins),
            ("--tests", self.tests),
            ("--all-targets", self.all_targets),
            ("--all-features", self.all_features),
            ("--no-default-features", self.no_default_features),
            ("--locked", self.locked),
            ("--offline", self.offline),
            ("--frozen", self.frozen),
        ];
        let lists = [
            ("--package", &self.package),
            ("--exclude", &self.exclude),
            ("--bin", &self.bin),
            ("--test", &self.test),
            ("--features", &self.features),
        ];
        let switches = switches.into_iter().filter(|own| own.1).map(|own| own.0.to_owned());
        let lists = lists
            .into_iter()
            .flat_map(|(flag, all)| all.iter().map(move |own| format!("{flag}={own}")));
        let profile = self.profile.clone().or(self.release.then(|| "release".to_owned()));
        cargo::Flags { selection: switches.chain(lists).collect(), profile }
    }

    /// The one that was named, or else the nearest above the working directory.
    pub fn manifest(&self) -> anyhow::Result<PathBuf> {
        let here = std::env::current_dir().context("cannot read the working directory")?;
        let manifest = self.manifest_path.clone().or(here.ancestors().find_map(cargo::manifest_at));
        manifest.context("there is no Cargo.toml here or in any folder above")
    }
}
