//! Every chapter, with its numbers beside the command's for the same seed.

use super::{DOWN, ENTER, RIGHT, Visit, percent};
use crate::support::{assert_close, numbers};

#[test]
#[ignore = "needs the built page and Chromium"]
fn a_flipped_bit_spreads_and_the_address_follows() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("");
    page.wait_for("#state-difference", "After θ of round 1: 11 of 1600");
    // Eight rows down is the same bit of the next lane in the column, which cancels the parity.
    page.press("#input-difference .plot", &format!("{}{ENTER}", DOWN.to_string().repeat(8)));
    page.wait_for("#state-difference", "2 of 1600");
    assert_eq!(page.evaluate("location.search"), "?diff=0:0x1,5:0x1");
    page.travel("back");
    page.wait_for("#state-difference", "11 of 1600");
    page.travel("forward");
    page.wait_for("#state-difference", "2 of 1600");
    visit.check();

    let image =
        String::from_utf8(page.download("#state-difference [aria-label*=SVG]", "state-difference.svg"))
            .unwrap();
    assert!(
        image.contains("xmlns=")
            && image.contains("2 of 1600")
            && image.contains("fill=\"rgb(")
            && image.contains(">differs<")
    );

    let picture = page.download("#state-difference [aria-label*=PNG]", "state-difference.png");
    let colours = format!(
        "{{ const image = await createImageBitmap(new Blob([new Uint8Array({picture:?})]));
        const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
        context.drawImage(image, 0, 0);
        return new Set(new Uint32Array(context.getImageData(0, 0, image.width, image.height).data.buffer)).size }}"
    );
    assert!(picture.starts_with(b"\x89PNG") && page.evaluate(&colours).as_u64() > Some(10));

    // Seed 2's first sample is real, so its outputs are those of the last step.
    visit.open("target=simon32-64&step=12&seed=2");
    visit.sandbox.text("data simon32-64 --rounds 12 --seed 2 --samples 1 -o d.npz");
    assert_eq!(visit.sandbox.array::<u8>("d.npz", "y").1, [1]);
    let [c0, c1] = ["c0", "c1"].map(|name| visit.sandbox.array::<u16>("d.npz", name).1);
    let bits: Vec<_> =
        (0..32).map(|bit| f64::from((c0[bit / 16] ^ c1[bit / 16]) >> (bit % 16) & 1)).collect();
    assert_eq!(visit.column("state-difference", "", 2), bits);
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn a_bad_address_gets_a_message_and_the_page_keeps_its_state() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("page=bias&samples=1e4&rounds=2");
    let before = page.text(".verdict");
    page.press("[name=diff]", &format!("<b>{ENTER}"));
    page.wait_for("[role=alert]", "\"<b>\" is not in hex");
    assert_eq!(page.text(".verdict"), before);
    for (query, cause) in [
        ("page=nowhere", "unknown page"),
        ("seed=-1", "seed takes a whole number"),
        ("step=99", "step takes a whole number from 0 to 20"),
        ("device=abacus", "unknown device"),
        ("page=guess&guesses=2", "guesses takes"),
        ("page=models&model=gone", "there is no model \"gone\""),
        ("page=lab&filters=many", "\"many\" is not a whole number"),
        ("page=lab&batch=1e5&filters=64", "the page's limit"),
    ] {
        visit.open(query);
        page.wait_for("[role=alert]", cause);
        page.wait_until("!!document.querySelector('main svg')");
    }
    page.assert_accessible();
    page.assert_no_console_errors();
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn the_game_and_the_bias_map_have_the_commands_numbers() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("page=guess&rounds=3&seed=5");
    visit.take("sha3-256-3r-small");
    let scores = visit.sandbox.scores("m", 5, 10, "cpu");
    let labels = visit.sandbox.array::<u8>("samples.npz", "y").1;
    (0..10).for_each(|_| page.click(".answer.real"));
    let right = scores.iter().zip(&labels).filter(|(score, label)| (**score > 0.5) == (**label == 1)).count();
    page.wait_for("tr:first-child .total", &format!("{} of 10", labels.iter().sum::<u8>()));
    page.wait_for("tr:last-child .total", &format!("{right} of 10"));
    page.wait_for(".accuracy", &percent(&visit.sandbox.json("eval m --seed 5 --samples 4000 --device cpu")));
    visit.check();

    page.click(".next");
    page.wait_for("h1", "Bias");
    page.settle();
    let command = page.text(".command code").replace("ndlab ", "");
    assert!(command.ends_with("--seed 5"), "{command}");
    let bits = visit.sandbox.json(&command)["bits"].take();
    let biases: Vec<_> = bits.as_array().unwrap().iter().map(|bit| bit["bias"].as_f64().unwrap()).collect();
    assert_eq!(visit.column("bias", "", 2), biases);
    visit.check();

    // A count can be stopped, and a new one shows nothing of the old.
    page.click("[data-name=samples] [value='1e8']");
    page.wait_until(
        "document.querySelector('.progress')?.checkVisibility({ visibilityProperty: true }) ?? false",
    );
    page.click(".progress button");
    page.wait_for(".progress button", "Run again");
    let stale = page.evaluate("{ document.querySelector(`[value='1e4']`).click(); await new Promise(done => setTimeout(done)); return document.querySelector('#bias b')?.textContent ?? '248' }");
    assert!(stale.as_str().unwrap().contains("248"), "{stale}");
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn the_inside_of_a_network_shows_the_workers_attention_and_the_commands_scores() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("page=inside&seed=3&sample=2");
    visit.take("sha3-256-3r");
    let score: f64 = page.text(".verdict strong").parse().unwrap();
    assert_close(&[score], &visit.sandbox.scores("m", 3, 3, "cpu")[2..], 1e-4);

    let answer = page
        .evaluate("ndlab.score(await (await fetch('gallery/sha3-256-3r.safetensors')).arrayBuffer(), 3, 3)");
    let [spatial, channel] =
        ["spatial", "channel"].map(|map| visit.column(&format!("{map}-attention"), "", 2));
    assert_close(&spatial, &numbers(&answer["spatial"][2]), 1e-6);
    assert_close(&channel, &numbers(&answer["channel"][2]), 1e-6);
    let before = visit.column("features-before", "", 2);
    let product: Vec<_> = (0..4096).map(|at| before[at] * channel[at / 64] * spatial[at % 64]).collect();
    assert_close(&visit.column("features-after", "", 2), &product, 1e-5);
    page.press("#features-after .plot", &format!("{RIGHT}{RIGHT}{DOWN}"));
    page.wait_for("#features-after .readout", "F[1, 2] × Mc[1] × Ms[2] = ");

    let accuracy = |model: &str| {
        visit.take(model);
        100.0 * visit.sandbox.json("eval m --seed 3 --samples 4e4 --device cpu")["accuracy"].as_f64().unwrap()
    };
    assert_close(&visit.column("twin", "", 1), &["sha3-256-3r", "sha3-256-3r-plain"].map(accuracy), 0.01);
    assert_eq!(
        ["occlusion", "twin-weights", "bias"].map(|figure| visit.column(figure, "", 2).len()),
        [768, 768, 256]
    );
    page.click("[data-name=of] [value=difference]");
    page.wait_for(".verdict", "less that of");
    assert_eq!(visit.column("spatial-attention", "", 2), visit.column("attention-gap", "", 2));
    visit.check();

    for (model, figure, title) in [
        ("simon32-64-9r", "#channel-attention", "Gates"),
        ("simeck32-64-10r", "#weights", "weight on each bit"),
    ] {
        visit.open(&format!("page=inside&model={model}"));
        page.wait_for(figure, title);
        visit.check();
    }
}

