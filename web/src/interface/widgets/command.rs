//! The command that does what the page does.

use yew::prelude::*;

use crate::interface::browser;

#[derive(Properties, PartialEq)]
pub struct Props {
    pub text: AttrValue,
}

#[component]
pub fn Command(Props { text }: &Props) -> Html {
    let (code, copied) = (use_node_ref(), use_state(|| None));
    let label = if copied.as_ref() == Some(text) { "Copied" } else { "Copy" };
    let onclick = {
        let (code, text) = (code.clone(), text.clone());
        move |_| copied.set(code.get().is_some_and(|code| browser::copy(&code)).then(|| text.clone()))
    };
    html! {
        <div class="command">
            <code ref={code}>
                for (index, flag) in text.split(" --").enumerate() {
                    if index == 0 { { flag.to_owned() } } else { { " " }<span>{ format!("--{flag}") }</span> }
                }
            </code>
            <button {onclick} aria-label={format!("{label} the command")}>{ label }</button>
        </div>
    }
}
