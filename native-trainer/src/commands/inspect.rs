use std::{collections::BTreeSet, path::PathBuf};

use anyhow::Result;
use ndlab_core::{
    distinguisher::{Architecture, networks::BASELINE},
    model_file::{Card, EarlyEnd, Training},
    notation::grouped,
    plan::Plan,
};
use serde_json::json;

use crate::{
    files,
    options::Json,
    progress,
    terminal::{self, plain},
};

const EXAMPLES: &str = "Examples:
  ndlab inspect sha3.safetensors
  ndlab inspect sha3.safetensors --config > again.toml";

/// Show what a model was trained for, how, and how well it did
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    model: PathBuf,
    /// Print an experiment file that trains the model again
    #[arg(long)]
    config: bool,
    #[command(flatten)]
    json: Json,
}

pub fn run(args: Args) -> Result<()> {
    let model = files::read_model(&args.model)?;
    let (card, blueprint) = (&model.card, model.architecture().blueprint());
    let mut object = json!(card);
    // They are pages of hashes, which only ndlab reads.
    object["training"].as_object_mut().map(|training| training.remove("sketches"));
    object["parameters"] = json!(blueprint.size());
    object["input"] = json!(blueprint.input);
    object["flops"] = json!(model.architecture().flops());
    let layers = blueprint.layers.iter().map(|layer| json!({ "name": layer.name, "output": layer.output, "parameters": layer.size(), "flops": layer.flops }));
    object["layers"] = layers.collect();
    object["config"] = json!(config(card));
    object["commands"] = json!(card.commands());
    let text =
        if args.config { config(card).trim_end().into() } else { describe(card, model.architecture()) };
    terminal::result(args.json, &object, text)
}

fn config(card: &Card) -> String {
    let imported = card.training.lineage.imported_from.as_deref();
    let advice = imported.map(|source| {
        format!("# The first weights were those of {}: import it, and add --from.\n", plain(source))
    });
    let data: BTreeSet<_> = card.lineage().earlier.into_iter().filter_map(|stage| stage.data).collect();
    let data = data.into_iter().map(|name| {
        format!("# It trained on {}: add --data, as the plain `ndlab inspect` shows.\n", plain(&name))
    });
    advice.into_iter().chain(data).chain([Plan::of_card(card).to_toml()]).collect()
}

fn describe(card: &Card, architecture: &Architecture) -> String {
    let (training, blueprint) = (&card.training, architecture.blueprint());
    let size = format!(
        "{} parameters, {} FLOPs a sample",
        grouped(blueprint.size() as u64),
        grouped(architecture.flops())
    );
    let mut fields = vec![
        ("experiment", card.experiment.to_string()),
        ("network", format!("{}\n{size}", card.network)),
        ("log-odds", format!("{:.4} × output {:+.4}", card.calibration.scale, card.calibration.offset)),
    ];
    fields.splice(2..2, super::train::test_fields(card));
    fields.extend(training.lineage.imported_from.as_deref().map(|source| ("imported", plain(source))));
    fields.extend(
        training
            .lineage
            .earlier
            .iter()
            .map(|stage| ("earlier", format!("{}: {}", stage.experiment, stage.budget))),
    );
    if let (Some(budget), Some(recipe)) = (training.budget, training.recipe) {
        let spent =
            format!("{} samples in {}", grouped(training.samples), terminal::duration(training.seconds));
        let recipe = if card.network.name == BASELINE { String::new() } else { format!("\n{recipe}") };
        let end = training.early_end.map(|end| {
            format!(
                ", and then it {}",
                if end == EarlyEnd::Diverged { "diverged" } else { "was interrupted" }
            )
        });
        fields.extend(
            training.data.as_deref().map(|name| ("samples", format!("from the file {}", plain(name)))),
        );
        fields.push((
            "training",
            format!("{budget}, seed {}{recipe}\n{spent}{}", training.seed, end.unwrap_or_default()),
        ));
    }
    let commands: Vec<_> = card.commands().iter().map(|command| plain(command)).collect();
    fields.extend((!commands.is_empty()).then(|| ("rerun", commands.join("\n"))));
    fields.push((
        "made by",
        format!(
            "ndlab {} on {}, in format {}",
            plain(&training.version),
            plain(&training.device),
            card.format
        ),
    ));

    let layers = blueprint.layers.iter().map(|layer| {
        [
            layer.name.clone(),
            format!("{} × {}", layer.output[0], layer.output[1]),
            grouped(layer.size() as u64),
            grouped(layer.flops),
        ]
    });
    let layers = terminal::table(
        [["layer", "output", "parameters", "FLOPs"].map(String::from)].into_iter().chain(layers),
    );
    format!("{}\n\n{layers}{}", terminal::fields(fields), history(training))
}

fn history(training: &Training) -> String {
    let Some(validation) = training.validation else { return String::new() };
    let rows = training.history.iter().enumerate().map(|(index, checkpoint)| {
        [
            grouped(checkpoint.samples),
            checkpoint.training_loss.map(|loss| format!("{loss:.5}")).unwrap_or_default(),
            format!("{:.5}", checkpoint.validation_loss),
            progress::validation(checkpoint) + if index == validation.checkpoint { "  kept" } else { "" },
        ]
    });
    let header = ["samples", "training loss", "validation loss", "accuracy"].map(String::from);
    format!("\n\n{}", terminal::table([header].into_iter().chain(rows)))
}
