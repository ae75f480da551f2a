//! Quantities are read exactly, written so that they read back, and refused with a remedy.

use rand::RngExt;
use tidegate_units::random::Seed;
use tidegate_units::{ByteTime, Bytes, DecimalError, QueueSize, Rate, Time, scale_decimal};

#[test]
fn units_are_read_exactly() {
    assert_eq!("1.5us".parse(), Ok(Time(1_500_000)));
    assert_eq!("0.1 µs".parse(), Ok(Time::nanos(100)));
    assert_eq!("1e-3s".parse(), Ok(Time::millis(1)));
    assert_eq!("20KB".parse(), Ok(Bytes(20_000)));
    assert_eq!("20KiB".parse(), Ok(Bytes(20_480)));
    assert_eq!("1_048_576_000bps".parse(), Ok(Rate(1_048_576_000)));
    assert_eq!("10Mbit".parse::<Rate>().unwrap().bytes_in(Time::secs(1)), 1_250_000);
    assert_eq!("5GB/s".parse(), Ok(Rate::gbps(40)));
    assert_eq!("65pkt".parse(), Ok(QueueSize::Packets(65)));
    assert_eq!("1.7MB".parse(), Ok(QueueSize::Bytes(1_700_000)));
}

#[test]
fn errors_say_what_to_write() {
    assert!("10".parse::<Rate>().unwrap_err().contains("write \"10Gbps\""));
    assert!("100".parse::<QueueSize>().unwrap_err().contains("write \"100pkt\""));
    assert!("10Kb".parse::<Bytes>().unwrap_err().contains("not a unit of size"));
    assert!("10éps".parse::<Rate>().unwrap_err().contains("not a unit of rate"));
    assert!("-1us".parse::<Time>().unwrap_err().contains("negative"));
    assert!("1000h".parse::<Time>().unwrap_err().contains("30 days"));
    assert!("1e400s".parse::<Time>().unwrap_err().contains("too large"));
    assert!("fast".parse::<Rate>().unwrap_err().contains("not a rate"));
    assert!("0bps".parse::<Rate>().unwrap_err().contains("out of range"));
}

#[test]
fn decimals_report_rounding() {
    assert_eq!(scale_decimal("2.0E+06", 1), Ok((2_000_000, true)));
    assert_eq!(scale_decimal("2.5", 1), Ok((3, false)));
    assert_eq!(scale_decimal("1e-300", 1), Ok((0, false)));
    assert_eq!(scale_decimal("1,5", 1), Err(DecimalError::Malformed));
}

#[test]
fn written_quantities_read_back() {
    let mut random = Seed(1).stream();
    for _ in 0..2_000 {
        let value = random.random_range(0..=Time::LIMIT.0) >> random.random_range(0..60);
        assert_eq!(Time(value).to_string().parse(), Ok(Time(value)));
        assert_eq!(Bytes(value).to_string().parse(), Ok(Bytes(value)));
    }
    assert_eq!(format!("{:.4}", Time::micros(10_990)), "10.99 ms");
    assert_eq!(format!("{:.3}", Bytes(42)), "42 B");
}

#[test]
fn long_transfers_do_not_overflow() {
    assert_eq!(Rate::gbps(100).time_for(6_467_616_768), Time(517_409_341_440));
}

#[test]
fn byte_time_is_never_fast_and_at_most_two_picoseconds_slow() {
    assert_eq!(ByteTime::new(Rate::gbps(10)).of(1502), Time(1_201_600));
    for rate in [Rate::MIN, Rate(1_048_576_000), Rate::gbps(3), Rate::gbps(56), Rate::MAX] {
        for bytes in [1, 42, 1500, u16::MAX] {
            assert!(ByteTime::new(rate).of(bytes) - rate.time_for(bytes.into()) <= Time(1));
        }
    }
}
