//! The front end's own test programs, as machine code.

use davit_conformance::{args, at_every_level, run};

macro_rules! program {
    ($name:expr) => {
        include_str!(concat!("../../../frontend/tests/language/programs/", $name))
    };
}

#[test]
fn every_check_holds() {
    at_every_level(|| {
        for (name, source) in [
            ("aggregates", program!("aggregates.cl")),
            ("arithmetic", program!("arithmetic.cl")),
            ("initializers", program!("initializers.cl")),
            ("literals", program!("literals.cl")),
            ("names", program!("names.cl")),
            ("statements", program!("statements.cl")),
            ("vectors", program!("vectors.cl")),
        ] {
            let mut state = [0, 0, 1];
            run(&[program!("check.h"), source].concat(), 1, args![&mut state]);
            assert_eq!(state, [0, source.matches("CHECK(").count() as i32, 1], "{name}: failed line, checks run, one");
        }
    });
}
