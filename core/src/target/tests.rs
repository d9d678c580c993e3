use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use super::*;

fn words(text: &str) -> Vec<u64> {
    text.split(',').map(|word| u64::from_str_radix(word, 16).unwrap()).collect()
}

fn run(name: &str, rounds: u32, input: &[u64], key: &[u64]) -> Vec<u64> {
    find(name).unwrap().run(Reduction { rounds, init_rounds: None }, input, key)
}

fn random(rng: &mut ChaCha8Rng, count: usize, bits: u32) -> Vec<u64> {
    (0..count).map(|_| rng.random::<u64>() & mask(bits)).collect()
}

fn little_endian(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

#[test]
fn the_designers_vectors_hold() {
    for line in [
        "simon32-64 1918,1110,0908,0100 6565,6877 c69b,e9bb",
        "simon48-72 121110,0a0908,020100 612067,6e696c dae5ac,292cac",
        "simon48-96 1a1918,121110,0a0908,020100 726963,20646e 6e06a5,acf156",
        "simon64-96 13121110,0b0a0908,03020100 6f722067,6e696c63 5ca2e27f,111a8fc8",
        "simon64-128 1b1a1918,13121110,0b0a0908,03020100 656b696c,20646e75 44c8fc20,b9dfa07a",
        "simon96-96 0d0c0b0a0908,050403020100 2072616c6c69,702065687420 602807a462b4,69063d8ff082",
        "simon96-144 151413121110,0d0c0b0a0908,050403020100 746168742074,73756420666f ecad1c6c451e,3f59c5db1ae9",
        "simon128-128 0f0e0d0c0b0a0908,0706050403020100 6373656420737265,6c6c657661727420 49681b1e1e54fe3f,65aa832af84e0bbc",
        "simon128-192 1716151413121110,0f0e0d0c0b0a0908,0706050403020100 206572656874206e,6568772065626972 c4ac61effcdc0d4f,6c9c8d6e2597b85b",
        "simon128-256 1f1e1d1c1b1a1918,1716151413121110,0f0e0d0c0b0a0908,0706050403020100 74206e69206d6f6f,6d69732061207369 8d2b5579afc8a3a0,3bf72a87efe7b868",
        "simeck32-64 1918,1110,0908,0100 6565,6877 770d,2c76",
        "simeck48-96 1a1918,121110,0a0908,020100 726963,20646e f3cf25,e33b36",
        "simeck64-128 1b1a1918,13121110,0b0a0908,03020100 656b696c,20646e75 45ce6902,5f7ab7ed",
        "speck32-64 1918,1110,0908,0100 6574,694c a868,42f2",
        "speck64-128 1b1a1918,13121110,0b0a0908,03020100 3b726574,7475432d 8c6fa548,454e028b",
    ] {
        let [name, key, plain, cipher] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let rounds = find(name).unwrap().spec().full_rounds;
        assert_eq!(run(name, rounds, &words(plain), &words(key)), words(cipher), "{name}");
    }
}

#[test]
fn the_digest_of_the_empty_message_is_the_standards() {
    let hex =
        |words: Vec<u64>| little_endian(&words).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let mut padded = [0; 17];
    (padded[0], padded[16]) = (0x06, 1 << 63);
    assert_eq!(
        hex(run("sha3-256", 24, &padded, &[])),
        "a7ffc6f8bf1ed76651c14756a061d662f580ff4de43b49fa82d80a4b80f8434a"
    );
    assert_eq!(
        hex(run("ascon-hash256", 12, &[1], &[])),
        "0b3be5850f2f6b98caf29f8fdea89b64a1fa70aa249b8f839bd53baa304d92b2"
    );
}

#[test]
fn every_target_matches_the_reduced_round_vectors() {
    let mut covered = std::collections::HashSet::new();
    for line in include_str!("vectors.txt").lines().filter(|line| !line.starts_with('#')) {
        let [name, rounds, init, output] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let target = find(name).unwrap();
        let Spec { word_bits, input_words, key_words, .. } = target.spec();
        let derive = |first: u64, count| {
            (first..)
                .take(count)
                .map(|i| 0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(i) >> (64 - word_bits))
                .collect::<Vec<_>>()
        };
        let reduction = Reduction { rounds: rounds.parse().unwrap(), init_rounds: init.parse().ok() };
        assert_eq!(
            target.run(reduction, &derive(1, input_words), &derive(101, key_words)),
            words(output),
            "{line}"
        );
        covered.insert(name);
    }
    assert_eq!((covered.len(), TARGETS.len()), (27, 27));
}

#[test]
fn the_permutations_match_rustcrypto() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    macro_rules! compare {
        ($($keccak:literal $ascon:literal),+) => {$(
            let mut state: [u64; 25] = rng.random();
            let ours = run("keccak-p", $keccak, &state, &[]);
            ::keccak::Keccak::new().with_p1600::<$keccak>(|permute| permute(&mut state));
            assert_eq!(ours, state);

            let mut state: [u64; 5] = rng.random();
            let ours = run("ascon-p", $ascon, &state, &[]);
            ::ascon::permute::<$ascon>(&mut state);
            assert_eq!(ours, state);
        )+};
    }
    compare!(1 1, 2 2, 3 3, 4 4, 5 5, 12 8, 24 12);
}

