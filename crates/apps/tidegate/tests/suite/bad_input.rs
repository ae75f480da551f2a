//! Bad input exits with status 2 before anything is written, and says where and what to do.

use crate::harness::Desk;

const GOOD: &str = r#"seed = 1

[topology]
kind = "fat-tree"
k = 4
rate = "10Gbps"

[switch]
buffer = "100pkt"
ecn = "20pkt"

[transport]
kind = "dctcp"

[[traffic]]
kind = "poisson"
src = "0-7"
size = "10KB"
load = 0.5
flows = 10
"#;

/// What to replace, with what, and parts of the message.
#[rustfmt::skip]
const CASES: &[(&str, &str, &[&str])] = &[
    ("seed", "sead", &["a.toml:1:1", "unknown key", "did you mean `seed`?"]),
    ("[switch]", "[swich]", &["a.toml:8:", "did you mean `switch`?"]),
    ("buffer", "bufer", &["a.toml:9:1", "switch.bufer", "did you mean `buffer`?"]),
    ("rate =", "rates =", &["a.toml:6:1", "did you mean `rate`?"]),
    ("k = 4", "k = 4\ndealy = \"1us\"", &["a.toml:6:1", "did you mean `delay`?"]),
    ("flows = 10", "flows = 10\ndeadlin = \"1ms\"", &["a.toml:21:1", "did you mean `deadline`?"]),
    ("\"fat-tree\"", "\"fattree\"", &["a.toml:4:8", "did you mean `fat-tree`?"]),
    ("\"dctcp\"", "\"dctpc\"", &["a.toml:13:8", "did you mean `dctcp`?"]),
    ("\"poisson\"", "\"poison\"", &["a.toml:16:8", "did you mean `poisson`?"]),
    ("\"10KB\"", "\"web-serch\"", &["a.toml:18:8", "did you mean `web-search`?"]),
    ("\"10Gbps\"", "10", &["a.toml:6:8", "has no unit", "\"10Gbps\""]),
    ("\"10Gbps\"", "10Gbps", &["a.toml:6:", "not valid TOML", "in quotes"]),
    ("\"100pkt\"", "100", &["a.toml:9:10", "has no unit", "\"100pkt\""]),
    ("\"10KB\"", "\"10\"", &["a.toml:18:8", "has no unit"]),
    ("\"10KB\"", "{ uniform = [\"1KB\", \"2\"] }", &["a.toml:18:28", "has no unit"]),
    ("\"10Gbps\"", "[\"10Gbps\", \"1Gbps\"]", &["a.toml:6:8", "2 values for 3 tiers"]),
    ("k = 4", "k = \"4\"", &["a.toml:5:5", "a whole number"]),
    ("k = 4", "", &["a.toml:3:1", "`k` is missing"]),
    ("k = 4", "k = 5", &["a.toml:5:5", "topology.k: 5 is odd", "use 4 or 6"]),
    ("k = 4", "k = 2000", &["a.toml:5:5", "too big for memory"]),
    ("\"fat-tree\"\nk = 4", "\"jellyfish\"\nswitches = 8\ndegree = 1\nhosts_per_switch = 2", &["a.toml:6:10", "disconnected"]),
    ("\"20pkt\"", "\"200pkt\"", &["a.toml:10:7", "switch.ecn", "above the buffer", "below 100pkt"]),
    ("ecn = \"20pkt\"", "ecn = \"20pkt\"\n[switch.core]\nbuffer = \"10pkt\"", &["a.toml:10:7", "below 10pkt"]),
    ("\"20pkt\"", "{ \"1Gbps\" = \"20pkt\" }", &["a.toml:10:7", "no entry for the ports at 10Gbps"]),
    ("\"20pkt\"", "\"100pkt\"", &["a.toml:10:7", "at or above the buffer"]),
    ("buffer = \"100pkt\"", "shared_buffer = \"1MB\"\nalpha = 0.01", &["a.toml:11:7", "below 9.9KB"]),
    ("\"0-7\"", "\"0-16\"", &["a.toml:17:7", "host 16 is out of range", "0 to 15"]),
    ("load = 0.5", "load = 50", &["a.toml:19:8", "0.6 for 60%"]),
    ("load = 0.5", "load = nan", &["a.toml:19:8", "out of range"]),
    ("load = 0.5", "", &["a.toml:15:1", "one of load, host_load and per_second"]),
    ("flows = 10", "", &["a.toml:15:1", "never stops"]),
    ("[[traffic]]", "[traffic]", &["a.toml:15:1", "[[traffic]]"]),
    ("\"dctcp\"", "\"cubic\"\n[transport.dctcp]\ng = 2", &["a.toml:15:5", "transport.dctcp.g"]),
    ("flows = 10", "flows = 10\ntransport = \"tcp\"", &["a.toml:21:13", "no transport `tcp`"]),
    ("flows = 10", "flows = 10\n[[event]]\nat = \"1ms\"\nlink = [\"host-0\", \"edge-1\"]\nstate = \"down\"", &["a.toml:23:8", "not linked", "edge-0"]),
    ("seed = 1", "version = 2", &["a.toml:1:11", "later release"]),
];

#[test]
fn each_mistake_is_pointed_at_with_its_fix() {
    let desk = Desk::new();
    for (good, bad, parts) in CASES {
        desk.write("a.toml", GOOD.replacen(good, bad, 1)).refuses("run a.toml", parts);
    }
    assert!(!desk.path("results").exists());
    desk.write("a.toml", GOOD).run("run a.toml");
}

#[test]
fn a_mistake_in_an_override_points_at_the_command_line() {
    let desk = Desk::new();
    desk.write("a.toml", GOOD);
    desk.refuses(
        "run a.toml --set switch.bufer=5pkt",
        &["--set switch.bufer=5pkt", "did you mean `buffer`?"],
    );
    desk.refuses("run a.toml --set hots.queue=drop-tail", &["--set hots.queue", "did you mean `host`?"]);
    desk.refuses("run a.toml --set traffic.3.load=0.1", &["traffic has no entry `3`", "poisson, 0"]);
    desk.refuses(
        "run a.toml --set traffic.poisson.load=high",
        &["--set traffic.poisson.load=high", "a number"],
    );
    desk.refuses("run a.toml --set seed", &["KEY=VALUE"]);
    desk.refuses("run a.toml --set seed.x=1", &["seed is a single value"]);
    desk.refuses("run missing.toml", &["missing.toml", "cannot read"]);
    desk.refuses("run a.toml --threads 0", &["--threads"]);
}

#[test]
fn a_run_that_cannot_fit_or_end_is_refused() {
    let desk = Desk::new();
    desk.write("a.toml", "topology = { kind = 'fat-tree', k = 64, rate = '1Gbps' }\n[[traffic]]\nkind = 'all-to-all'\nsize = '1KB'");
    desk.refuses("run a.toml", &["a.toml:2:1", "too big for memory", "fewer hosts"]);
    desk.write(
        "a.toml",
        "topology = { kind = 'star', hosts = 4, rate = '1Gbps' }\n[[traffic]]\nkind = 'permutation'",
    );
    desk.refuses("run a.toml", &["a.toml:2:1", "add duration"]);
}
