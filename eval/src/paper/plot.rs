//! Line charts, as SVG.

use std::path::Path;

use plotters::prelude::*;

const COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
const FONT: (&str, u32) = ("sans-serif", 15);

pub struct Chart<'a> {
    pub title: &'a str,
    pub x_title: &'a str,
    pub y_title: &'a str,
    /// The names of evenly spaced points.
    pub steps: Vec<String>,
    /// Each with its name, and a value for each step.
    pub lines: Vec<(&'a str, Vec<f64>)>,
    pub legend: SeriesLabelPosition,
}

impl Chart<'_> {
    pub fn save(self, path: &Path) -> anyhow::Result<()> {
        let area = SVGBackend::new(path, (820, 360)).into_drawing_area();
        area.fill(&WHITE)?;
        let top = self.lines.iter().flat_map(|line| &line.1).fold(1.0, |top, &y| y.max(top));
        let mut chart = ChartBuilder::on(&area)
            .caption(self.title, ("sans-serif", 20))
            .margin(12)
            .x_label_area_size(44)
            .y_label_area_size(54)
            .build_cartesian_2d((0..self.steps.len() - 1).into_segmented(), 0.0..top * 1.05)?;
        let name_of = |step: &SegmentValue<usize>| match step {
            SegmentValue::CenterOf(index) => self.steps[*index].clone(),
            _ => String::new(),
        };
        chart
            .configure_mesh()
            .disable_x_mesh()
            .y_max_light_lines(1)
            .light_line_style(TRANSPARENT)
            .label_style(FONT)
            .x_label_formatter(&name_of)
            .y_label_formatter(&|y| format!("{y:.0}"))
            .x_desc(self.x_title)
            .y_desc(self.y_title)
            .draw()?;
        for ((name, values), colour) in self.lines.iter().zip(COLOURS) {
            let points = values.iter().enumerate().map(|(x, &y)| (SegmentValue::CenterOf(x), y));
            let style = colour.filled().stroke_width(2);
            let line = chart.draw_series(LineSeries::new(points, style).point_size(3))?;
            line.label(*name).legend(move |(x, y)| PathElement::new([(x, y), (x + 16, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(self.legend).label_font(FONT).background_style(WHITE).draw()?;
        Ok(area.present()?)
    }
}