#[test]
fn the_hashes_match_rustcrypto() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    // A block is a message one byte shorter, and its padding.
    let mut block = random(&mut rng, 17, 64);
    block[16] = 0x86 << 56 | block[16] >> 8;
    let digest = <sha3::Sha3_256 as sha3::Digest>::digest(&little_endian(&block)[..135]);
    assert_eq!(little_endian(&run("sha3-256", 24, &block, &[])), digest[..]);

    let block = [1 << 56 | rng.random::<u64>() >> 8];
    let digest = <ascon_hash::AsconHash256 as ascon_hash::Digest>::digest(&little_endian(&block)[..7]);
    assert_eq!(little_endian(&run("ascon-hash256", 12, &block, &[])), digest[..]);
}

#[test]
fn every_speck_matches_rustcrypto() {
    use speck_cipher::{
        cipher::{Block, BlockCipherEncrypt, KeyInit},
        *,
    };

    fn compare<C: KeyInit + BlockCipherEncrypt>(name: &str) {
        let (spec, mut rng) = (find(name).unwrap().spec(), ChaCha8Rng::seed_from_u64(3));
        let bytes = |words: &[u64]| {
            words
                .iter()
                .flat_map(|word| word.to_be_bytes()[8 - spec.word_bits as usize / 8..].to_vec())
                .collect::<Vec<_>>()
        };
        let (plain, key) =
            (random(&mut rng, 2, spec.word_bits), random(&mut rng, spec.key_words, spec.word_bits));
        let mut block = Block::<C>::try_from(&bytes(&plain)[..]).unwrap();
        C::new_from_slice(&bytes(&key)).unwrap().encrypt_block(&mut block);
        assert_eq!(bytes(&run(name, spec.full_rounds, &plain, &key)), block[..], "{name}");
    }
    compare::<Speck32_64>("speck32-64");
    compare::<Speck48_72>("speck48-72");
    compare::<Speck48_96>("speck48-96");
    compare::<Speck64_96>("speck64-96");
    compare::<Speck64_128>("speck64-128");
    compare::<Speck96_96>("speck96-96");
    compare::<Speck96_144>("speck96-144");
    compare::<Speck128_128>("speck128-128");
    compare::<Speck128_192>("speck128-192");
    compare::<Speck128_256>("speck128-256");
}

#[test]
fn a_trace_names_each_step_and_ends_in_the_output() {
    let reduction = Reduction { rounds: 2, init_rounds: None };
    for (name, steps) in [
        ("keccak-p", "θ ρ π χ ι"),
        ("ascon-p", "constant substitution diffusion"),
        ("simon48-72", "round"),
        ("speck32-64", "round"),
    ] {
        let (target, mut rng) = (find(name).unwrap(), ChaCha8Rng::seed_from_u64(4));
        let spec = target.spec();
        let (input, key) = (
            random(&mut rng, spec.input_words, spec.word_bits),
            random(&mut rng, spec.key_words, spec.word_bits),
        );
        let trace = target.trace(reduction, &input, &key);
        let expected: Vec<_> =
            (0..2).flat_map(|round| steps.split(' ').map(move |step| (round, step))).collect();
        assert_eq!(trace.iter().map(|step| (step.round, step.name)).collect::<Vec<_>>(), expected);
        assert_eq!(trace[trace.len() - 1].state, target.run(reduction, &input, &key));
    }
}
