//! Whole jobs with their copies: batches, policies, and the blur of a picture.

use crate::rayon_build::Build;
use crate::soak::resident;
use crate::table::{Baseline, Table};
use crate::timing::{job_median, median, once};
use crate::verify::{require, verify};
use crate::workloads::{blur, numbers, saxpy};
use crate::{Outcome, rayon_baselines};
use gpu_runtime::prelude::*;

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let is_gpu = device.kind() == DeviceKind::Gpu;
    if table.wants("batches") {
        let bytes =
            if is_gpu { (8 << 30).min(device.limits().memory_bytes / 4) } else { 256 << 20 };
        batches(table, device, bytes)?;
    }
    let large = if is_gpu { [5000, 4000, 31] } else { [400, 300, 31] };
    if table.wants("policy") {
        policy(table, device, [8, 8, 3])?;
        policy(table, device, large.map(|size| size / 4 + 4))?;
    }
    if table.wants("picture") {
        picture(table, device, large)?;
    }
    Ok(())
}

fn batches(table: &mut Table, device: &Device, bytes: usize) -> Outcome {
    let (len, budget) = (bytes / 8, bytes / 32);
    let (x, mut y) = (numbers(len, 1), numbers(len, 2));
    let (work, before) = (
        format!("saxpy on {} MiB of Vecs, in batches of {} MiB", bytes >> 20, budget >> 20),
        resident(),
    );
    let report = saxpy(2.0, &x, &mut y).on(device).batch(budget).run()?;
    if let Some((before, after)) = before.zip(resident()) {
        table.note(&work, format_args!("the host's memory grew by {:.0} MiB", after - before));
    }
    let earlier = numbers(len, 2);
    verify(&work, &y, 0.0, |at| earlier[at] + 2.0 * x[at])?;
    require(report.peak_bytes() <= budget, "the budget was passed")?;
    let ours = job_median(|| saxpy(2.0, &x, &mut y).on(device).batch(budget).run())?;
    table.pair(
        &work,
        ours,
        Baseline::labelled("ours, unbatched", median(|| saxpy(2.0, &x, &mut y).on(device).run())?)
            .within(1.0),
    );
    Ok(())
}

/// Three planes, each uploaded, blurred and downloaded by every execution.
struct Picture {
    snapshot: Snapshot,
    planes: Vec<(Vec<f32>, GraphArray<f32>)>,
    filter: Vec<f32>,
}

impl Picture {
    fn new([width, height, side]: [i32; 3]) -> Outcome<Self> {
        let (len, filter) = ((width * height) as usize, numbers((side * side) as usize, 9));
        let (mut graph, mut planes) = (Graph::new(), Vec::new());
        let weights = graph.array("filter", filter.clone(), Upload::First, Download::OnDemand);
        for (seed, name) in (1..).zip(["red", "green", "blue"]) {
            let (plane, mut blurred) =
                (graph.input(name, numbers(len, seed)), graph.output(name, len));
            graph.task(name, blur(&plane, &weights, width, height, side, &mut blurred))?;
            planes.push((numbers(len, seed), blurred));
        }
        Ok(Self { snapshot: graph.snapshot(), planes, filter })
    }

    fn time_on(&self, device: &Device) -> Outcome<(f64, Plan)> {
        let mut plan = self.snapshot.plan();
        plan.on(device);
        Ok((median(|| plan.execute())?, plan))
    }
}

fn policy(table: &mut Table, device: &Device, sizes @ [width, height, _]: [i32; 3]) -> Outcome {
    let (picture, candidates) = (Picture::new(sizes)?, [device.clone(), Device::threads()]);
    let decision = picture.snapshot.plan().choose_among(Policy::FastestWarm, &candidates)?;
    let times = [picture.time_on(&candidates[0])?.0, picture.time_on(&candidates[1])?.0];
    let chosen = times[usize::from(decision.device() != device)];
    let work = format!(
        "the policy's pick ({}) for a blur of {width} x {height}",
        decision.device().kind()
    );
    table.pair(
        &work,
        chosen,
        Baseline::labelled("the best device", times[0].min(times[1])).within(1.1),
    );
    Ok(())
}

fn picture(table: &mut Table, device: &Device, sizes @ [width, height, _]: [i32; 3]) -> Outcome {
    let picture = Picture::new(sizes)?;
    let (ours, plan) = picture.time_on(device)?;
    let (mut theirs, mut blurred) = (0.0, vec![1.0; (width * height) as usize]);
    let build = Build::widest();
    for (plane, output) in &picture.planes {
        theirs += once(|| {
            let sizes = std::hint::black_box(sizes);
            rayon_baselines::blur(build, plane, &picture.filter, sizes, &mut blurred);
            Outcome::Ok(())
        })?;
        require(plan.host(output)? == blurred, "the picture")?;
    }
    table.pair(
        &format!("picture of {width} x {height}, three blurs with copies"),
        ours,
        Baseline::labelled(build.column(), theirs),
    );
    Ok(())
}
