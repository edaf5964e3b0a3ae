//! Turns a screen into SVG with every cell on a fixed grid, and a page into a PNG.

use std::{fmt::Write, path::Path};

use vt100::{Cell, Color, Screen};

use crate::support::{Output, Rig};

const CELL: (u32, u32) = (9, 19);
const MARGIN: u32 = 12;

fn css(colour: Color) -> String {
    match colour {
        Color::Rgb(r, g, b) => format!("#{r:02x}{g:02x}{b:02x}"),
        _ => "#ccc".to_owned(),
    }
}

fn glyph(cell: &Cell, x: u32, y: u32) -> String {
    let looks = [(cell.bold(), "b"), (cell.italic(), "i"), (cell.underline(), "u")];
    let class: Vec<_> = looks.iter().filter(|(on, _)| *on).map(|(_, class)| *class).collect();
    let text = cell.contents().replace('&', "&amp;").replace('<', "&lt;");
    format!(
        r#"<text x="{x}" y="{}" fill="{}" class="{}">{text}</text>"#,
        y + 15,
        css(cell.fgcolor()),
        class.join(" ")
    )
}

pub fn of_screen(rig: &Rig, screen: &Screen, png: &Path) {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (mut grounds, mut glyphs) = (String::new(), String::new());
    for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
        let (cell, (width, height)) = (screen.cell(row, column).unwrap(), CELL);
        let (x, y, fill) = (u32::from(column) * width, u32::from(row) * height, css(cell.bgcolor()));
        write!(grounds, r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{fill}"/>"#)
            .unwrap();
        glyphs += &glyph(cell, x, y);
    }
    let (width, height) = (u32::from(columns) * CELL.0, u32::from(rows) * CELL.1);
    let page = format!(
        "<!doctype html><meta charset=utf-8><style>body{{margin:{MARGIN}px;background:{}}}\
         svg{{font:15px 'JetBrains Mono','DejaVu Sans Mono',monospace}}\
         .b{{font-weight:bold}}.i{{font-style:italic}}.u{{text-decoration:underline}}</style>\
         <svg width={width} height={height}>{grounds}{glyphs}</svg>",
        css(screen.cell(0, 0).unwrap().bgcolor())
    );
    of_page(rig, &rig.write("screen.html", page), (width + 2 * MARGIN, height + 2 * MARGIN), png);
}

pub fn of_page(rig: &Rig, page: &Path, (width, height): (u32, u32), png: &Path) {
    // Chromium's window is taller than the page that it shows, so take more and crop.
    let (size, shot) = (format!("--window-size={width},{}", height + 200), rig.root.join("shot.png"));
    let flags = [
        "--headless",
        "--no-sandbox",
        "--hide-scrollbars",
        "--disable-lcd-text",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        &size,
    ];
    Output::of(rig.command("chromium", &flags).arg(format!("--screenshot={}", shot.display())).arg(page))
        .ok();
    let picture = image::open(shot).unwrap().crop_imm(0, 0, width, height).into_rgb8();
    let (best, plain) = (image::codecs::png::CompressionType::Best, image::codecs::png::FilterType::NoFilter);
    let file = std::fs::File::create(png).unwrap();
    picture.write_with_encoder(image::codecs::png::PngEncoder::new_with_quality(file, best, plain)).unwrap();
    println!("{}", png.display());
}
