//! Outputs in hex: as their standards print them, or as words.

use super::{Family, Spec, mask};
use crate::{Error, Result, error::require, notation::named_choices};

/// Hex that has so many digits, and none above 1, is taken for binary.
const BINARY_DIGITS: usize = 16;

named_choices! {
    /// How hex spells a sponge's output. A block cipher's has only one order, its words'.
    HexOrder, "order" {
        /// As FIPS 202 and SP 800-232 store a state: each word's lowest byte first.
        Bytes = "bytes",
        /// As numbers: each word's highest digit first.
        Words = "words",
    }
}

impl Spec {
    /// Hex digits in an output.
    pub fn output_digits(&self) -> usize {
        self.output_words * self.word_digits()
    }

    /// An output's hex digits as its standard prints them: a sponge's bytes, a block's left word first.
    pub fn print_output(&self, words: &[u64]) -> String {
        let printed = |word: u64| if self.is_sponge() { word.swap_bytes() } else { word };
        words.iter().map(|word| format!("{:01$x}", printed(*word), self.word_digits())).collect()
    }

    /// An output as words with spaces between them, which has only one reading.
    pub fn print_words(&self, words: &[u64]) -> String {
        words.iter().map(|word| format!("{word:00$x}", self.word_digits())).collect::<Vec<_>>().join(" ")
    }

    /// Whether its output is a permutation's whole state, which people print in either order.
    pub fn is_bare_state(&self) -> bool {
        self.is_sponge() && self.output_words == self.input_words
    }

    /// Whether its outputs' bytes are in another order than their words' digits.
    pub fn is_sponge(&self) -> bool {
        matches!(self.family, Family::Keccak | Family::Ascon)
    }

    fn word_digits(&self) -> usize {
        self.word_bits.div_ceil(4) as usize
    }
}

/// Reads the outputs of one file, or of one paste.
#[derive(Debug)]
pub struct HexReader {
    spec: Spec,
    /// The digits of the output that is being read.
    digits: Vec<u8>,
    /// The most digits that an output has had.
    widest: usize,
    /// The digits so far, while they could all be binary.
    binary_digits: Option<usize>,
}

impl HexReader {
    /// For the outputs of a target of this `spec`.
    pub fn new(spec: Spec) -> Self {
        Self { spec, digits: Vec::new(), widest: 0, binary_digits: Some(0) }
    }

    /// Appends the words of one output, whose `order` the user may have given.
    ///
    /// Only after `0x` may leading zeros be left out: without it, a short value may have been cut anywhere.
    pub fn read(&mut self, text: &str, order: Option<HexOrder>, words: &mut Vec<u64>) -> Result<()> {
        let (Spec { name, word_bits: bits, output_words, .. }, each) = (self.spec, self.spec.word_digits());
        let (parts, is_binary) = (text.split_whitespace().count(), could_be_binary(text));
        let (is_words, mut found) = (parts == output_words, 0);
        require!(parts > 0, "it is empty");
        require!(
            !is_binary || text.len() < output_words * bits as usize || bits == 1,
            "{} is in binary, and outputs are read in hex",
            quoted(text)
        );
        self.digits.clear();
        if is_words {
            for word in text.split_whitespace() {
                found += self.append(word, each, "a word")?;
            }
        } else {
            found = self.append(text, self.spec.output_digits(), "an output")?;
        }
        self.widest = self.widest.max(found);
        self.binary_digits =
            self.binary_digits.filter(|_| is_binary && bits > 1).map(|digits| digits + found);

        let order = match order {
            _ if !self.spec.is_sponge() => HexOrder::Words,
            Some(order) => order,
            None if is_words => HexOrder::Words,
            None if !self.spec.is_bare_state() || 2 * parts == self.digits.len() => HexOrder::Bytes,
            None => {
                return Err(Error::Invalid(format!(
                    "{} may be the state of {name} as words, each with its highest digit first, or as bytes, \
                     each word's lowest first: put spaces between the words or between the bytes, or give a \
                     command --hex words or --hex bytes",
                    quoted(text)
                )));
            }
        };
        for digits in self.digits.chunks(each) {
            let word = digits.iter().fold(0, |word, digit| word << 4 | u64::from(*digit));
            require!(
                word <= mask(bits),
                "{} holds {word:#x}, which does not fit a {bits}-bit word",
                quoted(text)
            );
            words.push(if order == HexOrder::Bytes { word.swap_bytes() } else { word });
        }
        Ok(())
    }

    /// Appends the `needed` digits of `text`, which is `what` of the target, and returns how many it has.
    fn append(&mut self, text: &str, needed: usize, what: &str) -> Result<usize> {
        let (start, name) = (self.digits.len(), self.spec.name);
        append_digits(text, &mut self.digits)?;
        let found = self.digits.len() - start;
        require!(
            found <= needed,
            "{} has {found} hex digits, and does not fit the {needed} of {what} of {name}",
            quoted(text)
        );
        // Of several numbers, any could be the short one.
        require!(
            found == needed || without_prefix(text.trim()).is_some() && !text.trim().contains(' '),
            "{} has {found} hex digits, but {what} of {name} has {needed}: if a spreadsheet dropped its \
             leading zeros, write the values again, with 0x before each",
            quoted(text)
        );
        self.digits.splice(start..start, std::iter::repeat_n(0, needed - found));
        Ok(found)
    }

    /// The most digits that an output has had.
    pub fn widest(&self) -> usize {
        self.widest
    }

    /// Checks what shows only in all the outputs together.
    pub fn finish(&self) -> Result<()> {
        require!(
            self.binary_digits.is_none_or(|digits| digits < BINARY_DIGITS),
            "the outputs have no digit but 0 and 1, so they may be binary: write them in hex, with 0x before each"
        );
        Ok(())
    }
}

