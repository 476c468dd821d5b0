//! Prices European options with one kernel that is generic over `f32` and `f64`.

use gpu_runtime::math::erf;
use gpu_runtime::prelude::*;

const OPTIONS: usize = 100_000;

#[device]
fn normal_cdf<T: Float>(x: T) -> T {
    let two = T::ONE + T::ONE;
    (T::ONE + erf(x / two.sqrt())) / two
}

/// The prices of a call and of a put.
#[device]
fn prices<T: Float>(spot: T, strike: T, years: T, rate: T, volatility: T) -> (T, T) {
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + rate * years) / spread + spread * 0.5f32.cast::<T>();
    let discounted = strike * (-rate * years).exp();
    let call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    (call, call - spot + discounted)
}

#[kernel]
fn black_scholes<T: Float>(
    spots: &[T],
    strike: T,
    rate: T,
    volatility: T,
    calls: &mut [T],
    puts: &mut [T],
) {
    #[parallel]
    for i in 0..spots.len() {
        (calls[i], puts[i]) = prices(spots[i], strike, T::ONE, rate, volatility);
    }
}

fn price_all<T: Float>() -> gpu_runtime::Result<()> {
    let spots: Vec<T> =
        (0..OPTIONS).map(|i| (50.0 + 100.0 * i as f64 / OPTIONS as f64).cast()).collect();
    let [strike, rate, volatility] = [100.0, 0.05, 0.2].map(f64::cast::<T>);
    let (mut calls, mut puts) = (vec![T::ZERO; OPTIONS], vec![T::ZERO; OPTIONS]);

    let report = black_scholes(&spots, strike, rate, volatility, &mut calls, &mut puts).run()?;

    // A helper is an ordinary function too.
    let on_host = spots.iter().map(|spot| prices(*spot, strike, T::ONE, rate, volatility).0);
    let error = on_host.zip(&calls).map(|(host, call)| (host - *call).abs()).fold(T::ZERO, T::max);
    let middle = OPTIONS / 2;
    println!("{} on device: {}", std::any::type_name::<T>(), report.device());
    println!("  spot {:.0}: call {:.4}, put {:.4}", spots[middle], calls[middle], puts[middle]);
    println!("  largest difference from the host: {:.1e}", error.cast::<f64>());
    Ok(())
}

fn main() -> gpu_runtime::Result<()> {
    price_all::<f32>()?;
    price_all::<f64>()
}
