//! `glam` in kernels gives that crate's bits.

use crate::{RunOn, assert_error, everywhere, faults_as_rust, same_as_rust};
use glam::*;
use gpu_runtime::prelude::*;

mod table {
    use super::*;
    use crate::tables::test_rows;

    // Optimising these takes minutes, and the transforms use them.
    #[cfg(debug_assertions)]
    gpu_runtime::__glam_vectors!(test_rows);
    gpu_runtime::__glam_transforms!(test_rows);
}

fn points(count: usize) -> Vec<Vec3> {
    let point = |i: f32| vec3((i * 0.7).sin(), 0.1 * i, (i * 1.3).cos() - 0.2);
    (0..count).map(|i| point(i as f32)).collect()
}

same_as_rust!(methods_constants_and_references, points(20), |v: Vec3| -> (Vec3, f32, bool) {
    let turn = Mat3::from_cols(v, Vec3::Y, Vec3::AXES[2] * 2.0);
    let (lent, matrix) = (&v, &turn);
    let moved = matrix.inverse().mul_mat3(matrix) * lent + &(lent * 2.0) - 0.5 * lent.abs();
    let kept = Vec3::select(moved.cmplt(Vec3::ZERO) | BVec3::FALSE, moved.floor(), v.max(moved));
    let cell: IVec3 = kept.as_ivec3() << 1;
    let cell = cell.clamp(IVec3::splat(-2), IVec3::ONE).rem_euclid(IVec3::splat(3));
    (kept.normalize_or_zero() + cell.as_vec3(), lent.to_array()[1], kept != Vec3::default())
});

same_as_rust!(
    fields_also_behind_a_deref,
    points(20),
    |v: Vec3| -> (Vec4, Mat2, Vec3A, Quat, Vec3) {
        let Vec3 { x, y, .. } = v;
        let (mut wide, mut matrix) = (v.extend(1.0), Mat2::IDENTITY);
        let (mut padded, mut turn) = (v.to_vec3a(), Quat::default());
        wide.w += wide.x;
        matrix.y_axis.x = y;
        matrix.x_axis *= wide.w;
        padded.z = matrix.x_axis.x;
        turn.y = padded.y;
        (wide, matrix, padded, turn, Vec3 { z: x, ..v })
    }
);

same_as_rust!(free_constructors, [0.5, -3.0], |x: f32| -> (
    Mat2,
    Mat3,
    Mat4,
    Quat,
    Vec3A,
    [i32; 3],
    [u32; 3]
) {
    let (two, three, four) = (vec2(x, 1.0), glam::vec3(x, 1.0, 2.0), vec4(x, 1.0, 2.0, 3.0));
    let (i, u) = (x as i32, x as u32);
    (
        mat2(two, -two),
        mat3(three, -three, three * x),
        mat4(four, -four, four * x, four / x),
        quat(x, 1.0, 2.0, 3.0),
        vec3a(1.0, x, 2.0),
        [ivec2(1, i).y, ivec3(1, 2, i).z, ivec4(1, 2, 3, i).w],
        [uvec2(1, u).y, uvec3(1, 2, u).z, uvec4(1, 2, 3, u).w],
    )
});

faults_as_rust!(a_lane_divides_by_zero, [ivec3(1, 2, 3), ivec3(1, 2, 0)], |v: IVec3| -> IVec3 {
    12 / v
});

faults_as_rust!(a_lane_is_missing, [2usize, 3], |at: usize| -> f32 {
    let v = vec3(1.0, 2.0, 3.0);
    v[at]
});

faults_as_rust!(a_column_is_missing, [2usize, 3], |at: usize| -> Vec3 { Mat3::IDENTITY.col(at) });

faults_as_rust!(a_mask_lacks_the_lane, [2usize, 3], |at: usize| -> bool { BVec3A::TRUE.test(at) });

#[test]
#[cfg(debug_assertions)]
fn a_lane_overflows() {
    everywhere(|device| {
        let mut cells = [uvec2(1, 0)];
        let outcome = gpu!(|i| cells[i] -= UVec2::ONE).over(1).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["attempt to subtract with overflow"]);
        Ok(())
    });
}

