use super::*;

fn parse(target: &str, text: &str) -> Result<Difference> {
    Difference::of_input(text, &target::find(target).unwrap().spec())
}

#[test]
fn the_unmixed_view_is_the_difference_before_the_last_linear_layer() {
    for (name, inputs) in [("ascon-p", 5), ("ascon-hash256", 1)] {
        let settings =
            ExperimentSettings { target: Some(name.into()), rounds: Some(3.into()), ..Default::default() };
        let experiment = Experiment::new(&settings).unwrap();
        let (target, reduction) = (experiment.target(), experiment.reduction());
        let [(c0, first), (c1, second)] = [7, 99].map(|word| {
            let steps = target.trace(reduction, &vec![word; inputs], &[]);
            let last = steps.into_iter().filter(|step| step.round == 2 && step.name == "substitution");
            (
                target.run(reduction, &vec![word; inputs], &[]),
                last.flat_map(|step| step.state.into_iter().take(inputs)),
            )
        });
        let mut words = Vec::new();
        experiment.view().apply(&experiment.spec(), &c0, &c1, &mut words);
        assert_eq!(words, first.zip(second).map(|(a, b)| a ^ b).collect::<Vec<_>>());
    }
}

#[test]
fn every_form_of_a_difference_is_read_and_echoed_in_full() {
    for (target, text, full) in [
        ("simon32-64", "0x0,0x40", "0x0000,0x0040"),
        ("simon32-64", " 0 , 0X4A ", "0x0000,0x004a"),
        ("simon32-64", "1:40", "0x0000,0x0040"),
        ("speck32-64", "0x00400000", "0x0040,0x0000"),
        ("speck48-72", "000001800000", "0x000001,0x800000"),
        ("ascon-p", "0x10", "0x10,0x0,0x0,0x0,0x0"),
        ("ascon-p", "4:0xffffffffffffffff,0:1", "0x1,0x0,0x0,0x0,0xffffffffffffffff"),
    ] {
        let difference = parse(target, text).unwrap();
        assert_eq!(difference.to_string(), full);
        assert_eq!(parse(target, full).unwrap(), difference);
        assert_eq!(parse(target, &difference.brief()).unwrap(), difference);
    }
    let spec = target::find("simon32-64").unwrap().spec();
    assert_eq!(Difference::of_key("3:0x40", &spec).unwrap().words(), [0, 0, 0, 0x40]);
}

#[test]
fn a_bad_difference_names_its_fault() {
    let message = parse("simon32-64", "0x40,0,0").unwrap_err().to_string();
    assert_eq!(
        message,
        r#"difference "0x40,0,0" has 3 words, but simon32-64 takes 2, such as 0x0000,0x0040"#
    );
    for (target, text, fault) in [
        ("simon32-64", "0x40", "is ambiguous"),
        ("simon32-64", "0x100400000", "is too long"),
        ("simon32-64", "0x10000,0", "too large for the 16-bit words"),
        ("ascon-p", "0x10000000000000000", "too large for the 64-bit words"),
        ("sha3-256", "17:0x1", "takes 17 words"),
        ("ascon-p", "0:1,0:2", "twice"),
        ("ascon-p", "0:1,2", "for every word or for none"),
        ("ascon-p", "", "not in hex"),
        ("ascon-p", "+1", "not in hex"),
        ("speck32-64", "é123456", "not in hex"),
    ] {
        let message = parse(target, text).unwrap_err().to_string();
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn a_zero_difference_needs_a_key_difference() {
    let with_key = |key_diff: &str| {
        let (target, diff) = (Some("simeck32-64".into()), Some("0,0".into()));
        Experiment::new(&ExperimentSettings {
            target,
            diff,
            rounds: Some(9.into()),
            key_diff: Some(key_diff.into()),
            ..Default::default()
        })
    };
    assert!(with_key("0,0,0,0x40").is_ok());
    assert!(with_key("0,0,0,0").unwrap_err().to_string().contains("zero"));
}

#[test]
fn the_views_give_their_documented_words() {
    let target = target::find("simon32-64").unwrap();
    let (spec, [p0, p1], key) = (target.spec(), [[0x1234, 0x5678], [0x9abc, 0xdef0]], [0x1111, 0x2222, 0, 0]);
    let after = |rounds, input: &[u64]| target.run(Reduction { rounds, init_rounds: None }, input, &key);
    let (c0, c1) = (after(2, &p0), after(2, &p1));
    let [l0, r0, l1, r1] = [c0[0], c0[1], c1[0], c1[1]];
    // Both round keys are zero, so undoing two rounds gives the plaintexts' differences exactly.
    let [u, v] = [p0[0] ^ p1[0], p0[1] ^ p1[1]];
    for (name, expected) in [
        ("pair", vec![l0, r0, l1, r1]),
        ("diff", vec![l0 ^ l1, r0 ^ r1]),
        ("triplet", vec![l0, r0, l1, r1, l0 ^ l1, r0 ^ r1]),
        ("feistel-3", vec![r0, r1, u]),
        ("feistel-7", vec![l0 ^ l1, r0 ^ r1, l0, r0, l1, r1, u]),
        ("feistel-8", vec![l0 ^ l1, r0 ^ r1, l0, r0, l1, r1, u, v]),
    ] {
        let (view, mut words) = (view::find(Some(name), &spec).unwrap(), Vec::new());
        view.apply(&spec, &c0, &c1, &mut words);
        assert_eq!(((view.words)(&spec), words), (Some(expected.len()), expected), "{name}");
    }
}
