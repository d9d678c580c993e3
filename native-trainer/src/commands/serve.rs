use std::{
    net::IpAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use axum::{
    Router,
    body::Bytes,
    extract::Request,
    http::{HeaderValue, StatusCode, header, uri::Authority},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use serde_json::json;
use tower_http::services::ServeDir;

use crate::{files, terminal};

const EXAMPLES: &str = "Examples:
  ndlab serve sha3.safetensors ascon.safetensors
  ndlab serve --port 0";

/// Open models in the browser: serve the page, and the named models alone
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Models to offer on the page, which also opens any model from disk
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// The port; 0 takes a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// The address to listen on; 0.0.0.0 lets other machines in
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// The built page (unless given, the one inside this program, or the folder `site` beside it)
    #[arg(long, value_name = "FOLDER")]
    site: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let mut app = with_site(models(&args.models)?, args.site)?.layer(middleware::map_response(revalidate));
    if args.host.is_loopback() {
        app = app.layer(middleware::from_fn(local_names_only));
    }

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::bind((args.host, args.port)).await;
        let listener = listener.with_context(|| {
            format!("cannot listen on port {} of {}; try another --port", args.port, args.host)
        })?;
        terminal::print(format!("http://{}/", listener.local_addr()?))?;
        terminal::note("Open that address in a browser. Ctrl-C stops the server.");
        Ok(axum::serve(listener, app).await?)
    })
}

/// `app`, with the site for every other address.
fn with_site(app: Router, folder: Option<PathBuf>) -> Result<Router> {
    #[cfg(feature = "site")]
    if folder.is_none() {
        return Ok(app.fallback(get(embedded)));
    }
    let folder =
        folder.map_or_else(|| std::env::current_exe().map(|program| program.with_file_name("site")), Ok)?;
    ensure!(
        folder.join("index.html").is_file(),
        "the page is not in {}: build it with `cargo xtask site` in ndlab's sources, or take the folder \
         `site` from a release's archive, and give it as --site",
        folder.display()
    );
    Ok(app.fallback_service(ServeDir::new(folder)))
}

#[cfg(feature = "site")]
async fn embedded(uri: axum::http::Uri) -> Response {
    static SITE: include_dir::Dir = include_dir::include_dir!("$NDLAB_SITE");
    let path =
        Some(uri.path().trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or("index.html");
    let media_type = mime_guess::from_path(path).first_or_octet_stream().to_string();
    SITE.get_file(path)
        .map(|file| ([(header::CONTENT_TYPE, media_type)], file.contents()))
        .ok_or(StatusCode::NOT_FOUND)
        .into_response()
}

/// Routes for each model, read and checked now, and for their list.
fn models(paths: &[PathBuf]) -> Result<Router> {
    let (mut app, mut list) = (Router::new(), Vec::new());
    for (index, path) in paths.iter().enumerate() {
        let bytes = Bytes::from(files::read_model(path)?.to_bytes());
        let url = format!("models/{index}.safetensors");
        app = app.route(&format!("/{url}"), get(async || bytes));
        list.push(
            json!({ "name": path.file_name().map(Path::new).unwrap_or(path).to_string_lossy(), "url": url }),
        );
    }
    let list = json!(list).to_string();
    Ok(app.route("/models.json", get(async || ([(header::CONTENT_TYPE, "application/json")], list))))
}

/// The same address serves other models after a restart.
async fn revalidate(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response
}

/// A foreign site could point its own name at this machine, and then read the models.
async fn local_names_only(request: Request, next: Next) -> Response {
    let authority =
        request.headers().get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let is_local =
        |host: &str| host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if authority.is_some_and(|authority| is_local(authority.host())) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "Open this page as localhost or 127.0.0.1.").into_response()
    }
}
