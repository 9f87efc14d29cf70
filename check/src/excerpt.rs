//! A message beside the line that it is about.

use davit_ir::annotations::Position;

/// Bytes of a long line shown on each side of the caret.
const EXCERPT_REACH: usize = 100;

/// A message, with the source's line if there is one.
pub fn entry(place: Option<&Position>, label: &str, message: &str) -> String {
    let Some(Position { file, line, column, text }) = place else { return format!("{label}: {message}\n") };
    let heading = format!("{}:{line}:{column}: {label}: {message}", file.replace(char::is_control, "?"));
    let caret = text.floor_char_boundary(*column as usize - 1);
    let start = text.floor_char_boundary(caret.saturating_sub(EXCERPT_REACH));
    let end = text.floor_char_boundary(caret + EXCERPT_REACH);
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let lead = format!("{}{}", dots(start > 0), &text[start..caret]);
    // Copying the tabs puts the caret in the right place at any tab width.
    let indent = lead.replace(|c| c != '\t', " ");
    format!("{heading}\n{lead}{}{}\n{indent}^\n", &text[caret..end], dots(end < text.len()))
}
