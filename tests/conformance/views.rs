//! References as values: structs of slices, helpers that return them, and `Index`.

use crate::{RunOn, assert_error, everywhere, faults_as_rust, loop_as_rust, same_as_rust};
use gpu_runtime::prelude::*;
use std::ops::{Index, IndexMut};

#[device]
#[derive(Clone, Copy)]
struct Image<'a, T> {
    data: &'a [T],
    width: usize,
}

#[device]
impl<'a, T: Copy> Image<'a, T> {
    fn new(data: &'a [T], width: usize) -> Self {
        Self { data, width }
    }

    fn height(&self) -> usize {
        self.data.len() / self.width
    }

    fn row(&self, y: usize) -> &'a [T] {
        &self.data[y * self.width..][..self.width]
    }

    fn at(&self, y: isize, x: isize) -> Option<&T> {
        let is_inside =
            y >= 0 && x >= 0 && (y as usize) < self.height() && (x as usize) < self.width;
        if is_inside { Some(&self.data[y as usize * self.width + x as usize]) } else { None }
    }

    #[device(skip)]
    fn describe(&self) -> String {
        format!("{} wide", self.width)
    }
}

#[device]
impl<T> Index<(usize, usize)> for Image<'_, T> {
    type Output = T;

    fn index(&self, (y, x): (usize, usize)) -> &T {
        assert!(x < self.width, "past the row's end");
        &self.data[y * self.width + x]
    }
}

#[device]
impl<T> Index<usize> for Image<'_, T> {
    type Output = [T];

    fn index(&self, y: usize) -> &[T] {
        &self.data[y * self.width..(y + 1) * self.width]
    }
}

#[device]
struct Canvas<'a> {
    data: &'a mut [f32],
    width: usize,
}

#[device]
impl<'a> Canvas<'a> {
    fn new(data: &'a mut [f32], width: usize) -> Self {
        Canvas { data, width }
    }

    fn put(&mut self, y: usize, x: usize, value: f32) {
        if x >= self.width {
            return;
        }
        self.data[y * self.width + x] = value;
    }

    fn row_mut(&mut self, y: usize) -> &mut [f32] {
        &mut self.data[y * self.width..][..self.width]
    }

    fn at_mut(&mut self, y: usize, x: usize) -> &mut f32 {
        &mut self.data[y * self.width + x]
    }

    fn widen(&mut self) {
        self.width += 1;
    }
}

#[device]
impl Index<[usize; 2]> for Canvas<'_> {
    type Output = f32;

    fn index(&self, [y, x]: [usize; 2]) -> &f32 {
        &self.data[y * self.width + x]
    }
}

#[device]
impl IndexMut<[usize; 2]> for Canvas<'_> {
    fn index_mut(&mut self, [y, x]: [usize; 2]) -> &mut Self::Output {
        &mut self.data[y * self.width + x]
    }
}

#[device]
impl Index<usize> for Canvas<'_> {
    type Output = [f32];

    fn index(&self, y: usize) -> &[f32] {
        &self.data[y * self.width..][..self.width]
    }
}

#[device]
impl IndexMut<usize> for Canvas<'_> {
    fn index_mut(&mut self, y: usize) -> &mut [f32] {
        self.row_mut(y)
    }
}

#[device]
#[derive(Clone, Copy)]
struct Sparse<'a> {
    columns: &'a [u32],
    values: Image<'a, f32>,
}

#[device]
impl Sparse<'_> {
    fn row(&self, y: usize) -> (&[u32], &[f32]) {
        (&self.columns[y * self.values.width..][..y.min(5)], self.values.row(y))
    }
}

#[device]
fn row<T>(all: &[T], width: usize, y: usize) -> &[T] {
    &all[y * width..][..width]
}

#[device]
fn row_mut(all: &mut [f32], width: usize, y: usize) -> &mut [f32] {
    &mut all[y * width..][..width]
}

#[device]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[device]
fn largest(all: &[f32]) -> &f32 {
    let mut best = &all[0];
    for it in all {
        if it > best {
            best = it;
        }
    }
    best
}

#[device]
fn doubled(value: &f32) -> f32 {
    *value * 2.0
}

#[device]
fn corners(image: &Image<f32>, other: Image<'_, f32>) -> f32 {
    image[(0, 0)] + image.data[1] + other[(other.height() - 1, other.width - 1)]
}

#[device]
fn paint(canvas: &mut Canvas, y: usize, value: f32) {
    for x in 0..canvas.width {
        canvas[[y, x]] += value;
    }
}

