//! Writes a random scenario from a seed.

use std::fmt::Write;

use rand::RngExt;
use rand::seq::IndexedRandom;
use tidegate::units::random::{Seed, Stream};

use crate::harness::{Desk, scenario};

pub struct Author {
    random: Stream,
    pub text: String,
    /// Holds the topology's file, if it has one.
    pub desk: Desk,
}

const RATES: [&str; 6] = ["'1Gbps'", "'3Gbps'", "'10Gbps'", "'10Gbps'", "'56Gbps'", "'400Gbps'"];
const DELAYS: [&str; 5] = ["'0s'", "'300ns'", "'1us'", "'1us'", "'70us'"];

impl Author {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.random).unwrap()
    }

    /// Writes one of `choices`, which may be nothing.
    fn line(&mut self, choices: &[&'static str]) {
        let line = self.pick(choices);
        self.write(line);
    }

    fn write(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    /// Racks of any size, switches without hosts and parallel links, of which some have their own rate and delay.
    fn graph(&mut self) {
        let (switches, random) = (self.random.random_range(2..10), &mut self.random);
        let racks = random.random_range(1..=switches);
        let mut links: Vec<_> =
            (0..9).map(|host| format!("h{host} s{}", random.random_range(0..racks))).collect();
        if random.random() {
            links
                .extend((1..switches).map(|switch| format!("s{switch} s{}", random.random_range(0..switch))));
            for _ in 0..random.random_range(0..12) {
                let (a, step) = (random.random_range(0..switches), random.random_range(1..switches));
                links.push(format!("s{a} s{}", (a + step) % switches));
            }
        } else {
            links = (0..9).map(|host| format!("h{host} s{}", host / 3)).collect();
            links.extend((0..3 * switches).map(|link| format!("s{} t{}", link % 3, link / 3)));
        }
        // Some hosts have more links, to the same fabric or to a plane of their own.
        for _ in 0..random.random_range(0..12u32).saturating_sub(5) {
            let (host, switch) = (random.random_range(0..9), random.random_range(0..2));
            links.push(format!("h{host} {}{switch}", if random.random() { "s" } else { "p" }));
        }
        let odd = [0.0, 0.2, 1.0][random.random_range(0..3)];
        for link in &mut links[1..] {
            if self.random.random_bool(odd) {
                write!(link, " {} {}", self.pick(&RATES), self.pick(&DELAYS)).unwrap();
            }
        }
        let path = self.desk.write("links", links.join("\n")).path("links");
        self.write(&format!("kind = 'file'\npath = {path:?}\nhosts = 'h*'\n# {}", links.join(", ")));
    }

    fn shape(&mut self) {
        self.line(&[
            "kind = 'star'\nhosts = 8",
            "kind = 'dumbbell'\nhosts = 8",
            "kind = 'tree'\nfanout = [2, 2, 3]",
            "kind = 'leaf-spine'\nleaves = 3\nspines = 2\nhosts_per_leaf = 4",
            "kind = 'fat-tree'\nk = 4",
            "kind = 'fat-tree'\nk = 4\nplanes = 2",
            "kind = 'star'\nhosts = 8\nplanes = 3",
            "kind = 'jellyfish'\nswitches = 8\ndegree = 3\nhosts_per_switch = 2",
        ]);
    }

    fn fabric(&mut self) {
        self.write("[topology]");
        if self.random.random_ratio(1, 3) {
            self.graph();
        } else {
            self.shape();
        }
        let tiers = scenario(&format!("{}rate = '1Gbps'\n{PROBE}", self.text), &[])
            .simulation
            .network
            .topology()
            .links()
            .len();
        for (key, values) in [("rate", &RATES[..]), ("delay", &DELAYS[..])] {
            let values: Vec<_> = (0..tiers).map(|_| self.pick(values)).collect();
            let value =
                if self.random.random() { values[0].into() } else { format!("[{}]", values.join(", ")) };
            self.write(&format!("{key} = {value}"));
        }
        self.write("[switch]");
        self.line(&[
            "",
            "buffer = '6pkt'",
            "buffer = '40KB'\necn = '10KB'",
            "buffer = '50pkt'\necn = '8pkt'",
            "ecn = 'off'",
            "ecn = { min = '2pkt', max = '20pkt', probability = 0.3 }",
            "shared_buffer = '200KB'\nalpha = 0.5",
            "shared_buffer = '40KB'\nalpha = 4",
        ]);
        self.line(&["", "", "", "ecn_at = 'dequeue'"]);
        self.line(&["", "", "", "classes = 3"]);
        self.line(&["", "", "", "", "", "discipline = 'rank'"]);
        self.line(&["", "", "", "overflow = 'detour'"]);
        self.line(&["", "detour = 'load-aware'", "detour = 'flow-based'", "detour = 'probabilistic'"]);
        self.line(&["", "", "latency = '450ns'"]);
        self.line(&[
            "",
            "",
            "",
            "routing = 'single-path'",
            "routing = 'spray'",
            "routing = 'round-robin'",
            "routing = 'flowlet'",
            "routing = 'flowcell'",
        ]);
        self.write("[host]");
        self.line(&[
            "",
            "",
            "",
            "resequencer = 'juggler'",
            "resequencer = 'presto'",
            "resequencer = 'juggler'\nresequencer_flows = 1\nofo_timeout = '5us'",
        ]);
        self.line(&["", "flow_limit = '30KB'", "queue = 'drop-tail'"]);
    }

    fn schemes(&mut self) {
        self.line(&["", "pfabric.order = 'task'", "pfabric = { probe_after = 1, max_window = 4 }"]);
        self.line(&[
            "",
            "pdq = { early_start = 0, dampening = 1 }",
            "pdq = { suppression = 3, early_termination = false }",
        ]);
        self.line(&[
            "",
            "",
            "pase.arbitration = 'local'",
            "pase.arbitration = 'central'",
            "pase.delegation = false",
        ]);
        self.line(&[
            "",
            "",
            "pase.early_pruning = false",
            "pase.reference_rate = false",
            "pase.probing = false",
        ]);
        self.line(&["", "", "pase.order = 'task'", "pase.yielding = false", "pase.failure_after = '3us'"]);
    }

    fn multipath(&mut self) {
        self.line(&[
            "",
            "",
            "mptcp.path_manager = 'default'",
            "mptcp.path_manager = 'mmptcp'\nmptcp.scatter = '9KB'",
        ]);
        self.line(&["", "mptcp.subflows = 3"]);
        self.line(&["", "", "mptcp.scheduler = 'round-robin'", "mptcp.scheduler = 'redundant'"]);
        self.line(&["", "mptcp.coupling = 'olia'", "mptcp.congestion = 'dctcp'"]);
        self.line(&["", "", "mptcp.receive_buffer = '9KB'", "mptcp.backup = [0]", "mptcp.backup = [1, 2]"]);
        self.line(&["", "", "", "mptcp.priorities = [{ after = '20us', subflow = 1, backup = true }]"]);
        self.line(&[
            "",
            "",
            "",
            "mptcp.defences.priority = 'address-id'",
            "mptcp.defences = { priority = 'keyed-badge', encrypt = true, random_ids = true }",
        ]);
    }

    fn traffic(&mut self) {
        self.write("[transport]\nmax_retries = 40");
        self.line(&["", "mss = 300", "mss = 8960\nheader = 78", "header = 0"]);
        self.line(&["", "handshake = true"]);
        self.line(&["", "delayed_ack = true"]);
        self.line(&["", "", "", "fast_retransmit = false", "dupack_threshold = 1"]);
        self.line(&["", "min_rto = '200us'", "min_rto = '5us'"]);
        self.line(&["", "initial_window = 1", "initial_window = 60"]);
        self.line(&["", "", "loss_detection = 'adaptive'", "loss_detection = 'rack'"]);
        self.schemes();
        self.multipath();
        for _ in 0..self.random.random_range(1..=3) {
            self.write("[[traffic]]");
            self.line(&[
                "kind = 'poisson'\nsize = { uniform = ['1B', '90KB'] }\nload = 0.9\nflows = 60",
                "kind = 'poisson'\nsize = 'storage'\nsrc = '0-4'\ndst = '3-7'\nhost_load = 0.3\nflows = 40\ndeadline = '1ms'",
                "kind = 'incast'\nsenders = 7\nconnections = 2\nsize = '15KB'\nper_second = 5000\nqueries = 3",
                "kind = 'permutation'\nsize = '150KB'",
                "kind = 'all-to-all'\nhosts = '0-5'\nsize = '12KB'\nstart = '20us'",
                "kind = 'bulk'\nsrc = [0, 1]\ndst = [7]\nstop = '300us'",
            ]);
            self.line(&[
                "",
                "transport = 'newreno'",
                "transport = 'cubic'",
                "transport = { kind = 'cubic', ecn = true }",
                "transport = 'udp'",
                "transport = 'd2tcp'",
                "transport = 'l2dct'",
                "transport = 'pfabric'",
                "transport = 'pdq'",
                "transport = 'pase'",
                "transport = 'pase'",
                "transport = 'mptcp'",
                "transport = 'mptcp'",
                "transport = { kind = 'mptcp', teardown = true }",
                "transport = { kind = 'dctcp', teardown = true }",
            ]);
            self.line(&["", "", "", "rate = '700Mbps'"]);
            self.line(&["", "", "", "", "priority = 1", "background = true"]);
        }
    }

    /// Any group may belong to tenant `a`.
    fn sharing(&mut self) {
        let built = scenario(&self.text, &[]);
        let has_full_mesh =
            built.simulation.network.topology().is_multi_homed() && self.text.contains("'mptcp'");
        if self.random.random_ratio(3, 5) || has_full_mesh {
            return;
        }
        for group in 0..2 {
            let own = self.pick(&["", "tenant = 'a'\n", "tenant = 'a'\nobjective = 'latency'\n"]);
            let start = self.text.match_indices("[[traffic]]\n").nth(group).map(|(at, word)| at + word.len());
            start.into_iter().for_each(|start| self.text.insert_str(start, own));
        }
        self.write("[sharing]");
        self.line(&["kind = 'seawall'", "kind = 'seawall'", "kind = 'scc'", "kind = 'scc'", "kind = 'none'"]);
        self.line(&["", "period = '50us'", "period = '400us'"]);
        self.line(&["", "", "law = 'cubic'", "law = 'aimd'"]);
        self.line(&["", "", "burst = '0B'", "initial_rate = '100Mbps'"]);
        self.line(&["", "seawall.map = 'racks'", "seawall = { map = 'hosts', defer = false }"]);
        self.line(&["", "scc.in_tunnel = false", "scc = { mark_at = 1, queue = 2 }"]);
        self.write("[[tenant]]\nname = 'a'");
        self.line(&["", "weight = 7", "weight = 0.01"]);
        self.line(&["", "", "cap = '300Mbps'", "limit = [{ dst = '6-7', rate = '100Mbps' }]"]);
        self.line(&["", "[[event]]\nat = '150us'\ntenant = 'a'\nweight = 3"]);
    }

    /// Every failed link comes back, so every flow has a path in the end.
    fn events(&mut self) {
        let built = scenario(&self.text, &[]);
        let topology = built.simulation.network.topology();
        for _ in 0..self.random.random_range(0..6u32).saturating_sub(2) {
            let port = self.random.random_range(0..topology.port_count());
            let link = [topology.owner(port), topology.peer(port).node].map(|node| topology.name(node));
            let at = self.random.random_range(0..200_000);
            let event = |at| format!("[[event]]\nlink = {link:?}\nat = '{at}ns'");
            self.write(&event(at));
            let change = self.pick(&[
                "rate = '500Mbps'",
                "rate = '100Gbps'",
                "pause = '150us'\none_way = true",
                "state = 'down'",
                "state = 'down'\nreroute_after = '30us'",
            ]);
            self.write(change);
            if change.contains("down") {
                self.write(&format!("{}\nstate = 'up'", event(at + 90_000)));
            }
        }
        if self.random.random_ratio(1, 4) {
            let switch = topology.name(self.random.random_range(topology.switches()));
            let tactic = self.pick(&["watch", "hijack", "divert", "replay", "flip"]);
            let tactic = if self.text.contains("handshake") { tactic } else { "watch" };
            let steps = format!("{{ at = '10us', tactic = '{tactic}', drop = 0.1 }}, {{ at = '200us' }}");
            self.write(&format!("[[observer]]\nswitch = {switch:?}\ninterval = '100us'\nstep = [{steps}]"));
        }
        // Some arbitrators never come back.
        for _ in 0..self.random.random_range(0..8u32).saturating_sub(4) {
            let node = topology.name(self.random.random_range(0..topology.switches().end));
            let (at, count) = (self.random.random_range(0..100), self.random.random_range(1..=2));
            for (at, state) in [(at, "down"), (at + 150, "up")].into_iter().take(count) {
                self.write(&format!("[[event]]\narbitrator = {node:?}\nat = '{at}us'\nstate = '{state}'"));
            }
        }
    }
}

const PROBE: &str = "[[traffic]]\nkind = 'permutation'\nsize = '1B'";

pub fn author(seed: u64) -> Author {
    let mut author =
        Author { random: Seed(seed).stream(), text: format!("seed = {seed}\n"), desk: Desk::new() };
    author.line(&["", "", "", "duration = '137us'", "warmup = '41us'"]);
    author.fabric();
    author.traffic();
    author.events();
    author.sharing();
    author
}
