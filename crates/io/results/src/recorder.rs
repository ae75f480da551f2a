//! Turning a run's records into tables and a summary as they come.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, iter};

use arrow_array::RecordBatch;
use tidegate_packet::{Captured, Ending, FlowSample, Observation, Outcome, PortSample, Probes, Simulation};
use tidegate_traffic::{FlowRecord, JobRecord, offered_load};
use tidegate_units::Time;

use crate::capture::{self, Capture};
use crate::statistics::{Counts, GroupStatistics, Times};
use crate::stream::Stream;
use crate::table::{BATCH_ROWS, Writer};
use crate::tables::{self, Labels, Measured};
use crate::{FORMAT_VERSION, Format, Packets, Summary, observers, shares, tiers, traces, warnings};

/// What a summary says that the engine does not know.
pub struct About<'a> {
    /// The round trip across the fabric with empty queues.
    pub base_rtt: Time,
    /// How long the engine took.
    pub wall: Duration,
    /// Remarks on the scenario, to go with the warnings.
    pub notes: &'a [String],
}

/// Writes one run's tables into a directory, and gathers its statistics.
pub struct Recorder<'a> {
    simulation: &'a Simulation,
    directory: PathBuf,
    format: Format,
    labels: Labels,
    flows: Stream<FlowRecord>,
    jobs: Stream<JobRecord>,
    port_trace: Stream<PortSample>,
    flow_trace: Stream<FlowSample>,
    observations: Stream<Observation>,
    /// By observer.
    observed: Vec<observers::Sums>,
    capture: Option<Capture<'a>>,
    counts: Counts,
    groups: Vec<GroupStatistics>,
}

impl<'a> Recorder<'a> {
    /// The names of the files that it may write.
    pub fn file_names(format: Format) -> Vec<String> {
        tables::NAMES.iter().map(|table| format.file_name(table)).chain([capture::FILE.into()]).collect()
    }

    /// Starts the tables.
    pub fn create(simulation: &'a Simulation, directory: &Path, format: Format) -> io::Result<Self> {
        let place = |name| (directory, name, format);
        let captured =
            simulation.probes.as_ref().map(|probes| &probes.capture).filter(|ports| !ports.is_empty());
        Ok(Self {
            simulation,
            directory: directory.into(),
            format,
            labels: Labels::new(simulation, format),
            flows: Stream::new(place("flows"), Some(|row: &FlowRecord| row.flow.id), tables::flows),
            jobs: Stream::new(place("jobs"), Some(|row: &JobRecord| row.job.id), tables::jobs),
            port_trace: Stream::new(place("port_trace"), None, traces::ports),
            flow_trace: Stream::new(place("flow_trace"), None, traces::flows),
            observations: Stream::new(place("observations"), None, observers::table),
            observed: vec![observers::Sums::default(); simulation.onlookers.len()],
            capture: captured.map(|ports| Capture::create(directory, simulation, ports)).transpose()?,
            counts: Counts::default(),
            groups: vec![GroupStatistics::default(); simulation.groups.len()],
        })
    }

    /// Takes in a flow that has ended.
    pub fn add_flow(&mut self, record: &FlowRecord) -> io::Result<()> {
        self.counts.add(record);
        self.groups[usize::from(record.flow.group)].add_flow(record, self.simulation.warmup);
        self.flows.push(*record, &self.labels)
    }

    /// Takes in a job that has ended.
    pub fn add_job(&mut self, record: &JobRecord) -> io::Result<()> {
        self.groups[usize::from(record.group)].add_job(record, self.simulation.warmup);
        self.jobs.push(*record, &self.labels)
    }

    /// Takes in a probe's sample of a port.
    pub fn add_port_sample(&mut self, sample: &PortSample) -> io::Result<()> {
        self.port_trace.push(*sample, &self.labels)
    }

    /// Takes in a probe's sample of a flow.
    pub fn add_flow_sample(&mut self, sample: &FlowSample) -> io::Result<()> {
        self.flow_trace.push(*sample, &self.labels)
    }

    /// Takes in an observer's estimate.
    pub fn add_observation(&mut self, row: &Observation) -> io::Result<()> {
        let observer = self.simulation.onlookers.iter().position(|it| it.switch == row.switch);
        observer
            .filter(|_| row.start >= self.simulation.warmup)
            .into_iter()
            .for_each(|it| self.observed[it].add(row));
        self.observations.push(*row, &self.labels)
    }

    /// Takes in a packet that a probe captured.
    pub fn add_packet(&mut self, packet: &Captured) -> io::Result<()> {
        self.capture.as_mut().map_or(Ok(()), |capture| capture.add(packet))
    }