loop_as_rust!(a_view_from_the_setup_is_indexed, |a, picks, out, width| {
    let image = Image { data: a, width };
} for y {
    for x in 0..width {
        out[y * width + x] = image[(y, x)] + image[(5 - y, 4 - x)] * image[y][1];
    }
});

loop_as_rust!(views_are_made_by_functions_and_written_through, |a, picks, out, width| {
    let (image, mut canvas) = (Image::new(a, width), Canvas::new(out, width));
} for y {
    for x in 0..image.width {
        canvas[[y, x]] = image[(y, x)];
        canvas[[y, x]] *= 3.0;
    }
    canvas.put(y, y, dot(image.row(y), image.row(0)));
    *canvas.at_mut(y, 1) += 1.0;
    canvas.row_mut(y)[2] -= canvas[[y, 3]];
    canvas[y][4] += canvas[y][0];
    paint(&mut canvas, y, 0.25);
});

loop_as_rust!(a_view_is_made_by_each_item, |a, picks, out, width| {} for y {
    let image = Image::new(a, width);
    let mut canvas = Canvas { data: row_mut(out, width, y), width: 2 };
    canvas.widen();
    canvas[[1, 1]] = corners(&image, Image::new(&a[y..], 2));
    canvas.data[0] = image.row(y).iter().sum();
    canvas.data[..3].swap(0, 1);
    for it in canvas.row_mut(0).iter_mut() {
        *it += image.row(y).len() as f32;
    }
});

loop_as_rust!(helpers_give_rows_pairs_and_options, |a, picks, out, width| {
    let sparse = Sparse { columns: picks, values: Image::new(a, width) };
} for y {
    let (columns, values) = sparse.row(y);
    let own = row_mut(out, width, y);
    for (column, value) in columns.iter().zip(values) {
        own[0] += a[*column as usize] * value;
    }
    own[1] = sparse.values.at(y as isize - 1, 2).map_or(9.0, |it| *it);
    if let Some(&it) = sparse.values.at(y as isize + 1, 0) {
        own[2] = it;
    }
    own[3] = *largest(row(a, width, y)) + doubled(largest(&a[y..]));
    own[4] = largest(values).abs() + row(picks, width, y)[1..][2] as f32;
});

loop_as_rust!(a_view_is_of_one_of_several_arrays, |a, picks, out, width| {} for y {
    const TABLE: [f32; 4] = [1.0, 2.0, 3.0, 4.0];
    let local = [y as f32, 8.0, 9.0];
    let image = match y % 3 {
        0 => Image::new(a, 2),
        1 => Image { data: &local, width: 1 },
        _ => Image::new(&TABLE, 2),
    };
    let mut scratch = [0.0; 4];
    let canvas = if y < 3 { Canvas::new(&mut scratch, 2) } else { Canvas::new(&mut out[y * width..], 2) };
    canvas.data[1] = image[(1, 0)] + dot(image.data, a);
    out[y * width] = scratch[1];
});

loop_as_rust!(a_branch_chooses_between_arrays, |a, picks, out, width| {} for y {
    let (near, mut scratch) = ([1.5, y as f32], [0.0; 5]);
    let from = if y % 2 == 0 { &near[..] } else { &a[y..] };
    let into = match y {
        1 => &mut scratch[..],
        _ => &mut out[y * width..][..width],
    };
    into[1] = dot(from, a) + from.len() as f32;
    into[2..].fill(from[1]);
    out[y * width] = scratch[1] + scratch[4];
});

loop_as_rust!(a_view_s_slices_have_their_generic_methods, |a, picks, out, width| {
    let image = Image::new(a, width);
} for y {
    let (mut own, steps) = ([a[y], a[7], 0.5], [1u32, 3, 4]);
    let (canvas, sorted) = (Canvas::new(&mut own, 3), Image::new(&steps, 3));
    canvas.data.sort_unstable_by(|a, b| a.total_cmp(b));
    if let Some(it) = canvas.data.get_mut(y) {
        *it += image.data.get(y * 7).copied().unwrap_or(9.0);
    }
    out[y] = own[0] - own[2] + sorted.data.partition_point(|&it| it < y as u32) as f32;
});