#[test]
#[ignore = "needs the built page and Chromium"]
fn the_last_chapters_train_and_test_as_the_command_does() {
    let visit = Visit::new();
    let page = &visit.browser;
    visit.open("page=pairs&seed=4");
    visit.take("ascon-hash256-4r-table");
    page.click("[data-name=times] [value='16']");
    page.wait_for(
        ".accuracy",
        &percent(&visit.sandbox.json("eval m --seed 4 --pairs 16 --samples 1e4 --device cpu")),
    );
    visit.check();

    let train = |flags: &str| {
        visit
            .sandbox
            .json(&format!("train {flags} --test-samples 1e4 --seed 4 --device cpu --precision full --force"))
    };
    let accuracy = |figures: &serde_json::Value| 100.0 * figures["accuracy"].as_f64().unwrap();
    page.click(".next");
    page.wait_for("h1", "Help the network");
    visit.check();
    let unmixed =
        train("ascon-hash256 --rounds 4 --net cbam-resnet --filters 8 --kernel 1 --batch 100 --samples 3e4");
    let (networks, tables) = (visit.column("network", "", 1), visit.column("table", "", 1));
    assert_close(
        &[networks[1], tables[1]],
        &[accuracy(&unmixed["test"]), accuracy(&unmixed["baseline"])],
        0.3,
    );
    assert!(networks[0] < 53.0 && networks[2] > networks[1] + 10.0, "{networks:?}");

    visit.open("page=meaning&cipher=simon&seed=4");
    let (single, related) = (visit.column("rounds", "one key", 2), visit.column("rounds", "related", 2));
    let expected = ["--rounds 9", "--rounds 32", "--rounds 11 --key-diff 0,0,0,0x40"]
        .map(|flags| accuracy(&train(&format!("simon32-64 {flags} --net table --samples 1e5"))["test"]));
    assert_close(&[single[8], single[31], related[10]], &expected, 0.02);
    visit.check();
}
