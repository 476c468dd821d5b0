//! `Variant` and its methods are public. The release's own tests use them only where they also
//! assert which variant ran, which may change.

use gpu_runtime::Variant;
use gpu_runtime::prelude::*;

#[kernel]
fn double(values: &mut [f32]) {
    #[parallel]
    for i in 0..values.len() {
        values[i] *= 2.0;
    }
}

#[test]
fn a_variant_s_methods_agree_with_its_text() -> gpu_runtime::Result<()> {
    for device in [Device::find("opencl")?, Device::threads()] {
        let report = double(&mut [1.0; 4096]).on(&device).run()?;
        let variant: Variant = report.variant().unwrap();
        assert_eq!(report.pieces()[0].variant(), Some(variant));
        let text = variant.to_string();
        assert_eq!(variant.is_fast(), text.contains("fast"), "{variant:?}");
        assert_eq!(variant.is_interleaved(), text.contains("interleaved"), "{variant:?}");
        assert!(report.to_string().contains(&text), "{report}");
    }
    Ok(())
}
