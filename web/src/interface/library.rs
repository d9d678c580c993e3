//! The models that the page knows: the user's own, the server's, and the gallery.

use std::{cell::OnceCell, rc::Rc};

use ndlab_core::Error;
use serde::Deserialize;
use web_sys::File;
use yew::prelude::*;

use super::{
    address::Address,
    browser,
    jobs::{self, Remote},
};
use crate::protocol::Inspect;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    Gallery,
    Server,
    User,
}

/// A model's entry in `gallery.json` or `models.json`, or one of the user's.
#[derive(Default, Deserialize)]
pub struct Entry {
    /// What the address calls it.
    pub name: String,
    url: String,
    title: Option<String>,
    pub about: Option<String>,
    /// The name of the same network without attention, trained alike.
    pub twin: Option<String>,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    bytes: OnceCell<Vec<u8>>,
}

/// A file that is opened again under the same name is another model.
impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Entry {
    pub fn of_user(name: String, about: &str, bytes: Vec<u8>) -> Rc<Self> {
        Rc::new(Self {
            name,
            about: Some(about.into()),
            origin: Origin::User,
            bytes: bytes.into(),
            ..Self::default()
        })
    }

    /// Reads a file, and has a worker check all of it.
    pub async fn of_file(file: File) -> Result<Rc<Self>, String> {
        let open = async {
            let bytes = browser::read(&file).await?;
            jobs::run(Inspect {}, &bytes, &Remote::default(), Rc::new(drop)).await?;
            Ok(Self::of_user(file.name(), "Opened from your disk. It stays in this browser.", bytes))
        };
        open.await.map_err(|error: String| format!("cannot open {}: {error}", file.name()))
    }

    pub fn title(&self) -> &str {
        self.title.as_ref().unwrap_or(&self.name)
    }

    /// The file, which is fetched on first use.
    pub async fn bytes(&self) -> Result<&[u8], String> {
        if let Some(bytes) = self.bytes.get() {
            return Ok(bytes);
        }
        let fetched = browser::fetch(&self.url)
            .await
            .map_err(|error| format!("cannot fetch {}: {error}", self.name))?;
        Ok(self.bytes.get_or_init(|| fetched))
    }

    pub fn download(self: Rc<Self>) {
        yew::platform::spawn_local(async move {
            if let Ok(bytes) = self.bytes().await {
                let name = format!("{}.safetensors", self.name.trim_end_matches(".safetensors"));
                browser::save(&name, "application/octet-stream", bytes);
            }
        });
    }
}

/// The server's models and the gallery, or why one of their lists cannot be read.
pub async fn offered() -> Result<Vec<Rc<Entry>>, String> {
    let mut all = Vec::new();
    for (file, origin) in [("models.json", Origin::Server), ("gallery.json", Origin::Gallery)] {
        let failed = |error: String| format!("cannot read this site's {file}: {error}");
        let list = serde_json::from_slice::<Vec<Entry>>(&browser::fetch(file).await.map_err(failed)?);
        let list = list.map_err(|error| failed(error.to_string()))?;
        all.extend(list.into_iter().map(|entry| Rc::new(Entry { origin, ..entry })));
    }
    Ok(all)
}

#[derive(Clone, PartialEq)]
pub struct Library {
    /// The user's newest first.
    pub entries: Rc<Vec<Rc<Entry>>>,
    pub add: Callback<Rc<Entry>>,
    /// Checks a file, adds it, and shows it.
    pub open: Callback<File>,
}

impl Library {
    /// A model that a chapter relies on. If a site has dropped it, using it says so.
    pub fn gallery(&self, name: &str) -> Rc<Entry> {
        let found = self.entries.iter().find(|entry| entry.origin == Origin::Gallery && entry.name == name);
        found.cloned().unwrap_or_else(|| {
            Rc::new(Entry {
                name: name.into(),
                url: format!("gallery/{name}.safetensors"),
                ..Entry::default()
            })
        })
    }

    /// The model that the address names, if it names one.
    pub fn chosen(&self, address: &Address) -> ndlab_core::Result<Option<Rc<Entry>>> {
        let find = |name: String| {
            let advice = "a model from your disk or the lab is gone after a reload, so open its file again";
            let found = self.entries.iter().find(|entry| entry.name == name).cloned();
            found.ok_or_else(|| Error::Invalid(format!("there is no model {name:?} here: {advice}")))
        };
        address.get("model").map(find).transpose()
    }
}

#[hook]
pub fn use_library() -> Library {
    use_context().expect("the root hands down the library")
}
