//! Controls that each set one value of the address.

use std::rc::Rc;

use web_sys::{HtmlInputElement, HtmlSelectElement};
use yew::prelude::*;

use crate::interface::{
    address::{Address, use_address},
    library::{Entry, use_library},
};

/// Options that are called by their values.
pub fn options<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<(String, String)> {
    values.into_iter().map(|value| (value.to_string(), value.to_string())).collect()
}

#[derive(Clone, Properties, PartialEq)]
pub struct Props {
    pub label: AttrValue,
    /// Its name in the address.
    pub name: &'static str,
    pub value: AttrValue,
    /// Each one's value and text.
    #[prop_or_default]
    pub options: Vec<(String, String)>,
    /// The values that a change of this one makes void.
    #[prop_or_default]
    pub clears: &'static [&'static str],
}

impl Props {
    fn set(&self, address: &Address, value: &str) {
        address
            .set(&self.clears.iter().map(|name| (*name, "")).chain([(self.name, value)]).collect::<Vec<_>>());
    }
}

/// A drop-down list.
#[component]
pub fn Menu(props: &Props) -> Html {
    let (address, select, own) = (use_address(), use_node_ref(), props.clone());
    use_effect({
        // Once the user has chosen, an option's attribute no longer selects it.
        let (select, value) = (select.clone(), props.value.clone());
        move || select.cast::<HtmlSelectElement>().into_iter().for_each(|select| select.set_value(&value))
    });
    let onchange =
        move |event: Event| own.set(&address, &event.target_unchecked_into::<HtmlSelectElement>().value());
    html! {
        <label class="control">
            <span>{ props.label.clone() }</span>
            <select ref={select} name={props.name} {onchange}>
                for (value, text) in props.options.iter().cloned() { <option {value}>{ text }</option> }
            </select>
        </label>
    }
}

/// A few options side by side.
#[component]
pub fn Chips(props: &Props) -> Html {
    let address = use_address();
    let chip = |(value, text): (String, String)| {
        let (address, own, is_chosen) = (address.clone(), props.clone(), props.value == value);
        html!(
            <button
                value={value.clone()}
                aria-pressed={is_chosen.to_string()}
                onclick={move |_| own.set(&address, &value)}
            >
                { text }
            </button>
        )
    };
    html! {
        <div class="control" role="group" aria-label={props.label.clone()} data-name={props.name}>
            <span aria-hidden="true">{ props.label.clone() }</span>
            <div class="chips">{ for props.options.iter().cloned().map(chip) }</div>
        </div>
    }
}

/// Text. While the address has none, `value` shows what is in force.
#[component]
pub fn Field(props: &Props) -> Html {
    let (address, own) = (use_address(), props.clone());
    let value = address.get(props.name).unwrap_or_default();
    let onchange = move |event: Event| {
        own.set(&address, event.target_unchecked_into::<HtmlInputElement>().value().trim())
    };
    html! {
        <label class="control">
            <span>{ props.label.clone() }</span>
            <input
                name={props.name}
                {value}
                placeholder={props.value.clone()}
                {onchange}
                autocomplete="off"
                autocapitalize="off"
                spellcheck="false"
            />
        </label>
    }
}

#[derive(Properties, PartialEq)]
pub struct StepperProps {
    pub label: &'static str,
    pub name: &'static str,
    pub value: u64,
    pub last: u64,
}

/// A number from 0, with a button to each side.
#[component]
pub fn Stepper(&StepperProps { label, name, value, last }: &StepperProps) -> Html {
    let address = use_address();
    let button = |word: &str, arrow: &'static str, to: Option<u64>| {
        let address = address.clone();
        let onclick = move |_| to.into_iter().for_each(|to| address.set(&[(name, &to.to_string())]));
        // A disabled button would lose the keyboard's focus.
        html!(
            <button aria-label={format!("{word} {name}")} aria-disabled={to.is_none().to_string()} {onclick}>
                { arrow }
            </button>
        )
    };
    html! {
        <div class="control" role="group" aria-label={label}>
            <span aria-hidden="true">{ label }</span>
            <div class="chips">
                { button("Previous", "←", value.checked_sub(1)) }
                <output>{ value }</output>
                { button("Next", "→", (value < last).then_some(value + 1)) }
            </div>
        </div>
    }
}

#[derive(Properties, PartialEq)]
pub struct ModelProps {
    pub model: Rc<Entry>,
    pub clears: &'static [&'static str],
}

#[component]
pub fn ModelMenu(ModelProps { model, clears }: &ModelProps) -> Html {
    let library = use_library();
    let options: Vec<_> =
        library.entries.iter().map(|entry| (entry.name.clone(), entry.title().to_owned())).collect();
    html!(<Menu label="Model" name="model" value={model.name.clone()} {options} clears={*clears} />)
}

#[component]
pub fn FilePicker() -> Html {
    let open = use_library().open;
    let onchange = move |event: Event| {
        let input: HtmlInputElement = event.target_unchecked_into();
        input.files().and_then(|files| files.get(0)).into_iter().for_each(|file| open.emit(file));
        // Otherwise a file that was trained again could not be chosen again.
        input.set_value("");
    };
    html!(<label class="button">{ "Open a model…" }<input type="file" {onchange} /></label>)
}
