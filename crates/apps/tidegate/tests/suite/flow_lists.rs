//! Flow lists as people save them.

use std::sync::Arc;

use arrow_array::{ArrayRef, DurationMicrosecondArray, Float64Array, Int32Array, RecordBatch, UInt64Array};
use parquet::arrow::ArrowWriter;

use crate::harness::Desk;

const SCENARIO: &str = "topology = { kind = 'star', hosts = 4, rate = '10Gbps' }\ntraffic = [{ kind = 'file', path = 'list.csv' }]";
const CLEAN: &str = "src,dst,bytes,start_ns\n0,1,20000,1500\n2,1,3000000,0\n3,0,1,250\n";

fn result_of(list: impl AsRef<[u8]>) -> String {
    let desk = Desk::new();
    desk.write("a.toml", SCENARIO).write("list.csv", list).run("run a.toml -o out --csv");
    desk.read("out/flows.csv")
}

#[test]
fn flows_are_numbered_by_row_whatever_their_starts() {
    let result = result_of(CLEAN);
    let rows: Vec<_> =
        result.lines().skip(1).map(|row| row.split(',').take(9).collect::<Vec<_>>().join(",")).collect();
    assert_eq!(
        rows,
        [
            "0,file,,,0,1,20000,1500,finished",
            "1,file,,,2,1,3000000,0,finished",
            "2,file,,,3,0,1,250,finished"
        ]
    );
}

#[test]
fn other_ways_of_saving_give_the_same_result() {
    let clean = result_of(CLEAN);
    let variants = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', " "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\n,,,\n\n"),
        CLEAN.to_uppercase(),
        format!("# {CLEAN}"),
        format!("# src,dst,bytes and so on\n{CLEAN}"),
        format!("\u{feff}Flows of March, as measured\n\n{CLEAN}# the end\n"),
        "Start (us);Size;Destination;Source;note\n1,5;20KB;1;0;x\n0;3MB;1;2;\n0,25;1B;0;3;\"a;b\"".into(),
        "src,dst,bytes,start\n0.0,1.0,2e4,1.5us\n2,1,3.00E+06,0\n3,0,1.0,250 ns".into(),
    ];
    for variant in variants {
        assert_eq!(result_of(&variant), clean, "{variant}");
    }
    let utf16: Vec<_> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(result_of(utf16), clean);
}

#[test]
fn parquet_of_any_numeric_type_gives_the_same_result() {
    let columns: [(_, ArrayRef); 5] = [
        ("deadline", Arc::new(DurationMicrosecondArray::from(vec![None, Some(5), None]))),
        ("src", Arc::new(Int32Array::from(vec![0, 2, 3]))),
        ("dst", Arc::new(UInt64Array::from(vec![1, 1, 0]))),
        ("bytes", Arc::new(Float64Array::from(vec![2e4, 3e6, 1.0]))),
        ("start_s", Arc::new(Float64Array::from(vec![1.5e-6, 0.0, 2.5e-7]))),
    ];
    let (batch, mut file) = (RecordBatch::try_from_iter(columns).unwrap(), Vec::new());
    let mut writer = ArrowWriter::try_new(&mut file, batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();

    let desk = Desk::new();
    desk.write("a.toml", SCENARIO)
        .write("list.parquet", &file)
        .run("run a.toml -o out --csv --set traffic.0.path=list.parquet");
    assert_eq!(
        desk.read("out/flows.csv"),
        result_of(CLEAN.replace("_ns", "_ns,deadline_ns").replace("3000000,0", "3000000,0,5000"))
    );
    desk.refuses(
        "run a.toml --set traffic.0.path=list.parquet --set topology.hosts=3",
        &["list.parquet, row 3", "out of range"],
    );
    desk.write("list.parquet", &file[..file.len() / 2])
        .refuses("run a.toml --set traffic.0.path=list.parquet", &["as Parquet"]);
}

#[test]
fn a_result_can_be_fed_back_as_a_list() {
    let desk = Desk::new();
    desk.write("a.toml", SCENARIO).write("list.csv", CLEAN).run("run a.toml -o first");
    let said = desk.run("run a.toml -o second --csv --set traffic.0.path=first/flows.parquet");
    assert!(said.contains("ignored the columns"));
    assert_eq!(desk.read("second/flows.csv"), result_of(CLEAN));
}

#[test]
fn a_broken_row_is_named_with_its_cause() {
    let cases: [(&str, &str, &[&str]); 13] = [
        ("2,1,3000000", "#N/A,1,3000000", &["list.csv:3:1", "is not a host"]),
        ("2,1,3000000", "# was,\"slow\n2,1,3000000", &["list.csv:3:", "close the quote"]),
        ("2,1,3000000", "2,4,3000000", &["list.csv:3:3", "host 4 is out of range", "0 to 3"]),
        ("2,1,3000000", "2,2,3000000", &["list.csv:3:1", "sends to itself"]),
        ("3000000", "lots", &["list.csv:3:5", "not a size"]),
        ("3000000", "0", &["list.csv:3:5", "cannot have 0 bytes"]),
        ("3000000", "3,000,000", &["list.csv:3:", "more cells than the header"]),
        ("20000", "\"20,000\"", &["list.csv:2:5", "ambiguous"]),
        ("20000", "20.000", &["list.csv:2:5", "ambiguous"]),
        (",250", "", &["list.csv:4:", "start_ns: the cell is empty"]),
        ("1500", "-1500", &["list.csv:2:11", "negative"]),
        ("start_ns", "start", &["list.csv:2:11", "has no unit", "start_us"]),
        ("start_ns", "time", &["list.csv:1:", "no column start_ns"]),
    ];
    let desk = Desk::new();
    desk.write("a.toml", SCENARIO).refuses("run a.toml", &["a.toml:2:", "cannot read list.csv"]);
    for (good, bad, parts) in cases {
        for ending in ["\n", "\r\n"] {
            desk.write("list.csv", CLEAN.replace(good, bad).replace('\n', ending))
                .refuses("run a.toml", parts);
        }
    }
    desk.write("list.csv", CLEAN.replace("3,0,1", "\n\n3,9,1")).refuses("run a.toml", &["list.csv:6:3"]);
    desk.write("list.csv", "0,1,100,0\n").refuses("run a.toml", &["list.csv:1:1", "no header"]);
}