loop_as_rust!(a_reference_keeps_its_slice_when_its_variable_moves_on, |a, picks, out, width| {} for y {
    let mut rest = row(a, 10, y / 2);
    let (head, first) = (&rest[..2], rest[1]);
    rest = row(a, 3, y);
    let mut total = head[0] + first + rest[0];
    for it in rest.iter() {
        rest = row(a, 1, y);
        total += it * rest[0];
    }
    out[y] = total;
});

loop_as_rust!(an_index_faults_with_its_own_message, |a, picks, out, width| {
    let image = Image::new(a, width);
} for y {
    out[y] = image[(0, y)];
});

loop_as_rust!(an_index_is_checked_against_its_row, |a, picks, out, width| {} for y {
    out[y] = row(a, width, 1)[y];
});

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Point {
    x: f32,
    y: f32,
}

#[device]
impl Index<usize> for Point {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        match axis {
            0 => &self.x,
            1 => &self.y,
            _ => panic!("no such axis"),
        }
    }
}

#[device]
impl IndexMut<usize> for Point {
    fn index_mut(&mut self, axis: usize) -> &mut f32 {
        if axis == 0 { &mut self.x } else { &mut self.y }
    }
}

#[device]
impl Point {
    fn flip(&mut self) {
        *self = Self { x: self.y, y: self.x };
    }

    fn area(self) -> f32 {
        self.x * self.y
    }
}

#[device]
#[derive(Clone, Copy)]
struct Ring([Point; 3]);

/// Its two indices disagree, which shows the one that is used.
#[device]
impl Index<i32> for Ring {
    type Output = Point;

    fn index(&self, at: i32) -> &Point {
        &self.0[at.rem_euclid(3) as usize]
    }
}

#[device]
impl IndexMut<i32> for Ring {
    fn index_mut(&mut self, at: i32) -> &mut Point {
        &mut self.0[(at + 1).rem_euclid(3) as usize]
    }
}

#[device]
impl Ring {
    fn head(&self) -> &Point {
        &self.0[0]
    }

    fn all(&self) -> &[Point] {
        &self.0
    }
}

faults_as_rust!(a_value_has_its_own_index, 0..3usize, |axis: usize| -> f32 {
    let mut point = Point { x: 1.0, y: 2.0 };
    point[axis] += 10.0;
    point[axis] * point[0]
});

same_as_rust!(index_mut_serves_where_rust_uses_it, -2..3, |at: i32| -> (f32, f32, f32) {
    let mut ring =
        Ring([Point { x: 1.0, y: 2.0 }, Point { x: 3.0, y: 4.0 }, Point { x: 5.0, y: 6.0 }]);
    ring[at].x += 0.5;
    ring[at].flip();
    ring[at][1] *= ring[at].area();
    let kept = &mut ring[at + 1];
    kept.y -= 7.0;
    (
        ring[0][0] + ring[0].y * 10.0,
        ring.head().area() + ring.head().y,
        ring[1].area() + ring[2].area(),
    )
});

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Pair(f32, i32);

#[device]
impl From<f32> for Pair {
    fn from(value: f32) -> Self {
        Self(value, -1)
    }
}

#[device]
impl From<Point> for Pair {
    fn from(point: Point) -> Self {
        Self(point.x, point.y as i32)
    }
}

#[device]
impl From<Pair> for f32 {
    fn from(pair: Pair) -> Self {
        pair.0 + pair.1 as f32
    }
}

#[device]
impl std::iter::Sum for Pair {
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self(0.5, 1), |a, b| Self(a.0 + b.0, a.1 * 2 + b.1))
    }
}

#[device]
impl<'a> std::iter::Product<&'a Pair> for Pair {
    fn product<I: Iterator<Item = &'a Pair>>(items: I) -> Self {
        let mut all = Self(1.0, 0);
        for item in items {
            all.0 *= item.0;
            all.1 += 1;
        }
        all
    }
}

same_as_rust!(marked_types_convert_and_add_up, 0..4, |count: i32| -> (Pair, Pair, f32) {
    let sum: Pair = (0..count).map(|it| Pair::from(it as f32)).sum();
    let made: Pair = Point { x: 2.0, y: count as f32 }.into();
    ([sum, made].iter().product(), sum, f32::from(made))
});

