//! A night on a Slurm cluster: a job array for the tasks, and a merge job that waits for it.
//!
//! The jobs talk only through the batch's folder. Slurm does not send a killed task again, and may
//! run a task twice when it loses a node, so the merge job goes by which results are there. It
//! sends the rest as a new array, with a new merge job behind it.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use forebode_evidence::Part;
use forebode_report::count;
use serde::{Deserialize, Serialize};

use crate::folder::{self, Batch, Header, cannot, create_folder};
use crate::history::History;
use crate::outcome::Outcome;
use crate::work::{say, share};
use crate::{Farm, Manifest, Work};

/// The hidden subcommand of `forebode farm` that each element of the array runs.
pub const TASK_JOB: &str = "slurm-task";
/// And the one that the merge job runs.
pub const MERGE_JOB: &str = "slurm-merge";

const POLL: Duration = Duration::from_millis(500);
/// Asking the controller is dearer than looking at the folder.
const POLLS_PER_QUERY: u32 = 60;

/// How a night is spread over the cluster.
#[derive(Serialize, Deserialize)]
pub struct Options {
    /// The most elements of an array.
    pub shards: NonZeroUsize,
    /// How often a task is sent in all.
    pub attempts: NonZeroU32,
    /// Passed on as they are, such as `--partition=short`.
    pub sbatch_flags: Vec<String>,
    /// For each element.
    pub budget: Option<Duration>,
}

/// All that the jobs need. Editing the manifest does not change a night that is under way.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    #[serde(flatten)]
    header: Header,
    /// The name of its folder, by which `farm merge` can be told of it.
    pub batch: String,
    farm: Farm,
    manifest: Manifest,
    options: Options,
}

fn header() -> Header {
    Header { format: "forebode-farm-plan".to_owned(), version: 1 }
}

impl Plan {
    /// Saves the plan in a new batch and sends its jobs. It does not wait for them.
    pub fn submit(farm: &Farm, manifest: Manifest, options: Options) -> anyhow::Result<Plan> {
        // A database that cannot be used should not come to light in the morning.
        if farm.database.exists() {
            History::open(&farm.database)?;
        }
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let batch = format!("{}-{}", time.replace(['-', ':'], ""), std::process::id());
        let plan = Plan { header: header(), batch, farm: farm.absolute()?, manifest, options };
        let batch = plan.batch()?;
        batch.create()?;
        create_folder(batch.path("logs"))?;
        batch.write(&plan.path()?, &plan)?;
        plan.send(1, &Vec::from_iter(0..plan.manifest.tasks().len()))?;
        Ok(plan)
    }

    /// For a job, which is given the path. A plan of a newer version is refused.
    pub fn read(path: &Path) -> anyhow::Result<Plan> {
        folder::read(path, &header())?.with_context(|| cannot("read", path))
    }

    fn batch(&self) -> anyhow::Result<Batch> {
        self.farm.batch(&self.batch)
    }

    fn path(&self) -> anyhow::Result<PathBuf> {
        Ok(self.batch()?.path("plan.json"))
    }

    /// The file that lists the indices of an attempt's tasks.
    fn list(&self, attempt: u32) -> anyhow::Result<PathBuf> {
        Ok(self.batch()?.path(&format!("attempt-{attempt}.json")))
    }

    fn job_name(&self) -> String {
        format!("forebode-{}", self.batch)
    }

    fn send(&self, attempt: u32, tasks: &[usize]) -> anyhow::Result<()> {
        self.batch()?.write(&self.list(attempt)?, &tasks)?;
        let shards = tasks.len().min(self.options.shards.get());
        let quote =
            |path: PathBuf| anyhow::Ok(shlex::try_quote(&path.to_string_lossy())?.into_owned());
        let (forebode, plan) = (quote(std::env::current_exe()?)?, quote(self.path()?)?);
        let array = self.sbatch(
            [format!("--array=1-{shards}"), "--output=%A_%a.log".to_owned()],
            format!("exec {forebode} farm {TASK_JOB} {plan} {attempt} $SLURM_ARRAY_TASK_ID/{shards} ${{SLURM_CPUS_ON_NODE:-1}}"),
        )?;
        let merge = self.sbatch(
            [format!("--dependency=afterany:{array}"), "--output=%j.log".to_owned()],
            format!("exec {forebode} farm {MERGE_JOB} {plan} {attempt}"),
        );
        let merge = merge.inspect_err(|_| _ = output(self.command("scancel").arg(&array)))?;
        say(&format!(
            "batch {}: sent {} as job {array}, and their merge as job {merge}",
            self.batch,
            count(tasks.len(), "task")
        ));
        Ok(())
    }

    /// The file that names the jobs' cluster, if sbatch was told to choose one.
    fn cluster_file(&self) -> anyhow::Result<PathBuf> {
        Ok(self.batch()?.path("cluster.json"))
    }

