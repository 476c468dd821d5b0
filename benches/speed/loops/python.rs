//! Runs the loops in CUDA, as library calls and through `torch.compile`, in `python3` with CuPy and PyTorch.

use crate::Outcome;
use crate::options::Options;
use crate::table::Table;
use gpu_runtime::Device;
use std::io::ErrorKind;
use std::process::{Command, Stdio};

const SOURCES: [(&str, &str); 12] = [
    ("decode.py", include_str!("baselines/decode.py")),
    ("main.py", include_str!("baselines/main.py")),
    ("harness.py", include_str!("baselines/harness.py")),
    ("polybench.py", include_str!("baselines/polybench.py")),
    ("ml.py", include_str!("baselines/ml.py")),
    ("others.py", include_str!("baselines/others.py")),
    ("irregular.py", include_str!("baselines/irregular.py")),
    ("inference.py", include_str!("baselines/inference.py")),
    ("pipelines.py", include_str!("baselines/pipelines.py")),
    ("assorted.py", include_str!("baselines/assorted.py")),
    ("plans.py", include_str!("baselines/plans.py")),
    ("variations.py", include_str!("baselines/variations.py")),
];

/// What `main.py` exits with when it lacks a package or a device.
const UNAVAILABLE: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    Library,
    Compiled,
}

impl Way {
    pub const fn column(self) -> &'static str {
        match self {
            Self::Plain => "plain CUDA",
            Self::Library => "library",
            Self::Compiled => "`torch.compile`",
        }
    }
}

/// One baseline of one loop.
pub struct Timed {
    pub name: String,
    pub way: Way,
    pub time: f64,
    pub checksum: f64,
}

/// Takes each loop's name and size. The table notes why, if there are no baselines.
pub fn baselines(
    table: &mut Table,
    device: &Device,
    options: &Options,
    loops: &[(&str, usize)],
) -> Vec<Timed> {
    let what = "The baselines in Python";
    if let Some(reason) = crate::cuda::reason_to_skip(device, options) {
        table.note(what, format_args!("skipped, {reason}"));
        return Vec::new();
    }
    match run(loops) {
        Ok(Some(printed)) => {
            let parsed = |line| parse(line).map_err(|error| table.fail(what, &*error)).ok();
            return printed.lines().filter_map(parsed).collect();
        }
        Ok(None) => {
            table.note(what, "skipped, as they need `python3` with CuPy and PyTorch on CUDA")
        }
        Err(error) => table.fail(what, &*error),
    }
    Vec::new()
}

/// What `main.py` prints, or `None` if Python, a package or a CUDA device is missing.
fn run(loops: &[(&str, usize)]) -> Outcome<Option<String>> {
    let folder = tempfile::tempdir()?;
    for (name, source) in SOURCES {
        std::fs::write(folder.path().join(name), source)?;
    }
    let output = Command::new("python3")
        .arg(folder.path().join("main.py"))
        .args(loops.iter().map(|(name, size)| format!("{name}={size}")))
        .stderr(Stdio::inherit())
        .output();
    match output {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
        Ok(output) if output.status.code() == Some(UNAVAILABLE) => Ok(None),
        Ok(output) if !output.status.success() => {
            Err(format!("the baselines in Python ended with {}", output.status).into())
        }
        Ok(output) => Ok(Some(String::from_utf8(output.stdout)?)),
    }
}

fn parse(line: &str) -> Outcome<Timed> {
    let unexpected = || format!("they printed `{line}`").into();
    let [name, way, time, checksum] = line.split(' ').collect::<Vec<_>>()[..] else {
        return Err(unexpected());
    };
    let way = match way {
        "plain" => Way::Plain,
        "library" => Way::Library,
        "compiled" => Way::Compiled,
        _ => return Err(unexpected()),
    };
    Ok(Timed { name: name.into(), way, time: time.parse()?, checksum: checksum.parse()? })
}
