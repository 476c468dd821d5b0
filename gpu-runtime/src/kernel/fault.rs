//! Turns a recorded fault into its error.
#![deny(unsafe_code)]

use super::{Instance, Toucher};
use crate::body::Fault;
use crate::error::FaultPlace;
use crate::{Error, ErrorKind};

impl Instance {
    /// A kernel's name, or the place of a closure.
    pub(crate) fn label(&self) -> String {
        self.closure_at
            .map_or_else(|| self.name().to_owned(), |(file, line)| format!("{file}:{line}"))
    }

    /// How an error names it.
    pub(crate) fn title(&self) -> String {
        match self.closure_at {
            Some((file, line)) => format!("the closure at {file}:{line}"),
            None => format!("`{}`", self.name()),
        }
    }

    pub(crate) fn error_of(&self, Fault { site, ty, values, message, item, call }: Fault) -> Error {
        if let Some((written, sites)) = &self.guarding
            && let Some(race) = sites.iter().find(|it| it.site == site.origin)
        {
            let finder = Toucher { item: item.unwrap_or_default(), site, writes: race.writes };
            return written.race((race.array, values[0] as usize), finder, None);
        }
        let [first, second] =
            values.map(|word| ty.map_or_else(|| "..".to_owned(), |ty| ty.show(word)));
        let message = message
            .unwrap_or_else(|| site.message.replace('\u{1}', &first).replace('\u{2}', &second));
        let (kernel, work_item) = (self.title(), item.filter(|_| self.has_work_items));
        let ids =
            work_item.map(|ids| format!(", work-item {}", self.show_ids(ids))).unwrap_or_default();
        let (file, line) = (site.file.as_str(), site.line);
        let call = call.0.and_then(|it| self.written.main().call_lines.get(it));
        let call = call.map(|it| format!("in the call at {}:{}: ", it.file, it.line));
        let call = call.unwrap_or_default();
        Error::placed(
            ErrorKind::Fault,
            format!("in {kernel}{ids}: {call}kernel panicked at {file}:{line}: {message}"),
            FaultPlace { file, line, work_item },
        )
    }

    /// As many ids as the kernel has, or as it takes to tell the work-item.
    pub(super) fn show_ids(&self, ids: [usize; 3]) -> String {
        let needed = ids.iter().rposition(|id| *id != 0).map_or(1, |last| last + 1);
        match needed.max(self.options.dimensions.unwrap_or(self.used_dimensions)) {
            1 => ids[0].to_string(),
            dimensions => format!("{:?}", &ids[..dimensions]),
        }
    }
}