#[test]
#[ignore = "it needs glam's feature `glam-assert`, which .ci/glam-builds turns on"]
fn with_glam_assert_a_checked_method_is_refused() {
    everywhere(|device| {
        let mut out = [Vec3::ONE];
        let outcome = gpu!(|i| out[i] = Quat::IDENTITY * out[i]).over(1).run_on(device);
        assert_error(outcome, ErrorKind::Refused, &["`Quat::mul_vec3`", "`glam-assert`"]);
        gpu!(|i| out[i] = out[i].normalize_or_zero()).over(1).run_on(device)?;
        assert_eq!(out, [Vec3::ONE.normalize_or_zero()]);
        Ok(())
    });
}

mod namesakes {
    use crate::{RunOn, assert_error, everywhere};
    use glam::{Vec2, Vec3};
    use gpu_runtime::prelude::*;

    #[device]
    fn vec3(x: f32, y: f32, z: f32) -> Vec3 {
        Vec3::new(z, y, x)
    }

    fn vec2(x: f32, y: f32) -> Vec2 {
        Vec2::new(y, x)
    }

    #[test]
    fn a_function_with_the_name_of_a_constructor_is_the_users() {
        everywhere(|device| {
            let mut out = [Vec3::ZERO];
            gpu!(|i| out[i] = vec3(1.0, 2.0, 3.0)).over(1).run_on(device)?;
            assert_eq!(out, [vec3(1.0, 2.0, 3.0)]);
            let outcome = gpu!(|i| out[i] = vec2(1.0, 2.0).extend(0.0)).over(1).run_on(device);
            assert_error(
                outcome,
                ErrorKind::Refused,
                &["`vec2` is a function without `#[device]`"],
            );
            Ok(())
        });
    }
}

#[test]
fn a_marked_trait_gives_methods_unless_glam_hides_them() {
    #[device]
    trait Extended {
        fn doubled(self) -> Self;
        fn slerp(self, to: Self, share: f32) -> Self;
    }

    #[device]
    impl Extended for Vec3 {
        fn doubled(self) -> Self {
            self * 2.0
        }

        fn slerp(self, to: Self, share: f32) -> Self {
            self.lerp(to, share)
        }
    }

    everywhere(|device| {
        let mut out = [Vec3::X];
        gpu!(|i| out[i] = out[i].doubled()).over(1).run_on(device)?;
        assert_eq!(out, [Vec3::X.doubled()]);
        let outcome = gpu!(|i| out[i] = out[i].slerp(Vec3::Y, 0.5)).over(1).run_on(device);
        assert_error(outcome, ErrorKind::Refused, &["may hide the trait's `slerp`"]);
        Ok(())
    });
}

#[device]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Body {
    kind: u8,
    position: Vec3,
    colour: Vec4,
    cell: IVec2,
}

#[kernel]
fn place(view: Mat4, turn: &Quat, offset: Vec3A, bodies: &mut [Body], is_blank: &mut [bool]) {
    #[parallel]
    for (body, is_blank) in bodies.iter_mut().zip(is_blank) {
        *is_blank = *body == Body::default();
        body.position = view.transform_point3(*turn * body.position) + offset.to_vec3();
        body.colour.y += body.position.length();
        body.cell = body.position.truncate().floor().as_ivec2();
    }
}

#[test]
fn parameters_and_fields_of_marked_structs() {
    let (turn, offset) = (Quat::from_rotation_y(0.3), vec3a(1.0, 2.0, 3.0));
    let view = Mat4::from_scale_rotation_translation(vec3(1.0, 2.0, 0.5), turn, Vec3::X);
    let body =
        |position: Vec3| Body { kind: 7, position, colour: position.extend(1.0), cell: IVec2::ONE };
    let before = Vec::from_iter(points(99).into_iter().map(body).chain([Body::default()]));
    let placed = |mut body: Body| {
        body.position = view.transform_point3(turn * body.position) + offset.to_vec3();
        body.colour.y += body.position.length();
        Body { cell: body.position.truncate().floor().as_ivec2(), ..body }
    };
    everywhere(|device| {
        let (mut bodies, mut is_blank) = (before.clone(), vec![false; 100]);
        place(view, &turn, offset, &mut bodies, &mut is_blank).run_on(device)?;
        assert_eq!(bodies, Vec::from_iter(before.iter().copied().map(placed)));
        assert_eq!(is_blank, Vec::from_iter((0..100).map(|i| i == 99)));
        Ok(())
    });
}

