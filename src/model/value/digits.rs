//! Numbers to text and back, as Hive and Java spell them.

use core::fmt::NumBuffer;
use std::fmt;
use std::io::Write;
use std::str::FromStr;

use crate::model::moment::FOUR_DIGIT_YEARS;
use crate::model::{DateStyle, Moment};

/// How many digits come before and after the point, in a number with no sign, exponent or leading zero.
#[inline]
pub fn plain_digits(text: &[u8]) -> Option<(usize, usize)> {
    let whole = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let fraction = match &text[whole..] {
        [] => 0,
        [b'.', rest @ ..] if !rest.is_empty() && rest.iter().all(u8::is_ascii_digit) => rest.len(),
        _ => return None,
    };
    (whole == 1 || whole > 1 && text[0] != b'0').then_some((whole, fraction))
}

/// A file may hold days that no text of ours names. They are spelled as what they are.
pub fn spell_day(days: i128, out: &mut Vec<u8>) {
    match days {
        _ if i64::try_from(days).is_ok_and(|days| FOUR_DIGIT_YEARS.contains(&days)) => {
            Moment::from_day_number(days as i64).spell(DateStyle::Dashes, out)
        }
        -90_000_000..=90_000_000 => {
            let (year, month, day) = Moment::from_day_number(days as i64).ymd();
            let _ = write!(out, "{year:+05}-{month:02}-{day:02}");
        }
        _ => out.extend_from_slice(if days < 0 { b"-infinity" } else { b"infinity" }),
    }
}

pub fn spell_nanos(nanos: i128, out: &mut Vec<u8>) {
    let seconds = nanos.div_euclid(1_000_000_000) as i64;
    spell_day(seconds.div_euclid(86_400).into(), out);
    if out.ends_with(b"infinity") {
        return;
    }
    let time = seconds.rem_euclid(86_400);
    for (before, part) in [(b' ', time / 3600), (b':', time / 60 % 60), (b':', time % 60)] {
        out.extend([before, b'0' + part as u8 / 10, b'0' + part as u8 % 10]);
    }
    let fraction = (nanos - i128::from(seconds) * 1_000_000_000) as u32;
    if fraction != 0 {
        let _ = write!(out, ".{fraction:09}");
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

/// The number times 10^scale, if that is a whole number.
pub fn scaled(text: &[u8], scale: usize) -> Option<i128> {
    let (negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let (text, exponent) = match text.iter().position(|byte| matches!(byte, b'e' | b'E')) {
        Some(at) => (&text[..at], str::from_utf8(&text[at + 1..]).ok()?.parse::<i16>().ok()?),
        None => (text, 0),
    };
    let (whole, mut fraction) = match text.iter().position(|&byte| byte == b'.') {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => (text, &[][..]),
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    let digits = whole.iter().chain(fraction).try_fold(0_u128, |sum, digit| {
        (digit.is_ascii_digit() && sum <= u128::MAX / 20).then(|| sum * 10 + u128::from(digit - b'0'))
    })?;
    let shift = scale as i64 + i64::from(exponent) - fraction.len() as i64;
    let factor = 10_u128.checked_pow(u32::try_from(shift.unsigned_abs()).ok()?)?;
    let size = match shift {
        0.. => digits.checked_mul(factor)?,
        _ => digits.is_multiple_of(factor).then(|| digits / factor)?,
    };
    i128::try_from(size).ok().map(|size| if negative { -size } else { size })
}

pub fn spell_decimal(number: i128, scale: usize, out: &mut Vec<u8>) {
    let mut buffer = NumBuffer::new();
    let digits = number.unsigned_abs().format_into(&mut buffer).as_bytes();
    if number < 0 {
        out.push(b'-');
    }
    out.extend(std::iter::repeat_n(b'0', (scale + 1).saturating_sub(digits.len())));
    out.extend_from_slice(digits);
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

/// Digits that overflow to infinity are refused; `Infinity` itself is a value.
pub fn float<F: FromStr + Into<f64> + Copy>(text: &[u8]) -> Option<F> {
    let number: F = str::from_utf8(text).ok()?.parse().ok()?;
    (number.into().is_finite() || !text.iter().any(u8::is_ascii_digit)).then_some(number)
}

pub fn float_order(number: f64) -> i128 {
    let size = i128::from(number.abs().to_bits());
    if number < 0.0 { -size } else { size }
}

pub fn spell_like_java<F: Into<f64> + Copy + fmt::Display + fmt::UpperExp>(number: F, out: &mut Vec<u8>) {
    let (wide, start) = (number.into(), out.len());
    let _ = match wide.abs() {
        size if size.is_nan() => return out.extend_from_slice(b"NaN"),
        f64::INFINITY => return out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" }),
        0.0 | 1e-3..1e7 => write!(out, "{number}"),
        _ => write!(out, "{number:E}"),
    };
    if !out[start..].contains(&b'.') {
        let end = out[start..].iter().position(|&byte| byte == b'E').map_or(out.len(), |at| start + at);
        out.splice(end..end, *b".0");
    }
}
