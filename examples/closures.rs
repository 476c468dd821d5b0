//! Kernels written as closures, over local variables, fields, helpers and buffers.

use gpu_runtime::prelude::*;

#[device]
fn smoothstep(t: f32) -> f32 {
    let t = t.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

struct Signal {
    samples: Vec<f32>,
    gain: f32,
}

impl Signal {
    fn amplify(&mut self) -> gpu_runtime::Result<Report> {
        let len = self.samples.len();
        gpu!(|i| self.samples[i] = smoothstep(self.gain * self.samples[i])).over(len).run()
    }
}

fn main() -> gpu_runtime::Result<()> {
    let (a, b, mut sum) = ([1, 2, 3, 4], [10, 20, 30, 40], [0; 4]);
    let report = gpu!(|i| sum[i] = a[i] + b[i]).over(4).run()?;
    println!("device: {}", report.device());
    println!("sum: {sum:?}");

    let mut signal = Signal { samples: vec![0.0, 0.125, 0.25, 0.375, 0.5], gain: 2.0 };
    signal.amplify()?;
    println!("signal: {:?}", signal.samples);

    let (width, height) = (4, 3);
    let mut table = Buffer::zeroed(report.device(), width * height)?;
    gpu!(|x, y| table[y * width + x] = (x + 1) * (y + 1)).over([width, height]).enqueue()?;
    println!("times table: {:?}", table.to_vec()?);

    if let Err(error) = gpu!(|i| sum[i] = a[i + 1]).over(4).run() {
        println!("a mistake is an error: {error}");
    }
    Ok(())
}