/// The hex digits of an output of an unknown cipher, whose words have so many `bits`.
pub fn hex_width(text: &str, bits: u32) -> Result<usize> {
    let (mut digits, parts) = (Vec::new(), text.split_whitespace());
    append_digits(text, &mut digits)?;
    let are_numbers = parts.clone().count() > 1 && parts.clone().all(|part| without_prefix(part).is_some());
    Ok(digits.len().max(if are_numbers { parts.count() * bits.div_ceil(4) as usize } else { 0 }))
}

fn without_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or(text.strip_prefix("0X"))
}

fn could_be_binary(text: &str) -> bool {
    let is_bits = |part: &str| part.strip_prefix("0b").unwrap_or(part).bytes().all(|byte| byte | 1 == b'1');
    text.split_whitespace().all(is_bits)
}

/// Appends the values of the hex digits in `text`. Spaces may part them, and each part may start with `0x`.
fn append_digits(text: &str, digits: &mut Vec<u8>) -> Result<()> {
    let text = text.trim();
    require!(!text.is_empty(), "it is empty");
    for part in text.split_whitespace().map(|part| without_prefix(part).unwrap_or(part)) {
        if part.is_empty() || !part.bytes().fold(true, |all, byte| all & byte.is_ascii_hexdigit()) {
            require!(
                !text.contains(['.', ',', '+']) || text.replace(',', ".").parse::<f64>().is_err(),
                "{} is a number as a spreadsheet makes of hex, so its digits are lost: write the values again, \
                 with 0x before each",
                quoted(text)
            );
            return Err(Error::Invalid(format!("{} is not in hex", quoted(text))));
        }
        // A letter's code ends in its value less 9, and has bit 6 set.
        digits.extend(part.bytes().map(|digit| (digit & 15) + 9 * (digit >> 6)));
    }
    Ok(())
}

fn quoted(text: &str) -> String {
    let start: String = text.chars().take(24).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use sha3::{Digest, Sha3_256};

    use super::{HexOrder::*, *};
    use crate::target::{Reduction, find};

    fn read(target: &str, text: &str, order: Option<HexOrder>) -> Result<Vec<u64>, String> {
        let (mut words, mut reader) = (Vec::new(), HexReader::new(find(target).unwrap().spec()));
        reader
            .read(text, order, &mut words)
            .and_then(|()| reader.finish())
            .map_err(|error| error.to_string())?;
        Ok(words)
    }

    #[test]
    fn a_digest_prints_as_the_standard_does() {
        let (sha3, mut padded) = (find("sha3-256").unwrap(), [0; 17]);
        (padded[0], padded[16]) = (0x06, 1 << 63);
        let words = sha3.run(Reduction { rounds: 24, init_rounds: None }, &padded, &[]);
        let expected: String = Sha3_256::digest([]).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(sha3.spec().print_output(&words), expected);
        for text in [expected, sha3.spec().print_words(&words)] {
            assert_eq!(read("sha3-256", &text, None).as_ref(), Ok(&words));
        }
    }

    #[test]
    fn a_state_is_read_only_where_its_order_is_known() {
        let (spec, words) = (find("ascon-p").unwrap().spec(), vec![0x0123_4567_89ab_cdef, 2, 3, 4 << 60, 5]);
        let bytes: Vec<_> = words
            .iter()
            .flat_map(|word: &u64| word.to_le_bytes())
            .map(|byte| format!("{byte:02X}"))
            .collect();
        for (text, order) in [
            (spec.print_words(&words), None),
            ("0x123456789abcdef 0x2\t0x3  0x4000000000000000 0x5".into(), None),
            (bytes.join(" "), None),
            (spec.print_words(&words).replace(' ', ""), Some(Words)),
            (spec.print_output(&words), Some(Bytes)),
            (bytes.chunks(8).map(<[_]>::concat).collect::<Vec<_>>().join(" "), Some(Bytes)),
        ] {
            assert_eq!(read("ascon-p", &text, order).as_ref(), Ok(&words), "{text}");
        }
        for text in [bytes.concat(), bytes.chunks(4).map(<[_]>::concat).collect::<Vec<_>>().join(" ")] {
            assert!(read("ascon-p", &text, None).unwrap_err().contains("--hex words or --hex bytes"));
        }
    }

    #[test]
    fn a_block_starts_with_its_left_word_and_damage_is_named() {
        for text in ["00c9e9bb", " 0X00C9E9BB ", "00c9 e9bb", "0xc9e9bb", "0xc9 0xe9bb", "00 c9 e9 bb"] {
            assert_eq!(read("simon32-64", text, None), Ok(vec![0xc9, 0xe9bb]), "{text}");
        }
        for (text, cause) in [
            ("c9e9bb", "leading zeros"),
            ("0xc9e9 bb", "leading zeros"),
            ("0x0 0xc9 0x9 0xbb", "leading zeros"),
            ("1.23E+07", "spreadsheet"),
            ("1,23E+07", "spreadsheet"),
            ("1E+07", "spreadsheet"),
            ("100c9e9bb", "has 9 hex digits"),
            ("0x", "not in hex"),
            ("-0c9e9bb", "not in hex"),
            ("", "empty"),
            ("00000000110010011110100110111011", "in binary"),
        ] {
            assert!(read("simon32-64", text, None).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn what_could_be_binary_needs_0x_to_pass_as_hex() {
        for text in ["0110100110111011", "0b10100110111011"] {
            assert!(read("simon64-96", text, None).unwrap_err().contains("may be binary"), "{text}");
        }
        assert_eq!(read("simon64-96", "0x0110100110111011", None), Ok(vec![0x0110_1001, 0x1011_1011]));
    }
}