    /// Completes the tables. The summary's list of files is left empty.
    pub fn finish(mut self, outcome: &Outcome, about: &About<'_>) -> io::Result<Summary> {
        let topology = self.simulation.network.topology();
        let names: Vec<_> =
            (0..topology.switches().end).map(|node| self.format.text(&topology.name(node)).into()).collect();
        let fabric = Measured { topology, names: &names, outcome };
        self.write_table("ports", (0..topology.port_count()).map(|port| (port, &fabric)), tables::ports)?;
        self.write_table("switches", topology.switches().map(|node| (node, &fabric)), tables::switches)?;
        if !topology.labels().is_empty() {
            let nodes = (0..topology.switches().end).map(|node| (node, &fabric));
            self.write_table("nodes", nodes, |rows| tables::nodes(rows, self.format))?;
        }
        let detours = outcome.detours.counts();
        if !detours.is_empty() {
            self.write_table("detours", detours.into_iter().map(|count| (count, &fabric)), tables::detours)?;
        }
        let intervals =
            (0..self.groups.len()).flat_map(|group| iter::repeat(group).zip(outcome.throughput.of(group)));
        self.write_table("throughput", intervals, |rows| traces::throughput(rows, &self.labels))?;
        if let Some(tenancy) = &self.simulation.tenancy {
            let names: Vec<_> = tenancy.tenants.iter().map(|tenant| self.format.text(&tenant.name)).collect();
            let intervals = names
                .iter()
                .enumerate()
                .flat_map(|(tenant, name)| iter::repeat(&**name).zip(outcome.shares.of(tenant)));
            self.write_table("shares", intervals, traces::shares)?;
        }
        let mut summary = self.summarise(outcome, about);
        summary.warnings = warnings::for_run(&summary, outcome.ending, self.simulation, &self.groups);
        summary
            .warnings
            .extend(self.simulation.probes.iter().flat_map(|probes| warnings::for_probes(probes, outcome)));
        summary.warnings.extend_from_slice(about.notes);
        let probes = self.simulation.probes.as_ref();
        self.flows.close(true, &self.labels)?;
        self.jobs.close(false, &self.labels)?;
        self.port_trace.close(probes.is_some_and(|probes| !probes.ports.is_empty()), &self.labels)?;
        self.flow_trace.close(probes.is_some_and(Probes::samples_flows), &self.labels)?;
        self.observations.close(!self.observed.is_empty(), &self.labels)?;
        self.capture.map_or(Ok(()), Capture::close)?;
        Ok(summary)
    }

    fn write_table<R>(
        &self,
        name: &str,
        rows: impl Iterator<Item = R>,
        columns: impl Fn(&[R]) -> RecordBatch,
    ) -> io::Result<()> {
        let mut writer = Writer::create(&self.directory, name, self.format, &columns(&[]))?;
        rows.collect::<Vec<_>>().chunks(BATCH_ROWS).try_for_each(|rows| writer.write(&columns(rows)))?;
        writer.close()
    }

    fn summarise(&mut self, outcome: &Outcome, about: &About<'_>) -> Summary {
        let (topology, planned, totals) =
            (self.simulation.network.topology(), &self.simulation.groups, outcome.totals);
        let mut all = Times::default();
        let groups = self
            .groups
            .iter_mut()
            .zip(planned)
            .map(|(statistics, group)| statistics.summarise(&group.name, &mut all));
        let (mut groups, tenancy): (Vec<_>, _) = (groups.collect(), self.simulation.tenancy.as_ref());
        for (index, group) in groups.iter_mut().enumerate() {
            group.tenant = tenancy.map(|tenancy| tenancy.division(tenancy.division_of[index]).1.name.clone());
        }
        let waiting = self
            .groups
            .iter()
            .zip(planned)
            .map(|(statistics, group)| u64::from(group.plan.rows).saturating_sub(statistics.started));
        let ending = match outcome.ending {
            Ending::Drained => "drained",
            Ending::Duration => "duration",
            Ending::Interrupted => "interrupted",
            Ending::OutOfMemory => "out-of-memory",
            Ending::TimeLimit => "time-limit",
        };
        Summary {
            version: FORMAT_VERSION,
            tidegate: env!("CARGO_PKG_VERSION").into(),
            partial: outcome.ending.is_partial(),
            ending: ending.into(),
            flows: self.counts.flows,
            unfinished: self.counts.unfinished,
            endless: self.counts.endless,
            not_started: waiting.sum(),
            packet_hops: totals.hops,
            drops: totals.overflowed.packets,
            ttl_drops: totals.expired.packets,
            link_drops: totals.unreachable.packets,
            marks: totals.marks,
            detours: totals.detours,
            arbitration_messages: totals.arbitration_messages,
            priorities_obeyed: totals.priorities.0,
            priorities_refused: totals.priorities.1,
            retransmits: self.counts.retransmits,
            timeouts: self.counts.timeouts,
            packets: Packets {
                sent: totals.sent.packets,
                delivered: totals.delivered.packets,
                in_flight: totals.in_flight.packets,
            },
            hosts: topology.hosts(),
            switches: topology.switches().len() as u32,
            base_rtt_ns: about.base_rtt.as_nanos(),
            warmup_ns: self.simulation.warmup.as_nanos(),
            simulated_ns: outcome.end.as_nanos(),
            wall_seconds: about.wall.as_secs_f64(),
            threads: outcome.threads,
            all: all.completion(),
            groups,
            tenants: tenancy
                .map_or_else(Vec::new, |it| shares::summarise(it, &outcome.shares, outcome.measured_from)),
            observers: (self.observed.iter().zip(&self.simulation.onlookers))
                .map(|(sums, it)| {
                    sums.summarise(topology.name(it.switch), outcome.end.since(outcome.measured_from))
                })
                .collect(),
            tiers: tiers::summarise(&self.simulation.network, outcome, &offered_load(planned)),
            warnings: Vec::new(),
            fingerprint: None,
            files: Vec::new(),
        }
    }
}
