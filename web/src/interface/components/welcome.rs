use yew::prelude::*;

/// What the page says before it has a model.
#[component]
pub fn Welcome() -> Html {
    html! {
        <section class="welcome">
            <h1>{ "Can a network tell a cipher from chance?" }</h1>
            <p>{ "Drop a model file here to watch it judge fresh samples, and to see where it looks. \
                  The file stays in your browser. To make one:" }</p>
            <pre>{ "ndlab train sha3-256 --rounds 3 --net cbam-resnet -o sha3.safetensors" }</pre>
        </section>
    }
}
