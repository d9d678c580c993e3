//! An output in hex, as the standards print it: a sponge's bytes in order, a block's left word first.

use super::{Family, Spec, mask};
use crate::{Error, Result, error::require};

impl Spec {
    /// Hex digits in an output.
    pub fn output_digits(&self) -> usize {
        self.output_words * self.word_digits()
    }

    /// An output's hex digits, without `0x`.
    pub fn print_output(&self, words: &[u64]) -> String {
        words
            .iter()
            .map(|word| format!("{:01$x}", self.in_printed_order(*word), self.word_digits()))
            .collect()
    }

    /// Appends the words of a printed output, and returns its number of digits. Only after `0x` may
    /// leading zeros be left out: without it, a short value may have been cut anywhere.
    pub fn read_output(&self, text: &str, words: &mut Vec<u64>) -> Result<usize> {
        let (digits, is_number) =
            (hex_digits(text)?, text.trim_start().get(1..2).is_some_and(|x| x.eq_ignore_ascii_case("x")));
        let (name, bits, needed, found) = (self.name, self.word_bits, self.output_digits(), digits.len());
        require!(
            found <= needed,
            "{} has {found} hex digits, and does not fit the {needed} of an output of {name}",
            quoted(text)
        );
        require!(
            found == needed || is_number,
            "{} has {found} hex digits, but an output of {name} has {needed}: if a spreadsheet dropped its \
             leading zeros, write the values again, with 0x before each",
            quoted(text)
        );
        let mut digits = std::iter::repeat_n(0, needed - found).chain(digits);
        for _ in 0..self.output_words {
            let word =
                digits.by_ref().take(self.word_digits()).fold(0, |word, digit| word << 4 | u64::from(digit));
            require!(
                word <= mask(bits),
                "{} holds {word:#x}, which does not fit a {bits}-bit word",
                quoted(text)
            );
            words.push(self.in_printed_order(word));
        }
        Ok(found)
    }

    fn word_digits(&self) -> usize {
        self.word_bits.div_ceil(4) as usize
    }

    /// FIPS 202 and SP 800-232 both store a word with its lowest byte first.
    fn in_printed_order(&self, word: u64) -> u64 {
        if matches!(self.family, Family::Keccak | Family::Ascon) { word.swap_bytes() } else { word }
    }
}

/// The values of the hex digits in `text`. It may start with `0x`, and spaces may part them.
pub fn hex_digits(text: &str) -> Result<Vec<u8>> {
    let text = text.trim();
    let mut digits = Vec::from(text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text));
    digits.retain(|byte| *byte != b' ');
    if !digits.is_empty() && digits.iter().fold(true, |all, byte| all & byte.is_ascii_hexdigit()) {
        // A letter's code ends in its value less 9, and has bit 6 set.
        digits.iter_mut().for_each(|digit| *digit = (*digit & 15) + 9 * (*digit >> 6));
        return Ok(digits);
    }
    require!(!text.is_empty(), "it is empty");
    require!(
        !text.contains(['.', ',', '+']) || text.replace(',', ".").parse::<f64>().is_err(),
        "{} is a number as a spreadsheet makes of hex, so its digits are lost: write the values again, with \
         0x before each",
        quoted(text)
    );
    Err(Error::Invalid(format!("{} is not in hex", quoted(text))))
}

fn quoted(text: &str) -> String {
    let start: String = text.chars().take(24).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use sha3::{Digest, Sha3_256};

    use crate::target::{Reduction, find};

    fn read(target: &str, text: &str) -> Result<Vec<u64>, String> {
        let mut words = Vec::new();
        find(target).unwrap().spec().read_output(text, &mut words).map_err(|error| error.to_string())?;
        Ok(words)
    }

    #[test]
    fn a_digest_prints_as_the_standard_does() {
        let (sha3, mut padded) = (find("sha3-256").unwrap(), [0; 17]);
        (padded[0], padded[16]) = (0x06, 1 << 63);
        let words = sha3.run(Reduction { rounds: 24, init_rounds: None }, &padded, &[]);
        let expected: String = Sha3_256::digest([]).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(sha3.spec().print_output(&words), expected);
        assert_eq!(read("sha3-256", &expected), Ok(words));
    }

    #[test]
    fn a_block_starts_with_its_left_word_and_damage_is_named() {
        for text in ["00c9e9bb", " 0X00C9E9BB ", "00c9 e9bb", "0xc9e9bb"] {
            assert_eq!(read("simon32-64", text), Ok(vec![0xc9, 0xe9bb]), "{text}");
        }
        for (text, cause) in [
            ("c9e9bb", "leading zeros"),
            ("1.23E+07", "spreadsheet"),
            ("1,23E+07", "spreadsheet"),
            ("1E+07", "spreadsheet"),
            ("100c9e9bb", "has 9 hex digits"),
            ("0x", "not in hex"),
            ("-0c9e9bb", "not in hex"),
            ("", "empty"),
        ] {
            assert!(read("simon32-64", text).unwrap_err().contains(cause), "{text}");
        }
    }
}
