//! Whole jobs with their copies: batches, policies, and the blur of a picture.

use crate::Outcome;
use crate::soak::resident;
use crate::table::{Table, median, once, require, verify};
use crate::workloads::{blur, blurred_at, numbers, saxpy};
use gpu_runtime::prelude::*;
use rayon::prelude::*;

pub fn run(table: &Table, device: &Device) -> Outcome {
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

fn batches(table: &Table, device: &Device, bytes: usize) -> Outcome {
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
    let ours = median(|| saxpy(2.0, &x, &mut y).on(device).batch(budget).run())?;
    table.row(
        &work,
        ours,
        "ours, unbatched",
        median(|| saxpy(2.0, &x, &mut y).on(device).run())?,
        Some(1.0),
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

fn policy(table: &Table, device: &Device, sizes @ [width, height, _]: [i32; 3]) -> Outcome {
    let (picture, candidates) = (Picture::new(sizes)?, [device.clone(), Device::threads()]);
    let decision = picture.snapshot.plan().choose_among(Policy::FastestWarm, &candidates)?;
    let times = [picture.time_on(&candidates[0])?.0, picture.time_on(&candidates[1])?.0];
    let chosen = times[usize::from(decision.device() != device)];
    let work = format!(
        "the policy's pick ({}) for a blur of {width} x {height}",
        decision.device().kind()
    );
    table.row(&work, chosen, "the best device", times[0].min(times[1]), Some(1.1));
    Ok(())
}

fn picture(table: &Table, device: &Device, sizes @ [width, height, _]: [i32; 3]) -> Outcome {
    let picture = Picture::new(sizes)?;
    let (ours, mut plan) = picture.time_on(device)?;
    let (mut theirs, mut blurred) = (0.0, vec![1.0; (width * height) as usize]);
    for (plane, output) in &picture.planes {
        theirs += once(|| {
            let sizes = std::hint::black_box(sizes);
            blurred
                .par_iter_mut()
                .enumerate()
                .for_each(|(at, value)| *value = blurred_at(plane, &picture.filter, sizes, at));
            Outcome::Ok(())
        })?;
        require(plan.host(output)? == blurred, "the picture")?;
    }
    table.row(
        &format!("picture of {width} x {height}, three blurs with copies"),
        ours,
        "rayon, once",
        theirs,
        Some(0.01),
    );
    Ok(())
}