    /// A job's id means something only on its own cluster, so all go where the first went.
    fn cluster_flag(&self) -> Option<String> {
        let json = std::fs::read(self.cluster_file().ok()?).ok()?;
        Some(format!("--clusters={}", serde_json::from_slice::<String>(&json).ok()?))
    }

    /// For squeue and scancel, without the user's default filters, which could hide our jobs.
    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.args(self.cluster_flag());
        let prefix = format!("{}_", name.to_ascii_uppercase());
        for (variable, _) in std::env::vars_os() {
            if variable.as_encoded_bytes().starts_with(prefix.as_bytes()) {
                command.env_remove(variable);
            }
        }
        command
    }

    /// Returns the job's id.
    fn sbatch(&self, flags: [String; 2], script: String) -> anyhow::Result<String> {
        let mut command = Command::new("sbatch");
        // These would make an array of the merge job, and an error of a task that dies.
        command.env_remove("SBATCH_ARRAY_INX").env_remove("SBATCH_WAIT");
        command.current_dir(self.batch()?.path("logs")).args(&self.options.sbatch_flags);
        command.args(self.cluster_flag());
        command.args([
            "--parsable",
            "--requeue",
            "--open-mode=append",
            "--job-name",
            &self.job_name(),
        ]);
        let printed = output(command.args(flags).arg("--wrap").arg(script))?;
        // A cluster's name may follow, and a site's notices may come first.
        let line = printed.lines().next_back().unwrap_or_default();
        let (id, cluster) = line.split_once(';').unwrap_or((line, ""));
        ensure!(id.parse::<u64>().is_ok(), "sbatch printed no job id, but `{printed}`");
        if !cluster.is_empty() && self.cluster_flag().is_none() {
            self.batch()?.write(&self.cluster_file()?, &cluster)?;
        }
        Ok(id.to_owned())
    }

    /// The body of one element of an array.
    pub fn run_tasks(&self, attempt: u32, shard: Part, jobs: NonZeroUsize) -> anyhow::Result<()> {
        let (batch, all, list) = (self.batch()?, self.manifest.tasks(), self.list(attempt)?);
        if !batch.results().exists() {
            return Ok(());
        }
        let listed =
            serde_json::from_slice(&std::fs::read(&list).with_context(|| cannot("read", &list))?)?;
        let missing = self.missing(share(listed, shard))?;
        let tasks = missing.into_iter().map(|index| all[index]).collect();
        Work { jobs, budget: self.options.budget }.perform(&self.manifest, &batch, tasks)
    }

    fn missing(&self, among: Vec<usize>) -> anyhow::Result<Vec<usize>> {
        let (results, all, mut missing) =
            (self.batch()?.results(), self.manifest.tasks(), Vec::new());
        for index in among.into_iter().filter(|&index| index < all.len()) {
            if Outcome::read(&all[index].file_in(&results))?.is_none() {
                missing.push(index);
            }
        }
        Ok(missing)
    }

    /// The body of the merge job.
    pub fn collect(&self, attempt: u32) -> anyhow::Result<()> {
        let missing = self.missing((0..self.manifest.tasks().len()).collect())?;
        if !missing.is_empty()
            && attempt < self.options.attempts.get()
            && self.batch()?.results().exists()
        {
            match self.send(attempt + 1, &missing) {
                Ok(()) => return Ok(()),
                Err(error) => {
                    say(&format!("warning: the missing tasks cannot be sent again: {error:#}"))
                }
            }
        }
        say(&format!("this is night {}", self.merge()?));
        Ok(())
    }

    /// Doing it again changes nothing.
    fn merge(&self) -> anyhow::Result<i64> {
        let night = self.farm.merge(&self.manifest, Some(&self.batch))?;
        let number = night.number;
        night.close().map(|()| number)
    }

    /// Returns the night's number. If the merge job is lost, the merge is done here.
    pub fn wait(&self) -> anyhow::Result<i64> {
        let results = self.batch()?.results();
        let mut squeue = self.command("squeue");
        squeue.args(["--noheader", "--all", "--format=%i", "--name", &self.job_name()]);
        // A line that names the cluster may come first.
        let is_empty = |jobs: String| jobs.lines().all(|line| line.starts_with("CLUSTER:"));
        for poll in (1..=POLLS_PER_QUERY).cycle() {
            let is_lost = poll == POLLS_PER_QUERY && output(&mut squeue).is_ok_and(is_empty);
            if is_lost || !results.exists() {
                break;
            }
            std::thread::sleep(POLL);
        }
        self.merge()
    }
}

fn output(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run Slurm's `{name}`"))?;
    ensure!(
        output.status.success(),
        "`{name}` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
