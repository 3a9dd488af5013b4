//! Adds the predicted races of the given input to those of its recorded runs.

use super::Analysis;
use crate::Relation;
use crate::lab::Lab;
use crate::prediction::{Forecast, predict};
use crate::scenario::Scenario;

impl Analysis<'_> {
    pub(super) fn predict_as_asked(&mut self, given: &mut Scenario) {
        let Some(relation) = self.settings.detector.filter(|&it| it != Relation::Hb) else {
            return;
        };
        let forecast = self.predict(given, relation, given.recorded.len());
        if forecast.is_cut_off {
            let name = relation.name();
            self.results.problems.insert(format!(
                "a run is too long for {name}, which has seen only its beginning; try a smaller input"
            ));
        }
        self.results.forecast = Some((relation, forecast));
    }

    pub(super) fn predict_if_cheap(&mut self, given: &mut Scenario) {
        let runs = given.budget.predicted_runs().min(given.recorded.len());
        if self.settings.detector.is_none() && runs > 0 {
            self.results.forecast = Some((Relation::Wdp, self.predict(given, Relation::Wdp, runs)));
        }
    }

    /// Once all schedules of the given input are tried, every race that it has is known.
    pub(super) fn settle_predictions(&mut self) {
        if let (Some(_), Some((_, forecast))) = (self.graph_work, &mut self.results.forecast) {
            forecast.refute_the_unconfirmed();
        }
    }

    /// One run at a time: a trace can be large, and a race that one confirms is known to the next.
    fn predict(&mut self, given: &mut Scenario, relation: Relation, runs: usize) -> Forecast {
        let max_work = given.budget.prediction(self.settings.detector.is_some());
        let mut forecast = Forecast::default();
        for index in (0..runs).take_while(|_| !self.settings.is_stopped()) {
            let mut lab = Lab::new(given, &self.watched, 0);
            forecast.merge(predict(&mut lab, &given.recorded[index], relation, max_work));
            let notes = lab.notes;
            self.absorb(given, notes);
        }
        forecast
    }
}
