//! The download, from a server of the test's own. Only on Linux does a variable move the cache.
#![cfg(target_os = "linux")]

use crate::tiny::{self, PROMPT, assert_continued, assert_failed};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Output;

/// Serves the model `tiny`, and hangs up after `most` bytes of a file. Gives its address.
fn serve(most: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let mut files = tiny::files().into_iter();
            let file = files.find(|it| request.contains(&format!(" /tiny/resolve/main/{} ", it.0)));
            let (status, body) = file.map_or(("404 Not Found", vec![]), |it| ("200 OK", it.1));
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(&body[..most.min(body.len())]).unwrap();
        }
    });
    address
}

fn run(cache: &Path, endpoint: &str, model: &str) -> Output {
    let mut command = tiny::command();
    command.env("XDG_CACHE_HOME", cache).env("NO_PROXY", "127.0.0.1");
    command.args(["--endpoint", endpoint, "--model", model, PROMPT]).output().unwrap()
}

#[test]
fn a_download_that_is_cut_off_is_made_again_and_then_kept() {
    let (cache, failing) = (tempfile::tempdir().unwrap(), serve(20_000));
    let folder = cache.path().join("gpu-runtime-gpt2/tiny");
    assert_failed(run(cache.path(), &failing, "tiny"), &["cannot download", "model.safetensors"]);
    assert_continued(run(cache.path(), &serve(usize::MAX), "tiny"));
    assert_eq!(folder.read_dir().unwrap().count(), 3);
    assert_continued(run(cache.path(), &failing, "tiny"));

    std::fs::write(folder.join("model.safetensors"), "damaged").unwrap();
    assert_failed(run(cache.path(), &failing, "tiny"), &["model.safetensors", "Delete it"]);
}

#[test]
fn a_wrong_name_is_explained() {
    let (cache, endpoint) = (tempfile::tempdir().unwrap(), serve(usize::MAX));
    assert_failed(
        run(cache.path(), &endpoint, "other"),
        &["/other/resolve/main/config.json", "no public model"],
    );
    assert_failed(run(cache.path(), &endpoint, "../tiny"), &["for a path, use --folder"]);
}
