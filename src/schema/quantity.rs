//! Amounts such as `500m` and `1.5Gi`.

use crate::yaml::{Node, Scalar, Typed};

/// In billionths, which is as fine as the server counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

const DECIMAL: [(&str, i32); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

impl Quantity {
    pub fn of(node: &Node) -> Option<Self> {
        let value = node.as_scalar().map(Scalar::typed).filter(|value| *value != Typed::Null)?;
        Self::parse(&value.to_text())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?;
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = fraction.trim_end_matches('0');
        let mut digits = whole.chars().chain(fraction.chars());
        let mantissa =
            digits.try_fold(0_i128, |sum, c| Some(sum.saturating_mul(10).saturating_add(c.to_digit(10)?.into())))?;

        let (factor, exponent) = if let Some(power) = BINARY.iter().position(|unit| *unit == suffix) {
            (1_i128 << (10 * (power + 1)), 0)
        } else if let Some((_, exponent)) = DECIMAL.iter().find(|(unit, _)| *unit == suffix) {
            (1, *exponent)
        } else {
            (1, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)
        };
        let shift = exponent.saturating_add(9).saturating_sub(i32::try_from(fraction.len()).ok()?);
        let scale = 10_i128.saturating_pow(shift.unsigned_abs().min(40));
        let amount = mantissa.saturating_mul(factor);
        let amount = if shift < 0 { amount / scale } else { amount.saturating_mul(scale) };
        Some(Self(if text.starts_with('-') { -amount } else { amount }))
    }

    pub fn is_negative(self) -> bool {
        self.0 < 0
    }

    pub fn is_positive(self) -> bool {
        self.0 > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal_and_other_units_are_refused() {
        for (a, b) in [("0.5", "500m"), ("1.5Gi", "1536Mi"), ("1e3", "1k"), ("+.1", "100m"), ("1E", "1e18")] {
            assert_eq!(Quantity::parse(a).unwrap(), Quantity::parse(b).unwrap());
        }
        assert!(Quantity::parse("1G") < Quantity::parse("1Gi"));
        assert!(Quantity::parse("1e999999").unwrap().is_positive());
        for bad in ["", "1GB", "1gi", "1K", "1 Gi", "1.2.3", "one"] {
            assert_eq!(Quantity::parse(bad), None, "{bad}");
        }
    }
}
