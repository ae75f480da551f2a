//! Reading and writing "number unit" text, exactly.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::{Error, Visitor};

/// Why text is not a usable number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalError {
    /// It is not a decimal number.
    Malformed,
    /// It is below zero.
    Negative,
    /// The result does not fit 64 bits.
    TooLarge,
}

/// Multiplies a decimal such as `1.5` or `2e-3` by `scale`, without floating point.
/// Returns the nearest integer, and whether that is exact.
pub fn scale_decimal(text: &str, scale: u64) -> Result<(u64, bool), DecimalError> {
    if let Ok(whole) = text.parse::<u64>() {
        return Ok((whole.checked_mul(scale).ok_or(DecimalError::TooLarge)?, true));
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent = exponent.parse::<i16>().map_err(|_| DecimalError::Malformed)?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = whole.bytes().chain(fraction.bytes()).all(|digit| digit.is_ascii_digit());
    if !all_digits || whole.len() + fraction.len() == 0 {
        return Err(DecimalError::Malformed);
    }
    // Places past the twentieth are below what any unit here resolves.
    let fraction = fraction[..fraction.len().min(20)].trim_end_matches('0');
    let digits = (whole.bytes().chain(fraction.bytes()))
        .try_fold(0u128, |sum, digit| sum.checked_mul(10)?.checked_add(u128::from(digit - b'0')));
    let scaled = digits.and_then(|digits| digits.checked_mul(scale.into())).ok_or(DecimalError::TooLarge)?;
    if scaled > 0 && text.starts_with('-') {
        return Err(DecimalError::Negative);
    }
    let shift = i32::from(exponent) - fraction.len() as i32;
    let power = 10u128.checked_pow(shift.unsigned_abs()).unwrap_or(u128::MAX);
    let (value, exact) = if shift >= 0 {
        (scaled.saturating_mul(power), true)
    } else {
        (scaled / power + u128::from(scaled % power >= power / 2), scaled % power == 0)
    };
    Ok((u64::try_from(value).map_err(|_| DecimalError::TooLarge)?, exact))
}

/// The vocabulary of one kind of quantity.
pub(crate) struct Units {
    /// Such as "time".
    pub name: &'static str,
    /// The units that are written, smallest first, each with its worth in the smallest.
    pub written: &'static [(&'static str, u64)],
    /// The worth of any other spelling that is read.
    pub other: fn(&str) -> Option<u64>,
    /// The unit to suggest for a bare number.
    pub usual: &'static str,
    /// The units to list in an error.
    pub listed: &'static str,
}

impl Units {
    pub fn parse(&self, text: &str) -> Result<u64, String> {
        let Self { name, usual, listed, .. } = self;
        let text = text.trim();
        let number = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '/');
        let unit = &text[number.len()..];
        let number = number.trim().replace('_', "");
        let scale = self.written.iter().find(|(known, _)| *known == unit).map(|(_, scale)| *scale);
        let scale = scale.or_else(|| (self.other)(unit));
        match (scale_decimal(&number, scale.unwrap_or(1)), scale) {
            (Err(DecimalError::Malformed), _) => {
                Err(format!("{text:?} is not a {name}; write a number and a unit, such as \"10{usual}\""))
            }
            (Err(DecimalError::Negative), _) => Err(format!("a {name} cannot be negative; drop the sign")),
            (_, None) if unit.is_empty() => {
                Err(format!("{number} has no unit; write \"{number}{usual}\", or use one of {listed}"))
            }
            (_, None) => Err(format!("{unit:?} is not a unit of {name}; use one of {listed}")),
            (Err(DecimalError::TooLarge), _) => Err(format!("{text:?} is too large; check its unit")),
            (Ok((value, _)), _) => Ok(value),
        }
    }

    /// Writes `value` in the largest unit that it reaches. A precision in the format rounds to that
    /// many significant digits, for people; without one the text reads back exactly.
    pub fn write(&self, f: &mut fmt::Formatter<'_>, value: u64) -> fmt::Result {
        let reached = self.written.iter().rev().find(|(_, scale)| value >= *scale);
        let (unit, scale) = *reached.unwrap_or(&self.written[0]);
        if let Some(digits) = f.precision() {
            let whole_digits = (value / scale).max(1).ilog10() as usize + 1;
            let places = digits.saturating_sub(whole_digits).min(scale.ilog10() as usize);
            return write!(f, "{:.places$} {unit}", value as f64 / scale as f64);
        }
        let fraction = format!(".{:0places$}", value % scale, places = scale.ilog10() as usize);
        write!(f, "{}{}{unit}", value / scale, fraction.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// Reads a quantity from text. A bare number goes to the same parser, which asks for its unit.
pub(crate) struct FromText<T>(pub PhantomData<T>);

impl<T: FromStr<Err = String>> Visitor<'_> for FromText<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number with a unit, in quotes")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! stored_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any($crate::quantity::FromText(std::marker::PhantomData))
            }
        }
    };
}
pub(crate) use stored_as_text;
