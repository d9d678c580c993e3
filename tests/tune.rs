//! `tune`: its ranges, early stopping and journal.

use crate::support::{QUICK, Sandbox, numbers};

#[test]
fn a_search_resumes_stops_poor_trials_and_writes_the_best() {
    let sandbox = Sandbox::new();
    let first = sandbox.json(&format!("tune {QUICK} --trials 3 -o best.toml"));
    let more = sandbox.json(&format!("tune {QUICK} --trials 12 -o best.toml"));
    let trials = more["trials"].as_array().unwrap();
    assert_eq!((trials.len(), &trials[..3]), (12, &first["trials"].as_array().unwrap()[..]));
    assert!(trials.iter().any(|trial| trial["pruned"] == true));
    for (index, trial) in trials.iter().enumerate() {
        let [low, high] = numbers(&trial["lr"])[..] else { panic!("{trial}") };
        assert!(
            (1e-5..=5e-4).contains(&low)
                && (1e-3..=5e-3).contains(&high)
                && (1e-6..=1e-3).contains(&trial["l2"].as_f64().unwrap())
        );
        assert!(trial["validation_accuracy"].as_f64() <= more["best"]["validation_accuracy"].as_f64());
        assert!(!trials[..index].contains(trial), "a resumed search repeats itself");
    }

    let trained = sandbox.json("train --config best.toml --device cpu -o best");
    assert_eq!((&trained["test"], &trained["network"]["kernel"]), (&more["test"], &more["best"]["kernel"]));
    sandbox.refuses(&format!("tune {QUICK} --seed 1 -o best.toml"), "records a search with other settings");
    sandbox.write("best.toml", "# edited");
    sandbox.refuses(&format!("tune {QUICK} -o best.toml"), "--force");
}
