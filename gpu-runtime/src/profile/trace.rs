//! Chrome's trace format: a process for each device, with a track for each phase.

use super::{Phase, Profile};
use std::time::Duration;

pub fn chrome_trace(profile: &Profile) -> String {
    let (mut events, mut devices) = (Vec::new(), Vec::new());
    // When each track is next free. Spans that overlap need tracks of their own.
    let mut tracks: Vec<(usize, Phase, Duration)> = Vec::new();
    let mut spans: Vec<_> = profile.spans.iter().collect();
    spans.sort_by_key(|span| span.start);
    for span in spans {
        let (task, phase) = (&profile.tasks[span.row], format!("{:?}", span.phase).to_lowercase());
        let process = devices.iter().position(|it| *it == &task.device).unwrap_or_else(|| {
            devices.push(&task.device);
            events.push(naming("process_name", devices.len(), 0, task.device.name()));
            devices.len() - 1
        }) + 1;
        let is_free = |track: &(usize, Phase, Duration)| {
            (track.0, track.1) == (process, span.phase) && track.2 <= span.start
        };
        let track = tracks.iter().position(is_free).unwrap_or_else(|| {
            tracks.push((process, span.phase, Duration::ZERO));
            events.push(naming("thread_name", process, tracks.len(), &phase));
            tracks.len() - 1
        });
        tracks[track].2 = span.start + span.time;
        let [start, time] = [span.start, span.time].map(|time| time.as_secs_f64() * 1e6);
        events.push(format!(
            r#"{{"name":{},"cat":"{phase}","ph":"X","ts":{start:.3},"dur":{time:.3},"pid":{process},"tid":{},"args":{{"bytes":{}}}}}"#,
            quoted(&task.name),
            track + 1,
            span.bytes
        ));
    }
    format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}

fn naming(what: &str, process: usize, track: usize, name: &str) -> String {
    format!(
        r#"{{"name":"{what}","ph":"M","pid":{process},"tid":{track},"args":{{"name":{}}}}}"#,
        quoted(name)
    )
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\0'..' ' => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
