//! `davit build`: `clBuildProgram` with no host program.

use std::ffi::OsString;
use std::fs;
use std::io::{Write, stderr, stdout};
use std::path::PathBuf;
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use davit_runtime::{Context, Device, Kernel, Listing, Program};
use davit_target::Target;

use crate::Outcome;

#[derive(clap::Args)]
#[command(override_usage = "davit build <FILE> [--emit <FORM>] [--target <LEVEL>] [BUILD_OPTIONS]...")]
pub struct Build {
    /// A file of OpenCL C, or a SPIR-V module
    file: PathBuf,
    /// Print each kernel on standard output
    #[arg(long, value_name = "FORM")]
    emit: Option<Form>,
    /// Print the code for this kind of processor, and not for this machine's
    #[arg(long, value_name = "LEVEL", value_parser = PossibleValuesParser::new(davit_target::names()))]
    target: Option<String>,
    /// Options for clBuildProgram, such as -D NAME=VALUE, -I FOLDER or -cl-std=CL3.0
    #[arg(last = true, value_name = "BUILD_OPTIONS")]
    options: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// One optimised work-item, in Davit's IR
    Ir,
    /// The machine code for a work-group
    Asm,
    /// How the kernel and its loops are vectorised, and what could make them faster
    Remarks,
}

/// Moves the OpenCL options of a `davit build` command behind `--`, since a compiler takes them anywhere.
pub fn with_options_last(words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_none_or(|word| word != "build") {
        return words;
    }
    let (mut own, mut options, mut words) = (Vec::new(), vec!["--".into()], words.into_iter());
    while let Some(word) = words.next() {
        match word.as_encoded_bytes() {
            b"--" => {}
            b"-D" | b"-U" | b"-I" | b"-include" => options.extend([word].into_iter().chain(words.next())),
            b"-h" | [b'-', b'-', ..] => own.push(word),
            [b'-', _, ..] => options.push(word),
            _ => own.push(word),
        }
    }
    [own, options].concat()
}

impl Build {
    pub fn run(&self) -> Outcome<u8> {
        let device = Device::root();
        let program = self.program(&Context::new(device))?;
        // A compiler looks beside a file for what it includes.
        let folder = self.file.parent().map(|folder| folder.to_string_lossy()).filter(|folder| !folder.is_empty());
        let words = folder.iter().flat_map(|folder| ["-I", folder]).chain(self.options.iter().map(String::as_str));
        let built = program.build(&[], words.map(one_option).collect::<Vec<_>>().join(" ").as_str());
        stderr().write_all(program.log(device)?.as_bytes())?;
        let target = self.target.as_deref().and_then(Target::named);
        let (Ok(()), Some(form)) = (&built, self.emit.or(target.and(Some(Form::Asm)))) else {
            return Ok(built.is_err().into());
        };
        let form = match form {
            Form::Ir => Listing::Ir,
            Form::Asm => Listing::Assembly,
            Form::Remarks => Listing::Remarks,
        };
        for name in program.kernel_names()? {
            let listing =
                Kernel::new(&program, &name)?.listing(form, target).map_err(|error| format!("{name}: {error}"))?;
            writeln!(stdout(), "{listing}")?;
        }
        Ok(0)
    }

    fn program(&self, context: &Arc<Context>) -> Outcome<Arc<Program>> {
        let text = fs::read(&self.file).map_err(|error| format!("cannot read {}: {error}", self.file.display()))?;
        if Program::is_meant_as_il(&text) {
            return Ok(Program::from_il(context, &text).map_err(|error| format!("{}: {error}", self.file.display()))?);
        }
        // A first line gives the log the file's name.
        let name = self.file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\{byte:03o}"));
        let mark = format!("#line 1 \"{}\"\n", name.collect::<String>());
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        Ok(Program::from_source(context, [mark.as_bytes(), text].concat()))
    }
}

/// Quotes a word for `clBuildProgram`. Its last backslashes stay outside, where they cannot escape the closing quote.
fn one_option(word: &str) -> String {
    let (body, backslashes) = word.split_at(word.trim_end_matches('\\').len());
    format!("\"{}\"{backslashes}", body.replace('"', "\\\""))
}
