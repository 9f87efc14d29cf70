//! Runs conformance/tests/cases, whose files are in the format of piglit's program tester.

use std::fs;
use std::path::Path;

use davit_conformance::{Arg, Program, Range, everywhere};

#[test]
fn every_case_passes() {
    everywhere(|| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
        let files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
        assert!(!files.is_empty());
        for file in files {
            println!("{}", file.display());
            run_file(&fs::read_to_string(file).unwrap());
        }
    });
}

fn run_file(source: &str) {
    let (header, _) =
        source.strip_prefix("/*!").and_then(|rest| rest.split_once("!*/")).expect("the file has a header");
    let (config, tests) = header.split_once("[test]").expect("the header has a test");
    let options = settings(config).find(|&(key, _)| key == "build_options").map_or("", |(_, options)| options);
    let program = Program::with_options(source, options);
    for test in tests.split("[test]") {
        Test::parse(settings(config).chain(settings(test))).run(&program);
    }
}

fn settings(section: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = section.lines().filter_map(|line| line.split('#').next()?.split_once(':'));
    lines.map(|(key, value)| (key.trim(), value.trim()))
}

#[derive(Default)]
struct Test<'a> {
    name: &'a str,
    kernel: &'a str,
    dimensions: usize,
    global: Vec<usize>,
    local: Option<Vec<usize>>,
    offset: Option<Vec<usize>>,
    arguments: Vec<Argument>,
}

#[derive(Clone, Default)]
struct Argument {
    is_buffer: bool,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
}

impl<'a> Test<'a> {
    fn parse(settings: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut test = Self { dimensions: 1, global: vec![1], ..Self::default() };
        for (key, value) in settings {
            let sizes = || value.split_whitespace().map(|size| size.parse().unwrap()).collect();
            match key {
                "name" => test.name = value,
                "kernel_name" => test.kernel = value,
                "dimensions" => test.dimensions = value.parse().unwrap(),
                "global_size" => test.global = sizes(),
                "local_size" => test.local = Some(sizes()),
                "global_offset" => test.offset = Some(sizes()),
                "arg_in" | "arg_out" => test.parse_argument(value, key == "arg_out"),
                "build_options" | "clc_version_min" => {}
                _ => panic!("the setting {key} is not supported"),
            }
        }
        test
    }

    /// `INDEX TYPE VALUES`, or `INDEX buffer TYPE[LENGTH] VALUES`, where the values may start with `repeat`.
    fn parse_argument(&mut self, text: &str, is_output: bool) {
        let words: Vec<_> = text.split([' ', '\t', '[', ']']).filter(|word| !word.is_empty()).collect();
        let (index, ty, length, values) = match words[..] {
            [index, "buffer", ty, length, ref values @ ..] => (index, ty, Some(length.parse().unwrap()), values),
            [index, ty, ref values @ ..] => (index, ty, None, values),
            _ => panic!("{text} is not an argument"),
        };
        let scalar = ty.trim_end_matches(|character: char| character.is_ascii_digit());
        let lanes: usize = ty[scalar.len()..].parse().unwrap_or(1);
        assert_ne!(lanes, 3, "the padding of 3-component vectors is not supported");
        let count = lanes * length.unwrap_or(1);
        let values = values.strip_prefix(&["repeat"]).unwrap_or_else(|| {
            assert_eq!(values.len(), count, "{text}");
            values
        });
        let bytes = values.iter().cycle().take(count).flat_map(|value| encode(scalar, value)).collect();

        let index: usize = index.parse().unwrap();
        self.arguments.resize(self.arguments.len().max(index + 1), Argument::default());
        let argument = &mut self.arguments[index];
        argument.is_buffer = length.is_some();
        *(if is_output { &mut argument.after } else { &mut argument.before }) = Some(bytes);
    }

    fn run(self, program: &Program) {
        // An output starts as the opposite of what is expected, so that nothing passes by chance.
        let start = |argument: &Argument| {
            argument.before.clone().unwrap_or_else(|| argument.after.iter().flatten().map(|byte| !byte).collect())
        };
        let mut contents: Vec<Vec<u8>> = self.arguments.iter().map(start).collect();
        let pairs = self.arguments.iter().zip(&mut contents);
        let args =
            pairs.map(|(argument, bytes)| if argument.is_buffer { bytes.into() } else { Arg::Value(bytes.clone()) });

        let mut range = Range::new(&self.global[..self.dimensions]);
        if let Some(local) = &self.local {
            range = range.local(&local[..self.dimensions]);
        }
        if let Some(offset) = &self.offset {
            range = range.offset(&offset[..self.dimensions]);
        }
        program.run(self.kernel, range, &mut args.collect::<Vec<_>>());
        for (index, (argument, bytes)) in self.arguments.iter().zip(&contents).enumerate() {
            assert_eq!(argument.after.as_ref().unwrap_or(bytes), bytes, "{}: argument {index}", self.name);
        }
    }
}

fn encode(scalar: &str, value: &str) -> Vec<u8> {
    let integer = |bytes: usize| value.parse::<i128>().unwrap().to_le_bytes()[..bytes].to_vec();
    match scalar.trim_start_matches('u') {
        "char" => integer(1),
        "short" => integer(2),
        "int" => integer(4),
        "long" => integer(8),
        "float" => value.parse::<f32>().unwrap().to_le_bytes().into(),
        "double" => value.parse::<f64>().unwrap().to_le_bytes().into(),
        _ => panic!("the type {scalar} is not supported"),
    }
}
