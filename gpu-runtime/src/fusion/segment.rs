//! The launches that a search joins: single steps, and what it has fused already.
#![deny(unsafe_code)]

use super::written::{AfterSetup, Backing, Place, Sketch, Written};
use crate::Device;
use crate::kernel::{Role, TermOrder};
use crate::launch::ProvedLaunch;
use crate::value::Words;
use gpu_compiler::fusion::{Array, Group, Member, Reason, Room};
use gpu_compiler::proof::{Question, Survey};
use std::ops::Range;

/// The most steps in one candidate.
const MOST_STEPS: usize = 32;

/// Some steps that are one launch, or why they cannot be fused with others.
pub struct Segment {
    pub steps: Range<usize>,
    pub launch: Result<Surveyed, String>,
}

pub struct Surveyed {
    pub after_setup: AfterSetup,
    pub places: Vec<Place>,
    pub is_unknown: Vec<bool>,
    pub survey: Survey,
    /// Where the words of each of its steps start.
    pub first_words: Vec<usize>,
    /// `None` if it has no reduction.
    pub is_afresh: Option<bool>,
    /// `None` if it has no float total.
    pub term_order: Option<TermOrder>,
}

pub fn survey(
    after_setup: &AfterSetup,
    places: &[Place],
    is_unknown: &[bool],
) -> Result<Survey, String> {
    let AfterSetup { instance, ref words, size } = *after_setup;
    let (lens, items) = (&Vec::from_iter(places.iter().map(|it| it.len)), size.map(|it| 0..it));
    let question = Question { words, lens, size, items, group: [1; 3], passes: 0..1 };
    Survey::new(instance, &question, is_unknown).ok_or_else(|| Reason::Size.to_string())
}

/// The order of a launch's float totals on a device, if another kernel could be given it.
pub fn term_order(sketch: &Sketch, device: &Device) -> Option<TermOrder> {
    let request = sketch.request();
    let launch = ProvedLaunch::foreseen(&request, sketch.instance.setup_on_device())?;
    launch.with_first_job(|job| device.backend().term_order(job).ok()?)?
}

impl Surveyed {
    /// Surveys a step or says why it cannot be fused, and notes in it what the survey takes for granted.
    pub fn of(written: &mut Written, device: &Device) -> Result<Self, String> {
        let (sketch, is_unknown) = (&written.sketch, written.unknown_values());
        let Sketch { instance, options, places, .. } = sketch;
        let refuse = |reason: &str| Err(reason.to_owned());
        if !written.is_launch {
            return refuse("one is an algorithm");
        } else if instance.prints {
            return refuse("one prints");
        } else if instance.is_grouped {
            return Err(Reason::Groups.to_string());
        } else if options.passes != 1 || options.group.is_some() || options.progress.is_some() {
            return refuse("one has its own passes, group or progress");
        } else if !written.has_steady_range() {
            return refuse("the range of one keeps changing");
        }
        let Some(after_setup) = sketch.after_setup(device) else {
            return refuse("one has no work-items, or `let`s that must run by themselves");
        };
        let mut order = None;
        if instance.has_float_total() {
            // The order goes by the launch's cost and checks, which its integers may decide.
            order = term_order(sketch, device).filter(|_| !is_unknown.contains(&true));
            order.ok_or_else(|| Reason::TotalOrder.to_string())?;
        }
        let surveyed = Self {
            survey: survey(&after_setup, places, &is_unknown)?,
            after_setup: after_setup.clone(),
            places: places.clone(),
            is_unknown,
            first_words: vec![0],
            is_afresh: instance.reduces().then_some(options.is_afresh),
            term_order: order,
        };
        written.assumed = Some(after_setup);
        Ok(surveyed)
    }

    /// The launch as a member of a group, to whose `places` it adds any of its own that are new.
    fn member(&self, places: &mut Vec<Place>) -> Member<'_> {
        let position = |place: &Place| {
            places.iter().position(|it| it == place).unwrap_or_else(|| {
                places.push(*place);
                places.len() - 1
            })
        };
        let Self { after_setup: AfterSetup { instance, words, size }, is_unknown, survey, .. } =
            self;
        let arrays = self.places.iter().map(position).collect();
        Member { kernel: instance, size: *size, words, is_unknown, survey, arrays }
    }
}

/// Segments that follow each other, as the compiler sees them.
pub struct Run<'a> {
    pub steps: Range<usize>,
    /// Those steps, and the next segment's if the group relies on it.
    pub assumed: Range<usize>,
    pub launches: Vec<&'a Surveyed>,
    pub group: Group<'a>,
    /// Where each of the group's arrays is.
    pub places: Vec<Place>,
}

impl<'a> Run<'a> {
    /// A recipe may rely on what the `next` segment overwrites. `lives` has the steps of each life
    /// of a temporary.
    pub fn of(
        segments: &'a [Segment],
        next: Option<&'a Segment>,
        lives: &[Range<usize>],
        room: Room,
    ) -> Result<Self, String> {
        let launches = segments.iter().map(|it| it.launch.as_ref().map_err(String::clone));
        let launches = launches.collect::<Result<Vec<_>, _>>()?;
        let steps = segments[0].steps.start..segments[segments.len() - 1].steps.end;
        if steps.len() > MOST_STEPS {
            return Err(Reason::Size.to_string());
        }
        let mut places = Vec::new();
        let members = launches.iter().map(|it| it.member(&mut places)).collect();
        for launch in &launches {
            for (param, place) in launch.after_setup.instance.arrays.iter().zip(&launch.places) {
                let is_aliased = || places.iter().any(|it| it != place && it.overlaps(*place));
                if param.role != Role::Read && is_aliased() {
                    return Err(format!("another view overlaps `{}`", param.name));
                }
            }
        }
        let array = |&Place { backing, len, .. }: &Place| {
            let life = if let Backing::Temporary(at) = backing { Some(&lives[at]) } else { None };
            let is_zeros = life.is_some_and(|it| it.start >= steps.start);
            Array { len, is_zeros, is_needed: life.is_none_or(|it| it.end > steps.end) }
        };
        let end = next.map_or(steps.end, |it| it.steps.end);
        let is_unaliased = |own: &Place| places.iter().all(|it| it == own || !it.overlaps(*own));
        let next = next
            .and_then(|it| it.launch.as_ref().ok())
            .filter(|it| it.places.iter().all(is_unaliased));
        let next = next.map(|it| it.member(&mut places.clone()));
        let assumed = steps.start..if next.is_some() { end } else { steps.end };
        let group = Group { members, next, arrays: places.iter().map(array).collect(), room };
        Ok(Self { steps, assumed, launches, group, places })
    }

    /// The words of all the launches, end to end.
    pub fn words(&self) -> Words {
        self.launches.iter().flat_map(|it| it.after_setup.words.iter().copied()).collect()
    }

    /// Where the words of each step start.
    pub fn first_words(&self) -> Vec<usize> {
        let (mut first_words, mut earlier) = (Vec::new(), 0);
        for launch in &self.launches {
            first_words.extend(launch.first_words.iter().map(|it| earlier + it));
            earlier += launch.after_setup.words.len();
        }
        first_words
    }
}
