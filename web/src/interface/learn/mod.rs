//! The course: short chapters, each with one idea, a live figure, and something to try.

mod bias;
mod flip;
mod guess;
mod help;
mod inside;
mod meaning;
mod pairs;

use yew::prelude::*;

use super::address::use_address;

pub struct Chapter {
    /// Its name in the address.
    pub page: &'static str,
    pub title: &'static str,
    body: fn() -> Html,
}

pub static CHAPTERS: [Chapter; 7] = [
    Chapter { page: "flip", title: "Flip a bit", body: || html!(<flip::Flip />) },
    Chapter { page: "guess", title: "Real or random?", body: || html!(<guess::Guess />) },
    Chapter { page: "bias", title: "Bias", body: || html!(<bias::Bias />) },
    Chapter { page: "inside", title: "Inside the network", body: || html!(<inside::Inside />) },
    Chapter { page: "pairs", title: "Many pairs", body: || html!(<pairs::Pairs />) },
    Chapter { page: "help", title: "Help the network", body: || html!(<help::Help />) },
    Chapter { page: "meaning", title: "What it means", body: || html!(<meaning::Meaning />) },
];

#[derive(Properties, PartialEq)]
pub struct Props {
    pub chapter: usize,
}

#[component]
pub fn Learn(&Props { chapter }: &Props) -> Html {
    let address = use_address();
    let (next_page, next_title) =
        CHAPTERS.get(chapter + 1).map_or(("lab", "The lab"), |next| (next.page, next.title));
    html! {
        <div class="learn">
            <nav class="chapters" aria-label="Chapters">
                for (index, Chapter { page, title, .. }) in CHAPTERS.iter().enumerate() {
                    <a href={address.link(page, &[])} aria-current={(index == chapter).then_some("page")}>
                        <i>{ index + 1 }</i>
                        <span>{ *title }</span>
                    </a>
                }
            </nav>
            <article>
                <h1 tabindex="-1">{ CHAPTERS[chapter].title }</h1>
                { (CHAPTERS[chapter].body)() }
                <a class="next button primary" href={address.link(next_page, &[])}>
                    { format!("Next: {next_title} →") }
                </a>
            </article>
        </div>
    }
}
