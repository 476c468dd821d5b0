//! Shares cells among devices by the speed that each has shown in this launch.
#![deny(unsafe_code)]

use std::time::Duration;

pub struct Shares {
    next: usize,
    count: usize,
    /// For each device, the cells done and the seconds that they took.
    speeds: Vec<(usize, f64)>,
    /// The cell that is kept for each device, so that every one gets some work.
    reserved: Vec<Option<usize>>,
}

impl Shares {
    pub fn new(count: usize, devices: usize) -> Self {
        let reserved = (0..devices).map(|device| (device < count).then_some(device)).collect();
        Self { next: devices.min(count), count, speeds: vec![(0, 0.0); devices], reserved }
    }

    fn speed(&self, device: usize) -> Option<f64> {
        let (cells, seconds) = self.speeds[device];
        (cells > 0).then(|| cells as f64 / seconds.max(1e-9))
    }

    /// The first cell of a device's next piece, and the most that it should take.
    pub fn offer(&mut self, device: usize) -> Option<(usize, usize)> {
        if let Some(cell) = self.reserved[device].take() {
            return Some((cell, 1));
        }
        let left = self.count - self.next;
        let Some(own) = self.speed(device) else { return (left > 0).then_some((self.next, 1)) };
        let speeds = || (0..self.speeds.len()).map(|other| self.speed(other).unwrap_or(own));
        let share = left as f64 * own / speeds().sum::<f64>();
        // A slow device leaves the last cells to those that will finish them sooner. Others take
        // half their share, so that a wrong measurement can still be made up for.
        let is_fastest = speeds().all(|other| other <= own);
        (left > 0 && (is_fastest || share >= 1.0))
            .then(|| (self.next, (share / 2.0).ceil() as usize))
    }

    pub fn take(&mut self, end: usize) {
        self.next = self.next.max(end);
    }

    pub fn finished(&mut self, device: usize, cells: usize, time: Duration) {
        let (done, seconds) = &mut self.speeds[device];
        (*done, *seconds) = (*done + cells, *seconds + time.as_secs_f64());
    }

    /// A device that has stopped no longer counts, so the last one takes all that is left.
    pub fn retire(&mut self, device: usize) {
        self.speeds[device] = (1, f64::INFINITY);
    }

    pub fn stop(&mut self) {
        self.next = self.count;
        self.reserved.fill(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays devices that take these seconds for a cell, and returns how many cells each did.
    fn shares(count: usize, seconds: &[f64]) -> Vec<usize> {
        let mut shares = Shares::new(count, seconds.len());
        let mut done = vec![0; seconds.len()];
        let mut busy: Vec<(f64, usize, usize)> =
            (0..seconds.len()).map(|device| (0.0, device, 0)).collect();
        while let Some(at) = (0..busy.len()).min_by(|a, b| busy[*a].0.total_cmp(&busy[*b].0)) {
            let (now, device, cells) = busy.swap_remove(at);
            shares.finished(device, cells, Duration::from_secs_f64(seconds[device] * cells as f64));
            match shares.offer(device) {
                Some((first, cells)) => {
                    shares.take(first + cells);
                    done[device] += cells;
                    busy.push((now + seconds[device] * cells as f64, device, cells));
                }
                None => shares.retire(device),
            }
        }
        done
    }

    #[test]
    fn shares_follow_speed() {
        let done = shares(256, &[1.0, 3.0]);
        assert_eq!(done.iter().sum::<usize>(), 256);
        assert!((188..=196).contains(&done[0]), "{done:?}");
    }

    #[test]
    fn a_very_slow_device_gets_one_cell() {
        assert_eq!(shares(256, &[1000.0, 1.0]), [1, 255]);
    }

    #[test]
    fn with_few_cells_the_first_devices_get_them() {
        assert_eq!(shares(2, &[1.0, 1.0, 1.0]), [1, 1, 0]);
    }
}
