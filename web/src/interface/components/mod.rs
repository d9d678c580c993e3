//! The parts of the page. They only draw: the numbers come from `ndlab-core`.

mod attention;
mod difference;
mod masthead;
mod model_card;
mod model_picker;
mod sample_panel;
mod score_strip;
mod welcome;

pub use masthead::Masthead;
pub use model_card::ModelCard;
pub use model_picker::ModelPicker;
pub use sample_panel::SamplePanel;
pub use score_strip::ScoreStrip;
pub use welcome::Welcome;

/// The name of a label, which is also its colour's class.
fn class_name(real: bool) -> &'static str {
    if real { "real" } else { "random" }
}

/// Five marks under a figure of `count` columns, each under its own column.
fn column_axis(count: usize) -> yew::Html {
    let mut marks = [0, count / 4, count / 2, 3 * count / 4, count - 1].to_vec();
    marks.dedup();
    yew::html! {
        <div class="axis" aria-hidden="true">
            for mark in marks {
                <span style={format!("left:{}%", 100.0 * (mark as f64 + 0.5) / count as f64)}>{ mark }</span>
            }
        </div>
    }
}