#[test]
fn a_capture_has_its_own_index() {
    #[device]
    #[derive(Clone, Copy)]
    struct Square([f32; 4]);
    #[device]
    impl Index<(usize, usize)> for Square {
        type Output = f32;

        fn index(&self, (y, x): (usize, usize)) -> &f32 {
            &self.0[2 * y + x]
        }
    }
    const TENS: Square = Square([10.0, 20.0, 30.0, 40.0]);
    everywhere(|device| {
        let (ones, mut out) = (Square([1.0, 2.0, 3.0, 4.0]), [0.0; 2]);
        gpu!(|i| out[i] = ones[(i, 1)] + TENS[(1, i)]).over(2).run_on(device)?;
        assert_eq!(out, [32.0, 44.0]);
        Ok(())
    });
}

#[test]
fn elements_are_indexed_and_changed_in_place() {
    #[device]
    fn pick_mut(all: &mut [Point], at: usize) -> &mut Point {
        &mut all[at]
    }
    #[kernel]
    fn shift(axis: usize, points: &mut [Point]) {
        #[parallel]
        for i in 0..points.len() {
            points[i][axis] += points[i][1 - axis];
            let own = pick_mut(points, i);
            own.x *= 2.0;
            own.flip();
        }
    }
    assert_eq!(Image::new(&[1u8], 1).describe(), "1 wide");
    everywhere(|device| {
        let mut points = [Point { x: 1.0, y: 2.0 }, Point { x: 3.0, y: 5.0 }];
        shift(1, &mut points).run_on(device)?;
        assert_eq!(points, [Point { x: 3.0, y: 2.0 }, Point { x: 8.0, y: 6.0 }]);
        Ok(())
    });
}

#[test]
fn the_race_check_and_the_proof_see_through_a_view() {
    #[kernel]
    fn smear(step: usize, out: &mut [f32]) {
        let (height, mut canvas) = (out.len() / 4, Canvas::new(out, 4));
        #[parallel]
        for y in 0..height - 1 {
            canvas[[y, 0]] = canvas[[y + step, 0]] + 1.0;
        }
    }
    everywhere(|device| {
        let report = smear(0, &mut [0.0; 40]).run_on(device)?;
        let is_provable =
            |it: &gpu_runtime::Check| it.is_proved || it.reason.contains("also serves");
        assert!(report.checks().iter().all(is_provable), "{report}");
        assert_error(smear(1, &mut [0.0; 40]).run_on(device), ErrorKind::Race, &["`out["]);
        Ok(())
    });
}

#[test]
fn what_a_reference_cannot_do_is_refused() {
    #[kernel]
    fn changes_outer(out: &mut [f32]) {
        let mut canvas = Canvas::new(out, 1);
        #[parallel]
        for y in 0..2 {
            canvas.widen();
            canvas[[y, 0]] = 1.0;
        }
    }
    #[kernel]
    fn dangles(out: &mut [f32]) {
        out[0] = Ring([Point { x: 1.0, y: 2.0 }; 3]).all()[1].x;
    }
    #[kernel]
    fn lends_a_local(k: f32, out: &mut [f32]) {
        let weights = [k, 1.0];
        let image = Image::new(&weights, 1);
        #[parallel]
        for y in 0..2 {
            out[y] = image[(y, 0)];
        }
    }
    #[kernel]
    fn writes_early(out: &mut [f32]) {
        let mut canvas = Canvas::new(out, 1);
        let first = canvas[[0, 0]];
        #[parallel]
        for y in 1..2 {
            canvas[[y, 0]] = first;
        }
    }
    #[kernel]
    fn keeps_a_temporary(out: &mut [f32]) {
        let image = if out[0] > 0.0 { Image::new(&[1.0], 1) } else { Image::new(&[2.0], 1) };
        out[0] = image[(0, 0)];
    }
    everywhere(|device| {
        let (out, refused) = (&mut [0.0; 8], ErrorKind::Refused);
        assert_error(changes_outer(out).run_on(device), refused, &["declare it inside the loop"]);
        assert_error(dangles(out).over(1).run_on(device), refused, &["`all`", "own receiver"]);
        assert_error(lends_a_local(2.0, out).run_on(device), refused, &["move its `let`"]);
        assert_error(writes_early(out).run_on(device), refused, &["do it inside them"]);
        assert_error(
            keeps_a_temporary(out).over(1).run_on(device),
            refused,
            &["a name with `let`"],
        );
        Ok(())
    });
}

