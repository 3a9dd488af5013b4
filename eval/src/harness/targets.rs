//! Figures beside what they should be.

#[derive(Default)]
pub struct Targets {
    missed: usize,
}

impl Targets {
    pub fn at_most(&mut self, what: &str, figure: f64, most: f64) {
        self.show(what, figure, "at most", most, figure <= most);
    }

    pub fn at_least(&mut self, what: &str, figure: f64, least: f64) {
        self.show(what, figure, "at least", least, figure >= least);
    }

    /// Holds the geometric mean and the greatest of some figures against their bounds, if there are any.
    pub fn mean_and_worst(&mut self, what: &str, figures: &[f64], [mean, worst]: [f64; 2]) {
        if let Some(greatest) = figures.iter().copied().reduce(f64::max) {
            self.at_most(
                &format!("{what}: mean of {}", figures.len()),
                geometric_mean(figures),
                mean,
            );
            self.at_most("  the worst", greatest, worst);
        }
    }

    fn show(&mut self, what: &str, figure: f64, relation: &str, bound: f64, is_met: bool) {
        let mark = if is_met { "" } else { "  MISSED" };
        println!("  {what:64} {figure:8.2}  ({relation} {bound:.2}){mark}");
        self.missed += usize::from(!is_met);
    }

    pub fn are_met(&self) -> bool {
        self.missed == 0
    }
}

pub fn geometric_mean(figures: &[f64]) -> f64 {
    (figures.iter().map(|figure| figure.ln()).sum::<f64>() / figures.len() as f64).exp()
}
