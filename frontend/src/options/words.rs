//! Splits an options string into words.
//!
//! A shell's rules would not do: programs pass `-DSEPARATOR='\n'` and expect the macro to be a character constant.

use super::OptionError;

/// Double quotes group, and are dropped. `\"` is a double quote that is kept. Nothing else is special.
pub fn split(text: &str) -> Result<Vec<String>, OptionError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut is_quoted = false;
    let mut chars = text.chars().peekable();
    while let Some(character) = chars.next() {
        match character {
            '"' => {
                is_quoted = !is_quoted;
                word.get_or_insert_default();
            }
            '\\' if chars.next_if_eq(&'"').is_some() => word.get_or_insert_default().push('"'),
            _ if character.is_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if is_quoted {
        return Err(OptionError("a quote in the options is not closed".into()));
    }
    words.extend(word);
    Ok(words)
}