#[test]
fn a_slice_pattern_must_show_that_it_matches_a_mutable_reference() {
    #[kernel]
    fn hidden(out: &mut [f32]) {
        if let [first, second] = row_mut(out, 2, 0) {
            *first += *second;
        }
    }
    #[kernel]
    fn shown(out: &mut [f32]) {
        if let [first, second] = &mut *row_mut(out, 2, 0) {
            *first += *second;
        }
    }
    everywhere(|device| {
        let mut out = [1.0, 2.0];
        assert_error(hidden(&mut out).over(1).run_on(device), ErrorKind::Refused, &["`&mut *`"]);
        shown(&mut out).over(1).run_on(device)?;
        assert_eq!(out, [3.0, 2.0]);
        Ok(())
    });
}

#[device]
struct Slots<'a>(&'a mut [f32]);

#[device]
impl<'a> Slots<'a> {
    fn move_to(&mut self, others: &'a mut [f32]) {
        self.0 = others;
    }

    fn first_free(&self, from: u32) -> usize {
        (from as usize..self.0.len()).find(|at| self.0[*at] == 0.0).unwrap()
    }
}

#[device]
impl std::ops::Index<u32> for Slots<'_> {
    type Output = f32;
    fn index(&self, from: u32) -> &f32 {
        &self.0[self.first_free(from)]
    }
}

#[device]
impl std::ops::IndexMut<u32> for Slots<'_> {
    fn index_mut(&mut self, from: u32) -> &mut f32 {
        let at = self.first_free(from);
        &mut self.0[at]
    }
}

#[test]
fn a_place_that_data_picks_is_used_at_once() {
    #[kernel]
    fn keeps(out: &mut [f32]) {
        let mut slots = Slots(out);
        let free = &mut slots[0u32];
        *free = 1.0;
        *free += 2.0;
    }
    #[kernel]
    fn uses(out: &mut [f32]) {
        let mut slots = Slots(out);
        slots[0u32] += 1.0;
        slots[0u32] = 2.0;
    }
    everywhere(|device| {
        let mut out = [7.0, 0.0, 0.0];
        assert_error(keeps(&mut out).over(1).run_on(device), ErrorKind::Refused, &["reads data"]);
        uses(&mut out).over(1).run_on(device)?;
        assert_eq!(out, [7.0, 1.0, 2.0]);
        Ok(())
    });
}

#[test]
fn a_result_cannot_lead_into_a_field_of_an_element() {
    #[kernel]
    fn keeps(out: &mut [([f32; 2], f32)]) {
        row_mut(&mut out[0].0, 1, 1)[0] = 9.0;
    }
    #[kernel]
    fn hands_over(out: &mut [([f32; 2], f32)]) {
        let mut spare = [0.0];
        let mut slots = Slots(&mut spare);
        slots.move_to(&mut out[0].0);
        slots.0[0] = 9.0;
    }
    everywhere(|device| {
        let out = &mut [([0.0; 2], 0.0)];
        assert_error(
            keeps(out).over(1).run_on(device),
            ErrorKind::Refused,
            &["a field of an element"],
        );
        assert_error(
            hands_over(out).over(1).run_on(device),
            ErrorKind::Refused,
            &["a field of an element"],
        );
        Ok(())
    });
}

#[test]
fn a_slice_that_a_closure_reads_cannot_be_replaced() {
    #[kernel]
    fn replaces(all: &[f32], out: &mut [f32]) {
        let mut chosen = row(all, 1, 0);
        let first = || chosen[0];
        chosen = row(all, 1, 1);
        out[0] = first() + chosen[0];
    }
    #[kernel]
    fn in_a_loop(all: &[f32], out: &mut [f32]) {
        let mut chosen = row(all, 1, 0);
        for value in (0..2).map(|_| chosen[0]) {
            chosen = row(all, 1, 1);
            out[0] += value + chosen[0];
        }
    }
    #[kernel]
    fn afterwards(all: &[f32], out: &mut [f32]) {
        let mut chosen = row(all, 1, 0);
        for value in (0..2).map(|_| chosen[0]) {
            out[0] += value;
        }
        chosen = row(all, 1, (0..1).filter(|at| chosen[*at] > 0.0).count());
        out[0] += chosen[0];
    }
    everywhere(|device| {
        let (all, mut out) = ([1.0, 5.0], [0.0]);
        assert_error(
            replaces(&all, &mut out).over(1).run_on(device),
            ErrorKind::Refused,
            &["a closure that reads"],
        );
        assert_error(
            in_a_loop(&all, &mut out).over(1).run_on(device),
            ErrorKind::Refused,
            &["a closure that reads"],
        );
        afterwards(&all, &mut out).over(1).run_on(device)?;
        assert_eq!(out, [7.0]);
        Ok(())
    });
}
