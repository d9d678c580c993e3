//! The commands that train a model again.

use super::Settings;
use crate::{
    model_file::{Card, Stage},
    notation::path_word,
    training::TrainingSettings,
};

impl Stage {
    /// Its settings, as a stage of the model of `card`.
    pub fn settings(&self, card: &Card) -> Settings {
        Settings::exactly(
            &self.experiment,
            &card.network,
            TrainingSettings::exactly(self.seed, &self.budget, &self.recipe),
        )
    }
}

impl Card {
    /// One command for each stage, the last of which writes `again.safetensors`. There are none for
    /// a model that was imported, or that a program trained on a target of its own.
    pub fn commands(&self) -> Vec<String> {
        let (stages, training) = (self.lineage().earlier, &self.training);
        let is_repeatable = |stage: &Stage| {
            let spec = stage.experiment.spec();
            crate::target::find(spec.name).is_ok() || spec.is_custom() && stage.data.is_some()
        };
        if training.lineage.imported_from.is_some() || !stages.iter().all(is_repeatable) {
            return Vec::new();
        }
        let machine = [
            ("precision", training.precision.clone()),
            ("threads", training.threads.map(|threads| threads.to_string())),
        ];
        let file = |number| {
            if number == stages.len() {
                "again.safetensors".into()
            } else {
                format!("stage{number}.safetensors")
            }
        };
        let command = |(number, stage): (usize, &Stage)| {
            let spec = stage.experiment.spec();
            let own = [
                ("data", stage.data.clone()),
                ("hex", stage.hex.map(|order| order.to_string())),
                ("word-bits", spec.is_custom().then(|| spec.word_bits.to_string())),
                ("from", (number > 1).then(|| file(number - 1))),
                ("device", (training.device == "cpu").then(|| "cpu".into())),
            ];
            let flags = own
                .iter()
                .chain(&machine)
                .filter_map(|(name, value)| Some(format!(" --{name} {}", path_word(value.as_ref()?))));
            format!("{}{} -o {}", stage.settings(self).command(), flags.collect::<String>(), file(number))
        };
        (1..).zip(&stages).map(command).collect()
    }
}
