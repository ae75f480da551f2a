//! A result, a sweep or a comparison as one HTML file that works offline. `docs/reports.md` describes it.

mod csv;
mod figures;
mod html;
mod map;
mod pages;
mod plot;
mod ramp;
mod stored;
mod subject;
mod svg;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

pub use pages::{Findings, render_findings};
pub use subject::Subject;

/// The name of a result's own report.
pub const FILE: &str = "report.html";

/// The report of one run or one sweep, or a comparison of several.
pub fn render(subjects: &[Subject]) -> io::Result<String> {
    let (mut runs, mut sweeps) = (Vec::new(), Vec::new());
    for (subject, name) in subjects.iter().zip(subject::distinct_names(subjects)) {
        match subject {
            Subject::Run { folder, summary, .. } => {
                runs.push(stored::Source { name, folder: folder.clone(), summary });
            }
            Subject::Sweep { swept, .. } => sweeps.push((name, swept)),
        }
    }
    match (runs.len(), sweeps.len()) {
        (0, 0) => Err(io::Error::new(io::ErrorKind::InvalidInput, "there is no result to report on")),
        (1, 0) => pages::run(runs),
        (_, 0) => pages::comparison(runs),
        _ => pages::sweep(&sweeps, runs),
    }
}

/// Writes the report of a result into `directory`, or else leaves none there and returns a warning. The
/// result is worth more than its report, which can be made again.
pub fn write_beside(subject: Subject, directory: &Path) -> Result<(), String> {
    let path = directory.join(FILE);
    render(&[subject]).and_then(|page| fs::write(&path, page)).map_err(|cause| {
        let _ = fs::remove_file(&path);
        format!("There is no report ({cause}); `tidegate report` tries again.")
    })
}

/// Whether a report at `path` would replace a file that is none.
pub fn would_overwrite(path: &Path) -> bool {
    path.symlink_metadata().is_ok() && !is_report(path)
}

/// Whether the file at `path` is one of these reports.
pub fn is_report(path: &Path) -> bool {
    let mut start = [0; html::SIGNATURE.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == html::SIGNATURE.as_bytes()
}