#[test]
fn captures_and_buffers() {
    everywhere(|device| {
        let (scale, given) =
            (vec4(1.0, 2.0, 3.0, 4.0), Vec::from_iter(points(50).iter().map(|it| it.extend(2.0))));
        let (mut colours, mut masks) = (Buffer::from_slice(device, &given)?, [BVec3A::FALSE; 50]);
        let launch = gpu!(|i| {
            colours[i].w = colours[i].dot(scale);
            masks[i] = colours[i].truncate().to_vec3a().cmpgt(Vec3A::splat(scale.x / 2.0));
        });
        launch.over(50).run_on(device)?;
        assert_eq!(
            colours.to_vec()?,
            Vec::from_iter(given.iter().map(|it| it.with_w(it.dot(scale))))
        );
        let is_above = |it: &Vec4| Vec3A::from_vec4(*it).cmpgt(Vec3A::splat(0.5));
        assert_eq!(masks[..], Vec::from_iter(given.iter().map(is_above)));
        Ok(())
    });
}

#[kernel]
fn pulls(positions: &[Vec3], out: &mut [Vec3]) {
    #[parallel]
    for i in 0..out.len() {
        let (own, mut total) = (positions[i], Vec3::ZERO);
        for other in positions {
            let way = *other - own;
            let square = way.length_squared() + 0.01;
            total += way * (1.0 / (square * square.sqrt()));
        }
        out[i] = total;
    }
}

#[kernel]
fn pulls_written_out(positions: &[(f32, f32, f32)], out: &mut [(f32, f32, f32)]) {
    #[parallel]
    for i in 0..out.len() {
        let (own, mut total) = (positions[i], (0.0f32, 0.0f32, 0.0f32));
        for other in positions {
            let (x, y, z) = (other.0 - own.0, other.1 - own.1, other.2 - own.2);
            let square = x * x + y * y + z * z + 0.01;
            let pull = 1.0 / (square * square.sqrt());
            total = (total.0 + x * pull, total.1 + y * pull, total.2 + z * pull);
        }
        out[i] = total;
    }
}

#[test]
fn an_n_body_is_the_one_that_is_written_out() {
    let positions = points(100);
    let tuples = Vec::from_iter(positions.iter().map(|it| (it.x, it.y, it.z)));
    let pull = |way: Vec3| {
        let square = way.length_squared() + 0.01;
        way * (1.0 / (square * square.sqrt()))
    };
    let total = |own: &Vec3| positions.iter().map(|it| pull(it - own)).sum::<Vec3>();
    let right = Vec::from_iter(positions.iter().map(total));
    everywhere(|device| {
        let (mut found, mut written_out) = (vec![Vec3::NAN; 100], vec![(0.0, 0.0, 0.0); 100]);
        pulls(&positions, &mut found).run_on(device)?;
        pulls_written_out(&tuples, &mut written_out).run_on(device)?;
        assert_eq!(found, right);
        assert_eq!(Vec::from_iter(written_out.into_iter().map(Vec3::from)), right);
        Ok(())
    });
    let work = |source: String| {
        // The code as written comes first, and its helpers are not inlined.
        let lines = source.lines().skip_while(|it| !it.starts_with("__kernel"));
        let code = String::from_iter(lines.filter(|it| !it.trim().starts_with("//")));
        assert!(!code.is_empty(), "{source}");
        [" + ", " - ", " * ", " / ", "sqrt", "if ("].map(|it| code.matches(it).count())
    };
    assert_eq!(work(pulls(&[], &mut []).source()), work(pulls_written_out(&[], &mut []).source()));
}
