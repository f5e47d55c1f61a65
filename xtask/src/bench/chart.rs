//! Draws the numbered rows of the manual's table as bars.

use std::fmt::Write;

use anyhow::{Result, ensure};

const LABEL_WIDTH: f64 = 400.0;
const ROW_HEIGHT: usize = 22;
/// For each doubling.
const STEP: f64 = 70.0;

pub fn draw() -> Result<()> {
    let docs = crate::workspace().join("docs");
    let page = std::fs::read_to_string(docs.join("benchmarks.md"))?;
    let rows: Vec<_> = page.lines().filter_map(parse).collect();
    ensure!(!rows.is_empty(), "docs/benchmarks.md holds no figures");
    let (height, level) = (ROW_HEIGHT * (rows.len() + 2), LABEL_WIDTH + STEP / 2.0);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="880" height="{height}" font-family="sans-serif" font-size="13">
<rect width="880" height="{height}" fill="#fff"/>
<text x="{level}" y="16">times faster than the peer (log scale)</text>
"##
    );
    for (index, (work, ratio)) in rows.iter().enumerate() {
        let (y, end) = (ROW_HEIGHT * (index + 1) + 6, level + STEP * ratio.log2());
        let (left, width, text_y) = (end.min(level), (end - level).abs(), y + 12);
        writeln!(
            svg,
            r##"<text x="{LABEL_WIDTH}" y="{text_y}" text-anchor="end">{work}</text><rect x="{left:.0}" y="{y}" width="{width:.0}" height="15" fill="#336791"/><text x="{:.0}" y="{text_y}">{ratio:.1}</text>"##,
            left + width + 6.0
        )?;
    }
    Ok(std::fs::write(docs.join("benchmarks.svg"), svg + "</svg>\n")?)
}

fn parse(line: &str) -> Option<(String, f64)> {
    let cells: Vec<_> = line.split('|').map(str::trim).collect();
    cells.get(1)?.parse::<u32>().ok()?;
    Some((cells.get(2)?.replace('`', ""), cells.get(6)?.trim_matches('*').parse().ok()?))
}
