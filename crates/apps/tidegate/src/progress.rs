//! The progress bar of a long run.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tidegate_packet::{Simulation, Status};
use tidegate_units::Time;

/// A run that is over sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const STEPS: u64 = 10_000;

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub(crate) struct Progress {
    began: Instant,
    bar: Option<ProgressBar>,
    duration: Option<Time>,
    /// How many flows the run waits for, unless it lasts its whole duration.
    flows: Option<u64>,
}

impl Progress {
    pub fn new(simulation: &Simulation) -> Self {
        let awaited = simulation.groups.iter().filter(|group| group.comes_to_an_end());
        let flows = (!simulation.lasts_its_duration()).then(|| awaited.map(|group| group.plan.flows).sum());
        Self { began: Instant::now(), bar: None, duration: simulation.duration, flows }
    }

    pub fn update(&mut self, status: Status) {
        if self.began.elapsed() < PATIENCE {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {elapsed}  {wide_msg}");
            let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid"));
            bar.with_elapsed(PATIENCE).with_finish(ProgressFinish::AndClear)
        });
        let of_time = self.duration.map_or(0.0, |duration| status.now.0 as f64 / duration.0 as f64);
        let of_flows = self.flows.map_or(0.0, |flows| status.flows_ended as f64 / flows as f64);
        bar.set_position((of_time.max(of_flows) * STEPS as f64) as u64);
        bar.set_message(format!("{:.4} simulated, {} flows ended", status.now, status.flows_ended));
    }
}
